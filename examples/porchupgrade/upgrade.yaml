apiVersion: config.porch.kpt.dev/v1alpha1
kind: BulkPackageUpgrade
metadata:
  name: web
spec:
  targetPackages:
    parentPackage: blueprints/web
  targetVersion: v2
  approval: Automatic
