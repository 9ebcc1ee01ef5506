package check

import (
	"strings"

	"github.com/regraft/regraft"
)

// losses says what goes with an object of each kind.
var losses = map[string]string{
	"Namespace":                "everything in it",
	"CustomResourceDefinition": "every resource of its kind",
	"PersistentVolumeClaim":    "its volume and the data on it, unless the volume is set to be retained",
	"StatefulSet":              "its pods, and nothing will use their claims",
}

// checkDeletions finds the objects whose removal from a cluster takes data or other objects with it.
func (s *scope) checkDeletions() (findings []finding) {
	remaining := make(map[regraft.ResourceID]bool, len(s.after.objects))
	for _, o := range s.after.objects {
		remaining[o.liveID()] = true
	}
	for _, old := range s.before.objects {
		loss, successor := losses[old.id.Kind], old.partner
		if loss == "" || !old.is(old.id.Kind) || remaining[old.liveID()] || s.mayHoldUnread(old.id.Name) || isBuiltinNamespace(old) {
			continue
		}
		effect := "pruning it from the cluster will delete " + loss
		switch {
		case successor == nil && isNeverPruned(old):
		case successor == nil:
			gone := old.report(DestructiveDelete, old.top, "", "the update removes this "+old.id.Kind+", and "+effect+
				". Save what you need first, or keep the resource in the package")
			gone.isGone = true
			findings = append(findings, gone)
		default:
			if isNeverPruned(old) {
				effect = "the old one stays behind with what it holds"
			}
			findings = append(findings, successor.report(DestructiveDelete, successor.top.at("metadata"), old.upstreamName(),
				"this was the "+old.id.String()+". The cluster will make it anew and empty, and "+strings.Replace(effect, " it ", " the old one ", 1)+
					". Keep the old name, or move what it holds first"))
		}
	}
	return findings
}

// isBuiltinNamespace reports whether the API server refuses to delete the object.
func isBuiltinNamespace(o *object) bool {
	return o.is("Namespace") && (o.id.Name == "default" || o.id.Name == "kube-system" || o.id.Name == "kube-public")
}

// isNeverPruned knows the annotations of kpt, Config Sync, Argo CD and Flux.
func isNeverPruned(o *object) bool {
	return o.annotation("cli-utils.sigs.k8s.io/on-remove") == "keep" || o.annotation("client.lifecycle.config.k8s.io/deletion") == "detach" ||
		strings.Contains(o.annotation("argocd.argoproj.io/sync-options"), "Prune=false") || o.annotation("kustomize.toolkit.fluxcd.io/prune") == "disabled"
}
