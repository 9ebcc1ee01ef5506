package guardrail_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/savedas"
)

const (
	mandating = kptfile + "  annotations:\n    regraft/mandated: owner, needs-policy, rules.yaml\n"
	pipeline  = `pipeline:
  mutators:
  - {name: owner, image: "set-annotations:v0.1", configPath: owner.yaml, selectors: [{kind: Pod}]}
  validators:
  - {name: needs-policy, image: "starlark:v0.5", configPath: needs-policy.yaml}
`
	owner       = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: owner\ndata: {owner: platform}\n"
	needsPolicy = `apiVersion: fn.kpt.dev/v1alpha1
kind: StarlarkRun
metadata: {name: needs-policy}
source: |
  if not [r for r in ctx.resource_list["items"] if r["kind"] == "NetworkPolicy"]:
    fail("there is no NetworkPolicy")
`
)

var (
	ownedPod  = strings.Replace(goodPod, "name: web\n", "name: web\n  annotations:\n    owner: platform\n", 1)
	blueprint = files{
		"Kptfile": mandating + pipeline, "owner.yaml": asLocalConfig(owner), "needs-policy.yaml": needsPolicy,
		"rules.yaml": header + "rules:\n" + rootRule, "pod.yaml": ownedPod, "policy.yaml": policy,
	}
)

func TestDownstreamCannotEscapeItsBlueprint(t *testing.T) {
	lock := gittest.New(t).Release("base", "v1", blueprint)
	const noPolicy, notOwned = "there is no NetworkPolicy", "a mandated mutator would change this"
	edited := func(from, to string) string { return strings.Replace(mandating+pipeline, from, to, 1) }
	for name, c := range map[string]struct {
		changes files
		want    string
	}{
		"removes the validator":      {files{"Kptfile": kptfile, "needs-policy.yaml": "", "policy.yaml": ""}, noPolicy},
		"rewrites the validator":     {files{"needs-policy.yaml": strings.Replace(needsPolicy, "fail(", "print(", 1), "policy.yaml": ""}, noPolicy},
		"hides the policy":           {files{".krmignore": "policy.yaml"}, noPolicy},
		"makes the policy local":     {files{"policy.yaml": asLocalConfig(policy)}, noPolicy},
		"does so in UTF-16":          {files{"policy.yaml": savedas.UTF16(asLocalConfig(policy))}, noPolicy},
		"removes the mutator":        {files{"Kptfile": kptfile, "pod.yaml": goodPod}, notOwned},
		"reconfigures the mutator":   {files{"owner.yaml": strings.Replace(owner, "platform", "us", 1), "pod.yaml": strings.Replace(ownedPod, "platform", "us", 1)}, notOwned},
		"excludes from the mutator":  {files{"Kptfile": edited("selectors", "exclude"), "pod.yaml": goodPod}, notOwned},
		"hides from the mutator":     {files{".krmignore": "pod.yaml", "pod.yaml": goodPod}, notOwned},
		"empties the rules":          {files{"rules.yaml": header, "pod.yaml": strings.Replace(ownedPod, "false", "true", 1)}, "rule no-host-network"},
		"turns the rules to warning": {files{"rules.yaml": header + "mode: warn", ".regraft/guardrails.yaml": header + "mode: warn", "pod.yaml": strings.Replace(ownedPod, "false", "true", 1)}, "rule no-host-network"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := guardrails(t, "").Check(t.Context(), request(t, with(blueprint, c.changes), lock))
			wantViolations(t, err, c.want)
			wantError(t, err, "mandated by "+lock.Ref.String())
		})
	}
	for name, changes := range map[string]files{"as it came": nil, "without the functions": {"Kptfile": kptfile, "owner.yaml": "", "rules.yaml": ""}} {
		t.Run(name, func(t *testing.T) {
			_, err := guardrails(t, "").Check(t.Context(), request(t, with(blueprint, changes), lock))
			wantViolations(t, err)
		})
	}
}

