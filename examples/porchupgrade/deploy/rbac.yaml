apiVersion: v1
kind: Namespace
metadata:
  name: porchupgrade
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: porchupgrade
  namespace: porchupgrade
---
# What the controller needs in each namespace that it serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: porchupgrade
rules:
- apiGroups: [config.porch.kpt.dev]
  resources: [bulkpackageupgrades]
  verbs: [get, list, watch]
- apiGroups: [config.porch.kpt.dev]
  resources: [bulkpackageupgrades/status]
  verbs: [patch]
- apiGroups: [config.porch.kpt.dev]
  resources: [repositories, packagevariants]
  verbs: [get, list]
# It deletes only drafts that hold nothing but its own work.
- apiGroups: [porch.kpt.dev]
  resources: [packagerevisions]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [porch.kpt.dev]
  resources: [packagerevisionresources]
  verbs: [get, update]
# Remove this rule if only people may publish.
- apiGroups: [porch.kpt.dev]
  resources: [packagerevisions/approval]
  verbs: [patch]
# The objects whose conditions a wave's gates may read. Add any other kind that you name in a gate.
- apiGroups: [kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io]
  resources: [kustomizations, helmreleases]
  verbs: [list]
- apiGroups: [configsync.gke.io]
  resources: [rootsyncs, reposyncs]
  verbs: [list]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
# With --namespaces, use a RoleBinding in each of them instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: porchupgrade
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: porchupgrade
subjects:
- kind: ServiceAccount
  name: porchupgrade
  namespace: porchupgrade
---
# What it needs in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: porchupgrade
  namespace: porchupgrade
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [guardrails]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: porchupgrade
  namespace: porchupgrade
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: porchupgrade
subjects:
- kind: ServiceAccount
  name: porchupgrade
  namespace: porchupgrade
