package bulk

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// FindingGroup is one thing that the upgrade would break, and the packages in which it would.
type FindingGroup struct {
	// Finding is as the first package has it.
	regraft.Finding
	// Accepted says that the spec lists the finding's ID.
	Accepted bool     `json:"accepted"`
	Packages []string `json:"packages"`
}

func (s *Spec) holdsOnFinding() bool { return s.OnFinding == "hold" || s.OnFinding == "fail" }

// holdForFindings returns a hold if the spec asks for one, and the update has a finding that is not accepted.
func (r *run) holdForFindings(res *update.Result) (hold plannedAction, isHeld bool) {
	if !r.Spec.holdsOnFinding() {
		return hold, false
	}
	if !res.Checked && res.From != res.To {
		return plannedAction{err: errors.New("spec.onFinding needs an engine that checks; give it update.WithChecker")}, true
	}
	var ids []string
	for _, finding := range res.Findings {
		if finding.Check != "" && !slices.Contains(r.Spec.AcceptFindings, finding.ID) && !slices.Contains(ids, finding.ID) {
			ids = append(ids, finding.ID)
		}
	}
	reason := "the update would break something; mend it, or add to spec.acceptFindings: " + strings.Join(ids, ", ")
	return plannedAction{outcome: Held, reason: reason, result: res}, len(ids) > 0
}

func (r *run) groupByFinding() []FindingGroup {
	groups := map[string]*FindingGroup{}
	for _, m := range r.members {
		for _, finding := range m.findings {
			group := groupAt(groups, finding.ID, FindingGroup{Finding: finding, Accepted: slices.Contains(r.Spec.AcceptFindings, finding.ID)})
			group.Packages = appendOnce(group.Packages, m.name)
		}
	}
	return largestFirst(groups, func(g FindingGroup) ([]string, string) { return g.Packages, g.ID })
}

func (l layout) findingSection(group FindingGroup) section {
	state, advice := ", accepted", ""
	if !group.Accepted {
		state, advice = "", fmt.Sprintf("\n# To accept it, add to spec.acceptFindings:\n- %q", group.ID)
	}
	return section{
		title: fmt.Sprintf("Finding %s (%s%s): %s", group.ID, group.Check, state, packages(len(group.Packages))),
		names: group.Packages, text: "# " + l.message(oneLine(group.Location.String()+": "+group.Message)) + advice,
	}
}
