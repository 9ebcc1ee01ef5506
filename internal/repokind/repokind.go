// Package repokind knows the prefixes by which a Kptfile's repo says that the upstream is generated:
// a release file, a chart or a kustomization.
package repokind

import "strings"

// The prefixes. Kptfiles store them, so they never change.
const (
	File          = "file+"
	Chart         = "helm+"
	Kustomization = "kustomize+"
)

// Split returns the prefix of repo and the rest. The prefix is empty for an upstream that is not generated.
func Split(repo string) (prefix, rest string) {
	for _, prefix := range []string{File, Chart, Kustomization} {
		if rest, found := strings.CutPrefix(repo, prefix); found {
			return prefix, rest
		}
	}
	return "", repo
}
