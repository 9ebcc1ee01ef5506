package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/kubecheck"
	"github.com/regraft/regraft/internal/yamldoc"
)

// mergeConstrained merges a mapping. Where two valid sides would combine into something that the API
// server refuses, the fields of the broken rule come from one side, with one conflict.
func (d *document) mergeConstrained(p *place, v nodes) *yamldoc.Node {
	rules := rulesAtStake(p, v)
	for len(rules) > 0 {
		preview := d.anchors.refreshAliases(d.previewMapping(p, v), v)
		broken := slices.IndexFunc(rules, func(rule *kubecheck.Rule) bool { return breaksAnew(rule, preview, v) })
		if broken < 0 {
			break
		}
		fields := fieldSet(rules[broken].Fields)
		if d.decideFieldsTogether(p, v, fields, regraft.Exclusive) == regraft.Local {
			v.upstream = fields.copyFrom(v.base, v.upstream)
		} else {
			v.local = fields.copyFrom(v.base, v.local)
		}
		rules = slices.Delete(rules, broken, broken+1)
	}
	merged := d.mergeMapping(p, v)
	// The preview kept local in every conflict. A choice of upstream's value takes along what that value needs.
	for _, rule := range rules {
		if breaksAnew(rule, d.anchors.refreshAliases(merged, v), v) {
			merged = fieldSet(rule.Fields).copyFrom(v.upstream, merged)
			d.report.warn("%s: taking upstream's side also takes its %s, since the local values would be invalid with it",
				d.locate(p), rule.Subject)
		}
	}
	return merged
}

// rulesAtStake returns the rules for the mapping at p whose fields both sides changed.
func rulesAtStake(p *place, v nodes) (rules []*kubecheck.Rule) {
	if isOneSided(v) {
		return nil
	}
	isOnASide := func(key string) bool { return v.upstream.Entry(key) != nil || v.local.Entry(key) != nil }
	for i := range kubecheck.Rules {
		rule := &kubecheck.Rules[i]
		fields := fieldSet(rule.Reads)
		if fields == nil {
			fields = rule.Fields
		}
		if p.matches(rule.At...) && (rule.OnlyWith == nil || slices.ContainsFunc(rule.OnlyWith, isOnASide)) &&
			fields.mayDiffer(v.base, v.upstream) && fields.mayDiffer(v.base, v.local) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// breaksAnew reports whether a merged value has a fault that neither side has.
func breaksAnew(rule *kubecheck.Rule, merged *yamldoc.Node, v nodes) bool {
	faults := rule.Faults(merged)
	if len(faults) == 0 {
		return false
	}
	known := map[string]bool{}
	for _, fault := range append(rule.Faults(v.upstream), rule.Faults(v.local)...) {
		known[fault] = true
	}
	return slices.ContainsFunc(faults, func(fault string) bool { return !known[fault] })
}

// previewMapping merges a mapping as the default would, and neither reports anything nor asks the policy.
func (d *document) previewMapping(p *place, v nodes) *yamldoc.Node {
	quiet := d.withoutPolicy()
	quiet.options.decisions = nil
	return (&document{merger: quiet, track: d.track, path: d.path}).mergeMapping(p, v)
}
