package update

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/selector"
)

// followAnnotation holds the range of versions that a package follows.
const followAnnotation = "regraft/follow"

// Follow stores a range of versions in the package: a [selector.Constraint] such as ^1, or [Latest]. This update,
// and each later one whose target has no version, takes the highest release in the range. An empty range removes
// the stored one. It applies to Update.
func Follow(versions string) Option {
	versions = strings.TrimSpace(versions)
	return func(e *Engine) { e.follow = &versions }
}

// followedRange returns the range in a Kptfile, or "".
func followedRange(kptfile *regraft.Kptfile) (string, error) {
	followed := strings.TrimSpace(kptfile.Annotations[followAnnotation])
	if _, err := parseRange(followed); err != nil {
		fault := fmt.Errorf("the annotation %s: %w; correct or delete it", followAnnotation, err)
		return "", &regraft.FileError{Path: regraft.KptfileName, Err: fault}
	}
	return followed, nil
}

// storeRange returns the revision with the range that [Follow] gave, as if its user had edited the Kptfile.
func (e *Engine) storeRange(rev Revision) (Revision, error) {
	if e.follow == nil {
		return rev, nil
	}
	if _, err := parseRange(*e.follow); err != nil {
		return rev, fmt.Errorf("the range to follow: %w", err)
	}
	kptfile, err := rev.Content.Kptfile()
	if err != nil {
		return rev, err
	}
	if stored, isStored := kptfile.Annotations[followAnnotation]; stored == *e.follow && isStored == (stored != "") {
		return rev, nil
	}
	rev.Content, err = krm.EditKptfile(rev.Content, ".", func(root *yamldoc.Node) *yamldoc.Node {
		if *e.follow == "" {
			return krm.DeleteAnnotation(root, followAnnotation)
		}
		return krm.SetAnnotation(root, followAnnotation, *e.follow)
	})
	return rev, err
}

// selectUpdate says where an update of a package leads. What target leaves empty comes from the Kptfile,
// where a followed range outranks the upstream's version.
func (e *Engine) selectUpdate(ctx context.Context, kptfile *regraft.Kptfile, target regraft.Ref) (Selection, error) {
	req := versionRequest{target: withDefaults(target, cmp.Or(kptfile.Upstream, kptfile.Lock.Ref)), current: kptfile.Lock}
	if req.target.Repo == "" {
		return Selection{}, fmt.Errorf("%w: the Kptfile names no upstream; if the package is a copy of a blueprint, adopt that first", ErrNoBase)
	}
	followed, err := followedRange(kptfile)
	if target.Version == "" && err != nil {
		return Selection{}, err
	}
	if target.Version == "" && followed != "" {
		req.target.Version, req.isRange, req.neverDown = followed, true, e.follow == nil
	}
	selection, err := e.selectTarget(ctx, req)
	if err != nil {
		return Selection{}, err
	}
	// A package that stays keeps the spelling of its upstream, such as v2 for web/v2.
	if spelled := withVersion(selection.Ref, kptfile.Upstream.Version); selection.stays && couldResolveTo(spelled, selection.Lock) {
		selection.Ref = spelled
	}
	if selection.stays && isSameRef(selection.Lock.Ref, kptfile.Lock.Ref) {
		selection.Lock = kptfile.Lock
	}
	constraint, _ := parseRange(followed)
	if version, isVersion := selector.ParseTag(selection.Lock.Version); isVersion && !constraint.Allows(version) {
		warning := fmt.Sprintf("%s is outside %s, the range that the package follows", version, followed)
		selection.Warnings = append(slices.Clip(selection.Warnings), warning)
	}
	return selection, nil
}

// addTo completes the result of an update with what selection has to say.
func (s Selection) addTo(res *Result) {
	res.CannotTell, res.Warnings = s.CannotTell, slices.Concat(s.Warnings, res.Warnings)
}
