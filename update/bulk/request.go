package bulk

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

// request is a valid [Upgrade], in the terms of the engine.
type request struct {
	Upgrade
	// ref is spec.targetUpstream, with spec.targetVersion.
	ref regraft.Ref
	// defaultGoal is for the packages that no version rule takes.
	defaultGoal  *goal
	versionRules []versionRule

	strategy update.Strategy
	options  []update.Option
	// settings is what a record keeps of the choices that decide a package's content.
	settings string
	// decisions holds sides by conflict ID, under a package's name or, for all packages, under "".
	decisions map[string]map[string]regraft.Side
}

var policies = map[string]merge.Policy{"local": merge.KeepLocal, "upstream": merge.TakeUpstream, "fail": merge.Fail}

func newRequest(upgrade Upgrade, capabilities update.Capabilities) (request, error) {
	if err := upgrade.validate(); err != nil {
		return request{}, err
	}
	spec := upgrade.Spec
	if capabilities.Branches {
		if err := spec.validateBranchNames(); err != nil {
			return request{}, err
		}
	}
	if spec.TargetPackages.Descendants && !capabilities.History {
		return request{}, fmt.Errorf("%w: spec.targetPackages.descendants needs a store with revisions, which a directory lacks; "+
			"use a git repository or Porch, or upgrade one level at a time", errors.ErrUnsupported)
	}
	req := request{Upgrade: upgrade, decisions: map[string]map[string]regraft.Side{}}
	if spec.TargetUpstream != "" {
		req.ref, _ = regraft.ParseRef(spec.TargetUpstream)
	}
	req.ref.Version = spec.TargetVersion
	req.defaultGoal, req.versionRules = &goal{ref: req.ref, function: spec.TargetFunction}, newVersionRules(spec.Versions, req.ref)

	var settings []string
	if spec.Strategy != "" {
		req.strategy, _ = update.StrategyNamed(spec.Strategy)
		settings = append(settings, "strategy="+spec.Strategy)
	}
	if spec.OnConflict != "" {
		req.options = append(req.options, update.OnConflict(policies[spec.OnConflict]))
		settings = append(settings, "onConflict="+spec.OnConflict)
	}
	if spec.holdsOnFinding() {
		settings = append(settings, "onFinding=hold")
	}
	if spec.Render != nil && !*spec.Render {
		req.options = append(req.options, update.WithRenderer(nil))
		settings = append(settings, "render=false")
	}
	for _, mirror := range spec.Mirrors {
		req.options = append(req.options, update.WithMirrors(mirror))
		settings = append(settings, "mirror="+mirror.From+"="+mirror.To)
	}
	if !capabilities.Tasks {
		req.options = append(req.options, update.WithoutTasks())
	}
	req.settings = strings.Join(settings, ",")

	for _, decision := range spec.Decisions {
		for _, name := range decision.scopes() {
			if req.decisions[name] == nil {
				req.decisions[name] = map[string]regraft.Side{}
			}
			req.decisions[name][decision.ID] = decision.Keep
		}
	}
	return req, nil
}

// restoreSettings sets the fields that a record's settings stand for.
func (s *Spec) restoreSettings(settings string) {
	for setting := range strings.SplitSeq(settings, ",") {
		switch name, value, _ := strings.Cut(setting, "="); name {
		case "strategy":
			s.Strategy = value
		case "onConflict":
			s.OnConflict = value
		case "render":
			s.Render = new(false)
		}
	}
}

// scopes returns the names of the packages that a decision is for, where "" is all.
func (d Decision) scopes() []string {
	if len(d.Packages) == 0 {
		return []string{""}
	}
	return d.Packages
}

// decisionsFor returns a map that the caller may change.
func (r request) decisionsFor(m *member) map[string]regraft.Side {
	decisions := map[string]regraft.Side{}
	for _, scope := range []string{"", m.Package, m.fullName()} {
		maps.Copy(decisions, r.decisions[scope])
	}
	return decisions
}

// wantsOtherContent reports whether the request now wants other content than what a record was written for.
func (r request) wantsOtherContent(m *member, record *update.UpgradeRecord) bool {
	for id, side := range r.decisionsFor(m) {
		if was, decided := record.Decisions[id]; decided && was != side {
			return true
		}
	}
	return record.Settings != r.settings
}

// workspaceName names the draft that holds a record. Two runs that do the same pick the same name, so
// only one can create it.
func workspaceName(record *update.UpgradeRecord) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q", record.Name, record.Target, record.From.Number, record.From.Digest))
	name := strings.ReplaceAll(record.Name, ".", "-")
	name = strings.TrimRight(name[:min(len(name), 40)], "-")
	if record.Undone {
		name += "-undo"
	}
	return fmt.Sprintf("%s-%x", name, sum[:4])
}
