apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  image: web:2
  memory: 256Mi
