package guardrail

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/krm"
)

// maxGenerations bounds a line of blueprints, which a source that is not addressed by content could make circular.
const maxGenerations = 32

// lineage is what a package inherits from the blueprints that it descends from.
type lineage struct {
	// mandates are in the order of their blueprints, nearest first.
	mandates []mandate
	// approved says that one of the blueprints is among those that the settings require.
	approved bool
	warnings []regraft.Finding
}

// blueprintLink leads from a package to its blueprint.
type blueprintLink struct {
	lock regraft.Lock
	dir  string
	// hasGuardrails says that the package bears signs of guardrails, so that its blueprint must be read.
	hasGuardrails bool
}

// partialLineage carries a lineage with an unreadable blueprint past the cache, which keeps no errors.
type partialLineage struct{ lineage }

func (partialLineage) Error() string { return "a blueprint could not be read" }

// lineage follows a link up to the first blueprint. The packages of a batch share a complete result.
func (g *Guardrails) lineage(ctx context.Context, source regraft.Source, start blueprintLink, needsApproval bool) (lineage, error) {
	if !reflect.ValueOf(source).Comparable() {
		return g.readLineage(ctx, source, start, needsApproval)
	}
	type key struct {
		source        regraft.Source
		settings      *Settings
		start         blueprintLink
		needsApproval bool
	}
	found, err := batch.OnceSized(ctx, key{source, g.settings, start, needsApproval}, lineage.size, func() (lineage, error) {
		found, err := g.readLineage(ctx, source, start, needsApproval)
		if err == nil && len(found.warnings) > 0 {
			err = partialLineage{found}
		}
		return found, err
	})
	if partial, ok := errors.AsType[partialLineage](err); ok {
		return partial.lineage, nil
	}
	return found, err
}

// size estimates the bytes that a cached lineage keeps.
func (l lineage) size() (bytes int) {
	for _, m := range l.mandates {
		for _, file := range m.files {
			bytes += len(file.Content)
		}
		for _, step := range slices.Concat(m.Mutators, m.Validators) {
			bytes += len(step.Config)
		}
	}
	return bytes
}

func (g *Guardrails) readLineage(ctx context.Context, source regraft.Source, start blueprintLink, needsApproval bool) (lineage, error) {
	found := lineage{approved: !needsApproval}
	var ancestors []blueprint
	for next := start; next.lock.Commit != ""; {
		if len(ancestors) == maxGenerations {
			return found, fmt.Errorf("%w: %s descends from more than %d blueprints; check their upstreamLock for a circle", regraft.ErrTooLarge, start.lock, maxGenerations)
		}
		b, parent, err := readBlueprint(ctx, source, next)
		if err != nil {
			err = fmt.Errorf("cannot read the guardrails of the blueprint %s: %w", next.lock, err)
			if next.hasGuardrails || !found.approved || ctx.Err() != nil {
				return found, err
			}
			found.warnings = append(found.warnings, regraft.Finding{Severity: regraft.SeverityWarning, Message: err.Error(), Location: wholePackage})
			break
		}
		ancestors = append(ancestors, b)
		found.approved = found.approved || slices.ContainsFunc(g.settings.descendsFrom, b.lock.SamePackage)
		if found.approved && !parent.shouldFetch(b.lock) {
			break
		}
		next = parent
	}
	var err error
	found.mandates, err = mandates(ancestors)
	return found, err
}

// shouldFetch is false for another server's blueprint if the package shows no sign of guardrails.
func (l blueprintLink) shouldFetch(from regraft.Lock) bool {
	return l.hasGuardrails || host(l.lock.Repo) == host(from.Repo)
}

// host returns the server in a URL or in git's user@host:path, and "" for a local path.
func host(repo string) string {
	server, _, isRemote := strings.Cut(repo, ":")
	if _, rest, isURL := strings.Cut(repo, "://"); isURL {
		server, _, _ = strings.Cut(rest, "/")
	} else if !isRemote || len(server) == 1 || strings.Contains(server, "/") {
		return ""
	}
	server, _, _ = strings.Cut(server[strings.LastIndexByte(server, '@')+1:], ":")
	return strings.ToLower(server)
}

// readBlueprint returns the blueprint that l names, and the link to that blueprint's own upstream.
func readBlueprint(ctx context.Context, source regraft.Source, l blueprintLink) (blueprint, blueprintLink, error) {
	whole, err := fetch(ctx, source, l.lock)
	if err != nil {
		return blueprint{}, blueprintLink{}, err
	}
	b := blueprint{lock: l.lock, dir: l.dir, content: whole.Sub(l.dir)}
	if b.kptfile, err = kptfileOf(b.content); err != nil {
		return b, blueprintLink{}, err
	}
	parent := blueprintLink{lock: b.kptfile.Lock, hasGuardrails: len(b.entries()) > 0}
	if _, exists := b.content.File(regraft.KptfileName); exists && l.dir != "" && parent.lock.IsZero() {
		// A subpackage with no upstream of its own came with the package around it.
		outer, err := kptfileOf(whole)
		if err != nil {
			return b, blueprintLink{}, err
		}
		parent.lock, parent.dir = outer.Lock, l.dir
	}
	return b, parent, nil
}

func fetch(ctx context.Context, source regraft.Source, lock regraft.Lock) (*regraft.Package, error) {
	if source == nil {
		return nil, errors.New("there is no source to read it from")
	}
	return source.Fetch(ctx, lock)
}

// kptfileOf takes a missing or outdated Kptfile for one that mandates nothing.
func kptfileOf(pkg *regraft.Package) (*regraft.Kptfile, error) {
	kptfile, err := pkg.Kptfile()
	if errors.Is(err, regraft.ErrNoKptfile) || errors.Is(err, regraft.ErrOldKptfile) {
		return &regraft.Kptfile{}, nil
	}
	return kptfile, err
}

// mentionsGuardrails is a cheap look at the Kptfile in dir; it may err only towards true.
func mentionsGuardrails(pkg *regraft.Package, dir string) bool {
	kptfile, _ := pkg.File(path.Join(dir, regraft.KptfileName))
	return krm.MayMention(kptfile.Content, Annotation)
}

// subpackageLinks returns, by directory, the links of each subpackage that the package or its
// upstream has: to the upstream's copy of it, and to an upstream of its own.
func subpackageLinks(ctx context.Context, req regraft.GuardrailRequest) map[string][]blueprintLink {
	links := map[string][]blueprintLink{}
	var upstream *regraft.Package
	if req.Lock.Commit != "" {
		upstream, _ = fetch(ctx, req.Source, req.Lock) // a failure is reported with the package's own lineage
	}
	for _, dir := range subpackages(upstream) {
		links[dir] = []blueprintLink{{lock: req.Lock, dir: dir, hasGuardrails: mentionsGuardrails(upstream, dir)}}
	}
	for _, dir := range subpackages(req.Package) {
		kptfile, err := req.Package.Sub(dir).Kptfile()
		if err != nil || kptfile.Lock.Commit == "" {
			continue
		}
		if own := (blueprintLink{lock: kptfile.Lock, hasGuardrails: mentionsGuardrails(req.Package, dir)}); own.shouldFetch(req.Lock) {
			links[dir] = append(links[dir], own)
		}
	}
	return links
}

func subpackages(pkg *regraft.Package) []string {
	var dirs []string
	for name := range pkg.All() {
		if dir, ok := strings.CutSuffix(name, "/"+regraft.KptfileName); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
