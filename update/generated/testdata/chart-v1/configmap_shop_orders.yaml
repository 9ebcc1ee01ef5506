# Source: db/templates/settings.yaml
apiVersion: v1
kind: ConfigMap
metadata: # kpt-merge: shop/orders
  name: orders
  namespace: shop
  annotations:
    internal.kpt.dev/upstream-identifier: '|ConfigMap|shop|orders'
data:
  size: medium
  grace: long
  kubernetes: v1.30.0
  image: db:1.0.0