func TestUnrenderedPackageIsCheckedAsRendered(t *testing.T) {
	lock := gittest.New(t).Release("base", "v1", blueprint)
	req := request(t, with(blueprint, files{"Kptfile": kptfile, "pod.yaml": goodPod}), lock)
	req.Unrendered = true
	_, err := guardrails(t, "").Check(t.Context(), req)
	wantViolations(t, err)

	opens := kptfile + "pipeline:\n  mutators:\n  - {image: search-replace, configMap: {by-path: spec.hostNetwork, put-value: 'true'}, selectors: [{kind: Pod}]}\n"
	req.Package = must(req.Package.Edit(map[string]regraft.File{"Kptfile": {Content: opens}}))
	_, err = guardrails(t, "").Check(t.Context(), req)
	wantViolations(t, err, "rule no-host-network")
}

func stepNames(steps []regraft.Function) []string {
	var names []string
	for _, step := range steps {
		names = append(names, step.Name)
	}
	return names
}

func TestChainOfBlueprints(t *testing.T) {
	base := gittest.New(t).Release("base", "v1", blueprint)
	const region = "  - {name: region, image: set-labels, configMap: {region: north}}\n  validators:"
	for name, c := range map[string]struct {
		middle files
		want   []string
	}{
		"inherited steps run once": {files{"Kptfile": mandating + pipeline}, []string{"owner", "last"}},
		"the middle drops all":     {files{"Kptfile": kptfile, "owner.yaml": "", "rules.yaml": ""}, []string{"owner", "last"}},
		"the middle drops a part":  {files{"Kptfile": mandating, "rules.yaml": ""}, []string{"owner", "last"}},
		"the middle reconfigures":  {files{"Kptfile": mandating + pipeline, "owner.yaml": strings.Replace(owner, "platform", "us", 1)}, []string{"owner", "owner", "last"}},
		"the middle adds": {
			files{"Kptfile": strings.Replace(mandating, "owner,", "owner, region,", 1) + strings.Replace(pipeline, "  validators:", region, 1)},
			[]string{"region", "owner", "last"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.middle["Kptfile"] += lockText(base)
			middle := gittest.New(t).Release("team", "v1", with(blueprint, c.middle))
			g := guardrails(t, "mutators: [{name: last, image: set-labels, configMap: {a: b}}]")
			req := request(t, files{"pod.yaml": badPod, "policy.yaml": policy}, middle)
			req.Unrendered = true
			mandated := must(g.Mandated(t.Context(), req))
			if got := stepNames(mandated.Mutators); !slices.Equal(got, c.want) || len(mandated.Validators) != 1 {
				t.Fatalf("got mutators %v and validators %v, want %v and one", got, stepNames(mandated.Validators), c.want)
			}
			if config := mandated.Mutators[len(c.want)-2].Config; !strings.Contains(config, "platform") {
				t.Errorf("the first blueprint does not have the last word: %s", config)
			}
			_, err := g.Check(t.Context(), req)
			wantViolations(t, err, "rule no-host-network, mandated by "+base.Ref.String())
		})
	}
}

func TestSubpackageKeepsItsGuardrails(t *testing.T) {
	repo := gittest.New(t)
	base := repo.Release("base", "v1", blueprint)
	nested := files{"Kptfile": kptfile}
	for name, content := range blueprint {
		nested["db/"+name] = content
	}
	broken := files{"pod.yaml": badPod, "db/pod.yaml": ownedPod}
	for name, req := range map[string]regraft.GuardrailRequest{
		"part of the upstream":     request(t, broken, repo.Release("outer", "v1", nested)),
		"with an upstream its own": request(t, with(broken, files{"db/Kptfile": kptfile + lockText(base)}), regraft.Lock{}),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := guardrails(t, "").Check(t.Context(), req)
			wantViolations(t, err, "there is no NetworkPolicy")
			wantError(t, err, "db/Kptfile")
		})
	}
}

func TestDescendsFrom(t *testing.T) {
	repo := gittest.New(t)
	plain := files{"Kptfile": kptfile}
	base, other := repo.Release("base", "v1", plain), repo.Release("other", "v1", plain)
	middle := repo.Release("team", "v1", files{"Kptfile": kptfile + lockText(base)})
	g := guardrails(t, "descendsFrom: ['"+repo.Dir+"//base']")
	for lock, want := range map[regraft.Lock][]string{base: nil, middle: nil, other: {"its upstreamLock names"}, {}: {"it has no upstreamLock"}} {
		_, err := g.Check(t.Context(), request(t, nil, lock))
		wantViolations(t, err, want...)
	}
	base.Commit = strings.Repeat("1", 40)
	_, err := g.Check(t.Context(), request(t, nil, base))
	wantError(t, err, "cannot read the guardrails of the blueprint")
}

