apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  image: web:1
  memory: 128Mi
