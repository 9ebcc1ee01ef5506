// Package guardrail holds packages to functions and rules that they cannot remove.
//
// Guardrails come from two places, and never from the package that they are applied to:
//
//   - the [Settings] of a repository, which hold for all its packages;
//   - a blueprint, whose Kptfile names steps of its pipeline and files of rules in the annotation
//     regraft/mandated. They hold for its downstreams, and for theirs.
//
// Give what [New] returns to an update engine. It runs the mandated mutators after a package's own,
// and refuses a result that fails a mandated validator or a rule. Rules are written in CEL, and
// [Settings.Export] turns those about one resource into a cluster's admission policy.
package guardrail
