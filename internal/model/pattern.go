package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Pattern says where a Kubernetes type is found, by the last steps of a path, joined by dots. The step
// "[]" is any item, and "*volumes" is any key that ends so, in either case, such as extraVolumes.
// With a kind before a colon, as in "Service:spec", the steps start at a resource of that built-in kind.
type Pattern string

// Matches reports whether the place fits any of the patterns.
func (p *Place) Matches(patterns ...Pattern) bool { return slices.ContainsFunc(patterns, p.matches) }

func (p *Place) matches(pattern Pattern) bool {
	kind, steps, hasKind := strings.Cut(string(pattern), ":")
	if !hasKind {
		steps = kind
	}
	var holder *yamldoc.Node
	for steps != "" {
		dot := strings.LastIndexByte(steps, '.')
		if p == nil || !p.matchesStep(steps[dot+1:]) {
			return false
		}
		steps, holder, p = steps[:max(dot, 0)], cmp.Or(p.Holders[:]...), p.Parent
	}
	return !hasKind || holder.Text("kind") == kind && isBuiltinAPI(holder.Text("apiVersion"))
}

func (p *Place) matchesStep(step string) bool {
	if p.IsItem {
		return step == listkeys.AnyItem
	}
	if suffix, isWildcard := strings.CutPrefix(step, "*"); isWildcard {
		return len(p.Key) >= len(suffix) && strings.EqualFold(p.Key[len(p.Key)-len(suffix):], suffix)
	}
	return p.Key == step
}

func isBuiltinAPI(apiVersion string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") || group == "kpt.dev"
}
