# Source: db/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata: # kpt-merge: /orders
  name: orders
  annotations:
    internal.kpt.dev/upstream-identifier: '|Secret|default|orders'
stringData:
  password: pwSampleSampleSampleSample
