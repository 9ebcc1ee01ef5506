package bulk

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

// recompute returns what the upgrade wrote with a record, since no store need keep that beside later
// edits. It goes by the record and the written lock, as the spec may have changed.
func (r *run) recompute(
	ctx context.Context, origin update.Revision, record *update.UpgradeRecord, lock regraft.Lock, options ...update.Option,
) (*regraft.Package, error) {
	upgrade := Upgrade{Name: r.Name, Spec: Spec{TargetPackages: r.Spec.TargetPackages, TargetVersion: lock.Version}}
	upgrade.Spec.restoreSettings(record.Settings)
	if lock.Commit != record.Target {
		image, version := record.Target, ""
		if at := strings.LastIndex(strings.Replace(image, ":sha256:", ":sha256-", 1), ":"); at >= 0 {
			image, version = image[:at], image[at+1:]
		}
		upgrade.Spec.TargetVersion, upgrade.Spec.TargetFunction = "", &FunctionVersion{Image: image, Version: version}
	}
	earlier := &run{Fleet: r.Fleet, capabilities: r.capabilities}
	var err error
	if earlier.request, err = newRequest(upgrade, r.capabilities); err != nil {
		return nil, err
	}
	earlier.defaultGoal.ref, earlier.options = lock.Ref, append(earlier.options, options...)
	if upgrade.Spec.TargetFunction == nil {
		if now, err := r.engine.Resolve(ctx, lock.Ref, lock); err != nil || now.Commit != lock.Commit {
			earlier.defaultGoal.ref.Version = lock.Commit // the tag or branch has moved
		}
	}
	res, err := earlier.computeUpdate(ctx, earlier.defaultGoal, origin, record.Decisions)
	if err != nil {
		return nil, err
	}
	return res.Package, nil
}

// carryEdits merges what people changed between written and edited into other content. The result
// has that content's lock and open conflicts, less the conflicts that people have settled.
func carryEdits(written, edited, onto *regraft.Package, decisions map[string]regraft.Side) (*merge.Result, error) {
	res, err := merge.Packages(written, onto, edited, merge.WithoutMarks(), merge.WithDecisions(decisions))
	if err != nil {
		return nil, err
	}
	before, _ := written.File(regraft.KptfileName)
	if after, _ := edited.File(regraft.KptfileName); after == before {
		file, _ := onto.File(regraft.KptfileName)
		res.Package, err = res.Package.Edit(map[string]regraft.File{regraft.KptfileName: file})
		return res, err
	}

	// A merge leaves the lock and the records as edited has them.
	var kptfiles [3]*regraft.Kptfile
	for i, content := range []*regraft.Package{written, edited, onto} {
		if kptfiles[i], err = content.Kptfile(); err != nil {
			return nil, err
		}
	}
	was, is, wanted := kptfiles[0].Annotations, kptfiles[1].Annotations, kptfiles[2]
	res.Package, err = krm.EditKptfile(res.Package, "", func(root *yamldoc.Node) *yamldoc.Node {
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(is)), slices.Sorted(maps.Keys(wanted.Annotations))) {
			// People add lasting decisions, but no conflicts: those came from the update.
			keepsEdit := is[key] != was[key] && (is[key] == "" || !strings.HasPrefix(key, "regraft/conflict"))
			switch {
			case !krm.IsRecord(key) || keepsEdit || is[key] == wanted.Annotations[key]:
			case wanted.Annotations[key] == "":
				root = krm.DeleteAnnotation(root, key)
			default:
				root = krm.SetAnnotation(root, key, wanted.Annotations[key])
			}
		}
		if wanted.Lock.IsZero() {
			return root
		}
		return krm.SetUpstream(root, wanted.Upstream, wanted.Lock)
	})
	return res, err
}
