package kubecheck_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
)

var seeds = flag.Int("seeds", 400, "merges to generate for each kind")

const pod = `
  template:
    metadata: {labels: {app: shop, tier: web}}
    spec:
      restartPolicy: RESTART
      tolerations: [{key: gpu, effect: NoExecute}]
      volumes: [{name: data, emptyDir: {}}, {name: conf, configMap: {name: shop}}]
      containers:
      - name: app
        image: example.com/app:1
        env: [{name: MODE, value: a}, {name: ZONE}]
        ports: [{name: web, containerPort: 80}, {name: admin, containerPort: 81}]
        volumeMounts: [{name: data, mountPath: /data}]
        resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: "1", memory: 1Gi}}
        readinessProbe: {tcpSocket: {port: 80}}
      - name: proxy
        image: example.com/proxy:1
`

// An edit is assignments, "PATH=YAML", joined by "; ". An empty value deletes. In a list, a step is
// an index, "+" to append or "*" for each item. Edits of one topic are the likeliest to collide.
type topic []string

var podTopics = []topic{
	{
		"C.0.name=main", "C.0.name=proxy; C.1.name=app", "C.1.name=main", "C.1.name=setup", "C.0=", "C.1=",
		"C.+={name: main, image: other}", "C.+={name: setup, image: other}", "P.initContainers=[{name: setup, image: init}]",
		"C.0.image=example.com/app:2",
	},
	{
		"C.0.ports.0.containerPort=8080", "C.0.ports.1.containerPort=8080", "C.0.ports.0.name=http", "C.0.ports.1.name=http",
		"C.0.ports.+={name: http, containerPort: 82}", "C.0.ports.+={name: probe, containerPort: 8080}", "C.0.ports.0.protocol=UDP",
		"C.0.ports.0.hostPort=80", "C.0.ports.1.hostPort=80", "C.1.ports=[{containerPort: 80}]", "P.hostNetwork=true",
	},
	{
		"P.volumes.1=", "P.volumes.1.name=settings", "P.volumes.0.name=store; C.0.volumeMounts.0.name=store",
		"P.volumes.+={name: store, emptyDir: {}}", "P.volumes.0.emptyDir=; P.volumes.0.hostPath={path: /x}",
		"P.volumes.0.emptyDir=; P.volumes.0.secret={secretName: s}", "C.0.volumeMounts.+={name: conf, mountPath: /conf}",
		"C.0.volumeMounts.0.mountPath=/conf", "C.1.volumeMounts=[{name: data, mountPath: /d}]", "C.0.volumeMounts.0.subPath=a",
		"C.0.volumeMounts.0.subPathExpr=b", "C.0.volumeMounts=; P.volumes=",
	},
	{
		"C.0.env.0.value=b", "C.0.env.1.value=b", "C.0.env.1.valueFrom={fieldRef: {fieldPath: metadata.name}}",
		"C.0.env.0.value=; C.0.env.0.valueFrom={secretKeyRef: {name: s, key: k}}", "C.0.env.1.valueFrom={configMapKeyRef: {name: s, key: k}}",
		"C.0.readinessProbe={httpGet: {port: 80}}", "C.0.readinessProbe={exec: {command: [ok]}}", "C.0.readinessProbe.tcpSocket.port=81",
		"C.0.livenessProbe={grpc: {port: 1}}", "C.0.livenessProbe={tcpSocket: {port: 1}}",
	},
	{
		"C.0.resources.requests.cpu=900m", "C.0.resources.limits.cpu=200m", "C.0.resources.requests.memory=0.9Gi",
		"C.0.resources.limits.memory=128Mi", "C.0.resources.limits=", "C.1.resources={limits: {cpu: 1}}", "C.1.resources={requests: {cpu: 2}}",
	},
	{
		"P.tolerations.0.operator=Exists", "P.tolerations.0.value=a", "P.tolerations.0.effect=NoSchedule", "P.tolerations.0.tolerationSeconds=5",
		"P.hostPID=true", "P.shareProcessNamespace=true", "P.dnsPolicy=None; P.dnsConfig={nameservers: [10.0.0.1]}",
		"C.0.securityContext={privileged: true}", "C.0.securityContext={allowPrivilegeEscalation: false}",
	},
}

