package check_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/porchtest/cluster"
	"github.com/regraft/regraft/update/check"
)

const widgetDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [zone]
            properties:
              size: {type: integer}
              zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
              tier: {type: string, default: gold, enum: [gold, tin], x-kubernetes-validations: [{rule: oldSelf==self}]}
              owner: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              disks:
                type: array
                maxItems: 9
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [id]
                items:
                  type: object
                  required: [id]
                  properties:
                    id: {type: string}
                    gb: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}
`

const podSpec = "{restartPolicy: Never, containers: [{name: main, image: 'job:1', resources: {limits: {memory: 1Gi}}}]}"

// liveObjects are manifests with edits, each a text and its replacement. No edit says what comes of it.
var liveObjects = []struct {
	manifest string
	edits    [][]string
}{
	{deployment("web"), [][]string{
		{"app: web", "app: site"}, {"server:1", "server:2"}, {"replicas: 1", "replicas: two"}, {"replicas: 1", "replica: 1"},
		{"128Mi", "lots"}, {"128Mi", "1e9"}, {"--level=info", "7"}, {"tier: front", "tier: yes"}, {"tier: front", "tier: 'yes'"},
		{"    matchLabels:", "    matchExpressions: []\n    matchLabels:"}, {"8080}", "'8080'}"},
	}},
	{resource("apps/v1", "StatefulSet", "db", `spec:
  serviceName: db
  replicas: 1
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: 'db:1'}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`), [][]string{
		{"1Gi", "2Gi"}, {"1Gi", "1024Mi"}, {"serviceName: db", "serviceName: sql"}, {"db:1", "db:2"}, {"accessModes", "volumeMode: Filesystem, accessModes"},
		{"replicas: 1", "podManagementPolicy: Parallel"}, {"replicas: 1", "podManagementPolicy: OrderedReady"}, {"replicas: 1", "revisionHistoryLimit: 3"},
	}},
	{resource("batch/v1", "Job", "once", "spec:\n  backoffLimit: 1\n  template: {spec: "+podSpec+"}"), [][]string{
		{"job:1", "job:2"}, {"backoffLimit: 1", "backoffLimit: 2"}, {"backoffLimit: 1", "completions: 3"}, {"backoffLimit: 1", "completions: 1"},
		{"name: main", "name: main, imagePullPolicy: IfNotPresent"}, {"name: main", "name: main, imagePullPolicy: Always"}, {"1Gi", "1024Mi"},
	}},
	{resource("batch/v1", "CronJob", "often", "spec:\n  schedule: '@daily'\n  jobTemplate: {spec: {template: {spec: "+podSpec+"}}}"), [][]string{
		{"job:1", "job:2"}, {"image:", "imag: x, image:"},
	}},
	{resource("rbac.authorization.k8s.io/v1", "RoleBinding", "b", "roleRef: {kind: Role, name: reader}\nsubjects: [{kind: User, name: one}]"), [][]string{
		{"reader", "writer"}, {"kind: Role,", "kind: ClusterRole,"}, {"one", "two"}, {"kind: Role,", "apiGroup: rbac.authorization.k8s.io, kind: Role,"},
	}},
	{resource("v1", "ConfigMap", "fixed", "immutable: true\ndata: {a: b}"), [][]string{{"a: b", "a: c"}, {"true", "false"}, {"fixed\n", "fixed\n  labels: {x: z}\n"}}},
	{resource("v1", "ConfigMap", "loose", "data: {a: b}"), [][]string{{"a: b", "a: c"}, {"a: b", "a: 1"}, {"data: {", "immutable: true\ndata: {"}}},
	{resource("v1", "Secret", "s", "immutable: true\ndata: {a: Yg==}"), [][]string{
		{"data: {a: Yg==}", "stringData: {a: b}"}, {"Yg==", "Yw=="}, {"immutable:", "type: Opaque\nimmutable:"}, {"immutable:", "type: example.com/t\nimmutable:"},
	}},
	{resource("v1", "Service", "front", "spec:\n  ports: [{port: 80}]"), [][]string{{"80}", "81, targetPort: http}"}, {"spec:", "spec:\n  clusterIP: None"}}},
	{resource("v1", "PersistentVolumeClaim", "c", "spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}"), [][]string{
		{"fast", "slow"}, {"Once", "Many"}, {"2Gi", "1Gi"}, {"2Gi", "2048Mi"},
	}},
	{resource("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: example.com/a\nparameters: {kind: ssd}"), [][]string{
		{"ssd", "hdd"}, {"parameters:", "allowVolumeExpansion: true\nparameters:"}, {"parameters:", "reclaimPolicy: Retain\nparameters:"},
	}},
	{resource("example.com/v1", "Widget", "w", "spec: {zone: a, size: 1, disks: [{id: one, gb: 1}]}"), [][]string{
		{"zone: a", "zone: b"}, {"zone: a, ", ""}, {"size: 1", "size: 2"}, {"size: 1", "size: big"}, {"size: 1", "colour: red"}, {"size: 1", "tier: gold"},
		{"size: 1", "tier: tin"}, {"size: 1", "owner: me"}, {"size: 1", "free: {any: [thing]}"}, {"gb: 1", "gb: 2"}, {"id: one, gb: 1", "id: two, gb: 2"},
	}},
}

// TestAgreesWithTheAPIServer tries each edit, and each edit together with the next, as a dry run on a live object.
func TestAgreesWithTheAPIServer(t *testing.T) {
	server := cluster.Start(t)
	server.Apply(widgetDefinition)
	apply := func(manifest string, opts ...client.ApplyOption) error {
		var object unstructured.Unstructured
		must(0, yaml.Unmarshal([]byte(manifest), &object))
		if object.GetKind() != "StorageClass" {
			object.SetNamespace(server.Namespace)
		}
		return server.Kube.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(&object), append(opts, client.FieldOwner("test"))...)
	}
	tried, refused := 0, 0
	for _, live := range liveObjects {
		err := apply(live.manifest)
		for deadline := time.Now().Add(time.Minute); (meta.IsNoMatchError(err) || apierrors.IsNotFound(err)) && time.Now().Before(deadline); {
			time.Sleep(100 * time.Millisecond) // the definition is not yet served
			err = apply(live.manifest)
		}
		must(0, err)
		before := files{"crd.yaml": widgetDefinition, "live.yaml": live.manifest}
		for i, edit := range live.edits {
			updates := []files{before.with("live.yaml", edit...)}
			if next := live.edits[(i+1)%len(live.edits)]; !strings.Contains(edit[1], next[0]) && strings.Contains(updates[0]["live.yaml"], next[0]) {
				updates = append(updates, updates[0].with("live.yaml", next...))
			}
			for _, after := range updates {
				findings, refusal := compare(before, after).Findings, apply(after["live.yaml"], client.DryRunAll)
				isFound := slices.ContainsFunc(findings, func(f regraft.Finding) bool { return f.Check == check.ImmutableField || f.Check == check.Invalid })
				if isFound != (refusal != nil) {
					t.Errorf("the server says %v, and the checks %v, of:\n%s", refusal, findings, after["live.yaml"])
				}
				if tried++; refusal != nil {
					refused++
				}
			}
		}
	}
	t.Logf("the server refused %d of %d updates", refused, tried)
}
