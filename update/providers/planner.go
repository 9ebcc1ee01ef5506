package providers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/releasepolicy"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/selector/skew"
	"github.com/regraft/regraft/update"
)

const (
	metadataFile      = "metadata.yaml"
	acceptsAnnotation = "regraft/accepts-contracts"
)

// clusterctl has these rules in its code, and not in metadata.yaml.
const clusterctlMaxMinorStep = 3

var (
	clusterctlLimited    = []string{"cluster-api", "bootstrap-kubeadm", "control-plane-kubeadm"}
	clusterctlCompatible = map[string][]string{"v1beta2": {"v1beta1"}}
)

// NewPlanner returns a planner that knows the releases of every provider in the inventory, from the
// lowest installed one on. Upstreams says, by provider name, where source finds their tags.
//
// A release's contract comes from clusterctl's metadata.yaml, or from its Kptfile, which may also
// have these annotations:
//
//	regraft/previous-version: ">=1.5.0"    # the versions that may move up to this one
//	regraft/withdrawn-versions: "1.5.2"    # a constraint; the newest release that has it counts
//	regraft/max-minor-step: "3"            # likewise
//	regraft/accepts-contracts: v1beta1     # of a core: the contracts that it accepts besides its own
//
// A release that cannot be understood has no contract, so plans skip it with a warning.
func NewPlanner(ctx context.Context, source regraft.Source, inventory []skew.Provider, upstreams map[string]regraft.Ref) (skew.Planner, error) {
	ctx = update.Batch(ctx)
	lowest, isCore := map[string]selector.Version{}, map[string]bool{}
	for _, provider := range inventory {
		version, _ := selector.ParseVersion(provider.Version)
		if other, known := lowest[provider.Name]; !known || version.Compare(other) < 0 {
			lowest[provider.Name] = version
		}
		isCore[provider.Name] = isCore[provider.Name] || provider.Type == skew.Core
	}
	planner := skew.Planner{Metadata: map[string]skew.Metadata{}, Compatible: map[string][]string{}}
	for _, name := range slices.Sorted(maps.Keys(lowest)) {
		upstream, known := upstreams[name]
		if !known {
			return skew.Planner{}, fmt.Errorf("the upstream of the provider %s is %w; say where its releases are", name, regraft.ErrNotFound)
		}
		r := releaseReader{source: source, name: name, upstream: upstream, series: map[skew.Series]string{}, compatible: map[string][]string{}}
		if err := r.readReleases(ctx, lowest[name]); err != nil {
			return skew.Planner{}, fmt.Errorf("the releases of %s: %w", name, err)
		}
		planner.Metadata[name] = r.metadata
		if isCore[name] {
			maps.Copy(planner.Compatible, r.compatible)
		}
	}
	return planner, nil
}

// releaseReader reads one provider's releases from the newest down, so the newest declaration counts.
type releaseReader struct {
	source   regraft.Source
	name     string
	upstream regraft.Ref

	metadata   skew.Metadata
	compatible map[string][]string
	policy     releasepolicy.Policy
	// series has the contracts from metadata.yaml.
	series map[skew.Series]string
	// usesKptfile is set once a release declares its contract there. Every release is then read.
	usesKptfile bool
}

func (r *releaseReader) readReleases(ctx context.Context, lowest selector.Version) error {
	tags, err := r.source.Versions(ctx, r.upstream)
	if err != nil {
		return err
	}
	query := selector.Query{Directory: r.upstream.Directory, Prereleases: &selector.Prereleases{}}
	versions := selector.Updates(selector.Releases(slices.Sorted(slices.Values(tags))...), query)
	for _, version := range slices.Backward(versions) {
		if version.Compare(lowest) < 0 {
			break
		}
		release := skew.Release{Release: selector.Release{Version: path.Base(version.String())}}
		series := skew.Series{Major: version.Major(), Minor: version.Minor()}
		// A later metadata.yaml covers earlier series. A series that it omits is read from its own release.
		if r.series[series] == "" || r.usesKptfile {
			if err := r.readRelease(ctx, version, &release); err != nil {
				return err
			}
		}
		r.metadata.Releases = append(r.metadata.Releases, release)
	}
	for i, release := range r.metadata.Releases {
		version, _ := selector.ParseVersion(release.Version)
		r.metadata.Releases[i].Withdrawn = r.policy.Withdraws(version)
	}
	r.metadata.MaxMinorStep = r.policy.MaxMinorStep
	if len(r.series) > 0 && !r.usesKptfile {
		maps.Copy(r.compatible, clusterctlCompatible)
		if slices.Contains(clusterctlLimited, r.name) {
			r.metadata.MaxMinorStep = clusterctlMaxMinorStep
		}
	}
	return nil
}

// readRelease fails only if the source fails. A malformed release is left without a contract.
func (r *releaseReader) readRelease(ctx context.Context, version selector.Version, release *skew.Release) error {
	ref := r.upstream
	ref.Version = version.String()
	var pkg *regraft.Package
	lock, err := r.source.Resolve(ctx, ref)
	if err == nil {
		pkg, err = r.source.Fetch(ctx, lock)
	}
	if _, isContent := errors.AsType[*regraft.FileError](err); err != nil && !isContent && !errors.Is(err, regraft.ErrNotFound) {
		return err
	}
	if kptfile, err := pkg.Kptfile(); err == nil && skew.ContractOf(kptfile) != "" {
		r.usesKptfile = true
		r.readAnnotations(kptfile, release)
	} else if file, exists := pkg.File(metadataFile); exists {
		listed, _ := skew.ParseMetadata(metadataFile, []byte(file.Content))
		for _, series := range listed {
			if key := (skew.Series{Major: series.Major, Minor: series.Minor}); r.series[key] == "" {
				r.series[key], r.metadata.Series = series.Contract, append(r.metadata.Series, series)
			}
		}
	}
	return nil
}

func (r *releaseReader) readAnnotations(kptfile *regraft.Kptfile, release *skew.Release) {
	annotations := kptfile.Annotations
	declared, err := releasepolicy.Parse(annotations)
	r.policy = r.policy.WithOlder(declared)
	if err != nil {
		return
	}
	release.Contract, release.UpgradeFrom = skew.ContractOf(kptfile), declared.UpgradeFrom
	// A core may start or stop accepting a contract, so only what all its releases accept is safe.
	accepted := strings.Fields(strings.ReplaceAll(annotations[acceptsAnnotation], ",", " "))
	if later, known := r.compatible[release.Contract]; known {
		accepted = slices.DeleteFunc(accepted, func(contract string) bool { return !slices.Contains(later, contract) })
	}
	r.compatible[release.Contract] = accepted
}