var kinds = map[string]struct {
	text   string
	topics []topic
}{
	"Deployment": {
		"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: shop}\nspec:\n  selector: {matchLabels: {app: shop}}" +
			strings.Replace(pod, "RESTART", "Always", 1),
		append([]topic{
			{
				"spec.selector.matchLabels.tier=web", "L.tier=db", "L.tier=", "L.app=web; spec.selector.matchLabels.app=web", "L.team=a",
				"spec.selector.matchLabels={tier: web}", "spec.selector.matchLabels.app=",
			},
			{
				"spec.strategy={type: Recreate}", "spec.strategy.rollingUpdate.maxSurge=0", "spec.strategy.rollingUpdate.maxUnavailable=0%",
				"spec.strategy.type=RollingUpdate", "spec.minReadySeconds=100", "spec.progressDeadlineSeconds=60", "spec.replicas=3",
			},
		}, podTopics...),
	},
	"Job": {
		"apiVersion: batch/v1\nkind: Job\nmetadata: {name: shop}\nspec:\n  completionMode: Indexed\n  completions: 5" +
			strings.Replace(pod, "RESTART", "Never", 1),
		append([]topic{
			{
				"spec.completionMode=NonIndexed", "spec.completionMode=", "spec.completions=", "spec.completions=2", "spec.parallelism=2",
				"spec.backoffLimitPerIndex=1", "spec.backoffLimitPerIndex=1; spec.maxFailedIndexes=4",
				"spec.successPolicy={rules: [{succeededCount: 4}]}", "P.restartPolicy=OnFailure",
			},
			{
				"P.restartPolicy=OnFailure", "spec.podReplacementPolicy=TerminatingOrFailed", "spec.backoffLimit=1", "C.1.name=main", "C.1=",
				"spec.podFailurePolicy={rules: [{action: FailJob, onExitCodes: {containerName: proxy, operator: In, values: [3]}}]}",
			},
		}, podTopics...),
	},
	"Service": {
		"apiVersion: v1\nkind: Service\nmetadata: {name: shop}\nspec:\n  type: LoadBalancer\n  ports: [{name: web, port: 80}]\n",
		[]topic{
			{
				"spec.type=ClusterIP", "spec.type=NodePort", "spec.type=", "spec.type=ExternalName; spec.externalName=example.com",
				"spec.type=ClusterIP; spec.clusterIP=None", "spec.type=ClusterIP; spec.ports.*.nodePort=", "spec.ports.0.nodePort=30080",
				"spec.externalTrafficPolicy=Local", "spec.externalTrafficPolicy=Cluster", "spec.loadBalancerClass=example.com/lb",
				"spec.externalTrafficPolicy=Local; spec.healthCheckNodePort=30100", "spec.loadBalancerSourceRanges=[10.0.0.0/8]",
				"spec.allocateLoadBalancerNodePorts=false", "spec.ipFamilyPolicy=SingleStack", "spec.type=LoadBalancer", "spec.clusterIP=None",
				"spec.sessionAffinity=ClientIP; spec.sessionAffinityConfig={clientIP: {timeoutSeconds: 5}}", "spec.sessionAffinity=None",
			},
			{
				"spec.ports.0.port=8080", "spec.ports.0.port=443", "spec.ports.0.name=", "spec.ports.0.name=http", "spec.ports.0.protocol=UDP",
				"spec.ports.+={name: probe, port: 8080}", "spec.ports.+={name: http, port: 81, nodePort: 30080}", "spec.ports.0=", "spec.ports.1=",
				"spec.ports.+={name: dns, port: 80, protocol: UDP}", "spec.ports.0.nodePort=30080", "spec.ports.0.targetPort=9",
			},
		},
	},
}

var shorthands = map[string]string{"P": "spec.template.spec", "C": "spec.template.spec.containers", "L": "spec.template.metadata.labels"}

func parse(t *testing.T, text string) *yamldoc.Node {
	t.Helper()
	file, err := yamldoc.Parse("r.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	if len(file.Docs) == 0 {
		return nil
	}
	return file.Docs[0].Root
}