func TestUnreadableAncestor(t *testing.T) {
	repo := gittest.New(t)
	gone := repo.Release("base", "v1", blueprint)
	gone.Commit = strings.Repeat("1", 40)

	guarded := repo.Release("guarded", "v1", with(blueprint, files{"Kptfile": mandating + pipeline + lockText(gone)}))
	_, err := guardrails(t, "mode: warn").Check(t.Context(), request(t, blueprint, guarded))
	wantError(t, err, "cannot read the guardrails of the blueprint")

	plain := repo.Release("plain", "v1", files{"Kptfile": kptfile + lockText(gone)})
	findings, err := guardrails(t, "").Check(t.Context(), request(t, nil, plain))
	if err != nil || len(findings) != 1 || !strings.Contains(findings[0].Message, "cannot read the guardrails") {
		t.Errorf("with no sign of guardrails got %v, %v; want one warning", findings, err)
	}
}

func TestFaultyBlueprint(t *testing.T) {
	for want, changes := range map[string]files{
		"neither a step of its pipeline nor one of its files": {"rules.yaml": ""},
		"configPath owner.yaml is missing":                    {"owner.yaml": ""},
		"mandate an image":                                    {"Kptfile": mandating + strings.Replace(pipeline, `image: "starlark:v0.5"`, "exec: ./check", 1)},
		"holds only rules":                                    {"rules.yaml": header + "mode: warn"},
		"this release reads":                                  {"rules.yaml": "apiVersion: regraft/v9\nkind: Guardrails"},
	} {
		lock := gittest.New(t).Release("base", "v1", with(blueprint, changes))
		_, err := guardrails(t, "").Check(t.Context(), request(t, blueprint, lock))
		wantError(t, err, lock.Ref.String(), want)
	}
}

func TestValidatorThatCannotRunIsNotSkipped(t *testing.T) {
	_, err := guardrails(t, "validators: [{image: example.com/absent:v1}]").Check(t.Context(), request(t, nil, regraft.Lock{}))
	if !errors.Is(err, regraft.ErrFunctionUnavailable) {
		t.Errorf("got %v, want ErrFunctionUnavailable", err)
	}
}

func TestMandatedFileReplacesTheDownstreams(t *testing.T) {
	const (
		limit = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: limit}\ndata: {pods: '1'}\n"
		check = `pipeline:
  validators:
  - image: starlark:v0.5
    configMap:
      source: |
        items = ctx.resource_list["items"]
        limits = [int(r["data"]["pods"]) for r in items if r["metadata"]["name"] == "limit"]
        if len([r for r in items if r["kind"] == "Pod"]) > limits[0]:
          fail("too many pods")
`
	)
	content := files{"Kptfile": kptfile + "  annotations: {regraft/mandated: 'starlark, limit.yaml'}\n" + check, "limit.yaml": limit}
	lock := gittest.New(t).Release("base", "v1", content)
	content = with(content, files{"limit.yaml": strings.Replace(limit, "'1'", "'9'", 1), "a.yaml": goodPod, "b.yaml": goodPod})
	_, err := guardrails(t, "").Check(t.Context(), request(t, content, lock))
	wantViolations(t, err, "too many pods")
}

func TestABlueprintInUTF16MandatesTheSame(t *testing.T) {
	saved := files{}
	for name, text := range blueprint {
		saved[name] = savedas.UTF16(text)
	}
	lock := gittest.New(t).Release("base", "v1", saved)
	mandated := must(guardrails(t, "").Mandated(t.Context(), request(t, saved, lock)))
	// A pin keeps the configuration in JSON, which holds only UTF-8.
	if len(mandated.Mutators) != 1 || mandated.Mutators[0].Config != blueprint["owner.yaml"] {
		t.Errorf("the mandated mutators are %+v", mandated.Mutators)
	}

	lock.Commit = strings.Repeat("1", 40)
	_, err := guardrails(t, "").Check(t.Context(), request(t, saved, lock))
	wantError(t, err, "cannot read the guardrails of the blueprint")
}
