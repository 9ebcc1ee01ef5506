apiVersion: config.porch.kpt.dev/v1alpha1
kind: BulkPackageUpgrade
metadata:
  name: app-v2
spec:
  targetPackages:
    selector:
      matchLabels: {app: shop}
      matchExpressions:
        - {key: region, operator: NotIn, values: [south]}
  targetVersion: 1.10
  targetUpstream: https://example.com/blueprints.git/app
  strategy: replay
  onConflict: fail
  render: false
  decisions:
    - {id: 012345678e12, keep: upstream, packages: [site-7]}
  waves:
    - {name: canary, packages: [site-0]}
    - {name: staging, selector: {matchLabels: {tier: staging}}}
    - {name: tenth, percent: 10}
  approval: Automatic
  publishEditsOf: [site-3]
  failureBudget: 0