func assign(node, value *yamldoc.Node, steps []string) *yamldoc.Node {
	switch {
	case len(steps) == 0:
		return value
	case node.Is(yamldoc.Sequence) && steps[0] == "+":
		return node.Insert(node.Len(), yamldoc.NewEntry("", value))
	case node.Is(yamldoc.Sequence):
		var items []*yamldoc.Entry
		for i, item := range node.Entries() {
			if steps[0] != "*" && steps[0] != string(rune('0'+i)) {
				items = append(items, item)
			} else if edited := assign(item.Value, value, steps[1:]); edited != nil {
				items = append(items, item.WithValue(edited))
			}
		}
		return node.WithEntries(items)
	case strings.ContainsAny(steps[0], "01+*"):
		return node // an earlier edit deleted the list
	}
	if edited := assign(node.Get(steps[0]), value, steps[1:]); edited != nil {
		return node.Set(edited, steps[0])
	}
	return node.Delete(steps[0])
}

func editRandomly(t *testing.T, random *rand.Rand, root *yamldoc.Node, edits topic, count int) *yamldoc.Node {
	for range count {
		for assignment := range strings.SplitSeq(edits[random.IntN(len(edits))], "; ") {
			path, value, _ := strings.Cut(assignment, "=")
			if first, rest, _ := strings.Cut(path, "."); shorthands[first] != "" {
				path = shorthands[first] + "." + rest
			}
			root = assign(root, parse(t, value), strings.Split(path, "."))
		}
	}
	return root
}

func TestCleanMergesAreValid(t *testing.T) {
	env := &envtest.Environment{BinaryAssetsDirectory: testenv.KubeAssets(t), UseExistingCluster: new(false), ControlPlaneStartTimeout: 3 * time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Set("watch-cache", "false") // an etcd before 3.5 cannot feed it
	config, err := env.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = env.Stop() })
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	cluster, err := client.New(config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	verdicts := map[string]error{}
	dryRun := func(text string) error {
		if _, isKnown := verdicts[text]; !isKnown {
			var object unstructured.Unstructured
			if err := yaml.Unmarshal([]byte(text), &object); err != nil {
				t.Fatal(err)
			}
			object.SetNamespace("default")
			verdicts[text] = cluster.Create(t.Context(), &object, client.DryRunAll, client.FieldValidation("Strict"))
		}
		return verdicts[text]
	}
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			clean, conflicted := 0, 0
			for seed := range *seeds {
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				edits := kind.topics[random.IntN(len(kind.topics))]
				if random.IntN(4) == 0 {
					edits = slices.Concat(edits, kind.topics[random.IntN(len(kind.topics))])
				}
				base := editRandomly(t, random, parse(t, kind.text), edits, random.IntN(3))
				upstream, local := editRandomly(t, random, base, edits, 1+random.IntN(2)), editRandomly(t, random, base, edits, 1+random.IntN(2))
				texts := []string{base.String() + "\n", upstream.String() + "\n", local.String() + "\n"}
				if slices.ContainsFunc(texts, func(text string) bool { return dryRun(text) != nil }) {
					continue
				}
				res := mergeTexts(t, texts)
				if len(res.Conflicts) > 0 {
					conflicted++
					continue
				}
				clean++
				if merged := res.Package.Map()["r.yaml"]; dryRun(merged) != nil {
					t.Errorf("seed %d: %v\nbase, upstream, local and the result:\n%s", seed, dryRun(merged), strings.Join(append(texts, merged), "---\n"))
				}
			}
			t.Logf("%d clean merges, and %d with conflicts", clean, conflicted)
			if clean < *seeds/5 {
				t.Errorf("only %d of %d merges were of valid sides and clean", clean, *seeds)
			}
		})
	}
}

func mergeTexts(t *testing.T, texts []string) *merge.Result {
	t.Helper()
	var sides []*regraft.Package
	for _, text := range texts {
		pkg, err := regraft.FromMap(map[string]string{"r.yaml": text})
		if err != nil {
			t.Fatal(err)
		}
		sides = append(sides, pkg)
	}
	res, err := merge.Packages(sides[0], sides[1], sides[2])
	if err != nil {
		t.Fatal(err)
	}
	return res
}
