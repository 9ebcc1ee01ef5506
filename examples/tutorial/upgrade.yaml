apiVersion: config.porch.kpt.dev/v1alpha1
kind: BulkPackageUpgrade
metadata:
  name: web-v2
spec:
  targetPackages:
    list: ["sites/*"]
  targetVersion: v2
  waves:
    - name: canary
      packages: [sites/berlin]
