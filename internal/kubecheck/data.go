package kubecheck

import (
	"slices"

	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// dataFaults finds the keys that are set twice. The API server refuses such a ConfigMap, and lets a
// Secret's stringData overwrite its data without a word.
func dataFaults(resource *yamldoc.Node) []string {
	if !isOneOf(resource.Text("kind"), "ConfigMap", "Secret") {
		return nil
	}
	var f faults
	inData := model.IndexFields(resource.Get("data").Fields())
	for _, entry := range slices.Concat(resource.Get("binaryData").Fields(), resource.Get("stringData").Fields()) {
		f.addIf(inData.Of(entry.Key) >= 0, entry.Key)
	}
	return f
}

func policyRuleFaults(rule *yamldoc.Node) []string {
	return faultIf(isSet(rule, "nonResourceURLs") == (isSet(rule, "apiGroups") || isSet(rule, "resources") || isSet(rule, "resourceNames")))
}
