package guardrail_test

import (
	"context"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
)

// fixedSource answers every lock with one blueprint.
type fixedSource struct {
	regraft.Source
	content files
}

func (s fixedSource) Fetch(context.Context, regraft.Lock) (*regraft.Package, error) {
	return regraft.FromMap(s.content)
}

func TestMandatedConfigRefIsTheBlueprints(t *testing.T) {
	const labels = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: labels}\ndata: {owner: platform}\n"
	blueprint := files{"labels.yaml": labels, "Kptfile": kptfile + "  annotations: {regraft/mandated: set-labels}\n" +
		"pipeline:\n  mutators: [{image: set-labels, configRef: {kind: ConfigMap, name: labels}, selectors: [{kind: Pod}]}]\n"}
	check := func(owner string) error {
		req := request(t, with(blueprint, files{
			"labels.yaml": strings.Replace(labels, "platform", owner, 1),
			"pod.yaml":    strings.Replace(goodPod, "spec:", "  labels: {owner: "+owner+"}\nspec:", 1),
		}), regraft.Lock{Ref: regraft.Ref{Repo: "https://example.com/blueprints"}, Commit: "abc"})
		req.Source = fixedSource{content: blueprint}
		_, err := guardrails(t, "").Check(t.Context(), req)
		return err
	}
	wantViolations(t, check("platform"))
	wantViolations(t, check("me"), "metadata.labels.owner")

	_, err := guardrail.Parse("guardrails.yaml", header+"mutators: [{image: set-labels, configRef: {kind: ConfigMap, name: labels}}]")
	wantError(t, err, "mutators[0]", "configRef")
}

func TestSkipAppliesToTheRenderedCopyButNotToMandatedSteps(t *testing.T) {
	req := request(t, files{"pod.yaml": goodPod, "Kptfile": kptfile + "pipeline:\n  mutators: [{image: example.com/generate}]\n"}, regraft.Lock{})
	req.Unrendered, req.Steps = true, &regraft.StepOptions{Skip: []string{"generate", "set-labels"}}
	g := guardrails(t, "mutators: [{image: set-labels, configMap: {owner: platform}}]\n"+
		"rules: [{name: owned, expression: 'has(object.metadata.labels.owner)'}]")
	findings, err := g.Check(t.Context(), req)
	if err != nil || len(findings) != 1 || findings[0].Step != "example.com/generate" {
		t.Errorf("got the findings %v and the error %v, want one warning of the skipped step", findings, err)
	}
}
