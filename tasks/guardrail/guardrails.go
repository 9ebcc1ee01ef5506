package guardrail

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

const descentRule = "descendsFrom"

var wholePackage = regraft.Location{File: regraft.KptfileName}

// Guardrails implements [regraft.Guardrails]. It is safe for concurrent use.
type Guardrails struct {
	renderer regraft.Renderer
	settings *Settings
}

var noSettings = &Settings{}

// New returns the guardrails of a repository with the given settings, together with those that
// each package inherits from its blueprints. With nil settings there are only the latter.
// The renderer runs their functions, even for an engine that does not render.
func New(renderer regraft.Renderer, settings *Settings) *Guardrails {
	if settings == nil {
		settings = noSettings
	}
	return &Guardrails{renderer: renderer, settings: settings}
}

// Mandated returns the functions of the nearest blueprint first, and those of the repository last.
func (g *Guardrails) Mandated(ctx context.Context, req regraft.GuardrailRequest) (regraft.Pipeline, error) {
	inherited, err := g.rootLineage(ctx, req)
	return pipelineOf(inherited.mandates), err
}

// rootLineage is the lineage of the package itself, with the repository's mandate at its end.
func (g *Guardrails) rootLineage(ctx context.Context, req regraft.GuardrailRequest) (lineage, error) {
	start := blueprintLink{lock: req.Lock, hasGuardrails: mentionsGuardrails(req.Package, "")}
	found, err := g.lineage(ctx, req.Source, start, len(g.settings.descendsFrom) > 0)
	if own := g.settings.mandate; len(own.Mutators)+len(own.Validators)+len(own.rules) > 0 {
		found.mandates = append(slices.Clip(found.mandates), own)
	}
	return found, err
}

func pipelineOf(mandates []mandate) regraft.Pipeline {
	var all regraft.Pipeline
	for _, m := range mandates {
		all.Mutators = append(all.Mutators, m.Mutators...)
		all.Validators = append(all.Validators, m.Validators...)
	}
	return all
}

// Check reports every violation at once. In warn-only mode they come back as warnings, as does a
// function that cannot run. Guardrails that cannot be read are an error in either mode.
func (g *Guardrails) Check(ctx context.Context, req regraft.GuardrailRequest) ([]regraft.Finding, error) {
	root, err := g.rootLineage(ctx, req)
	if err != nil {
		return nil, err
	}
	c := &checker{renderer: g.renderer, warnOnly: g.settings.warnOnly, findings: slices.Clone(root.warnings)}
	if req.Steps != nil {
		c.steps = *req.Steps
	}
	if !root.approved {
		c.violations = append(c.violations, g.settings.descentViolation(req.Lock))
	}
	byDir := map[string][]mandate{}
	if len(root.mandates) > 0 {
		byDir[""] = root.mandates
	}
	links := subpackageLinks(ctx, req)
	for _, dir := range slices.Sorted(maps.Keys(links)) {
		for _, l := range links[dir] {
			nested, err := g.lineage(ctx, req.Source, l, false)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path.Join(dir, regraft.KptfileName), err)
			}
			c.findings = append(c.findings, nested.warnings...)
			if len(nested.mandates) > 0 {
				byDir[dir] = append(byDir[dir], nested.mandates...)
			}
		}
	}
	if len(byDir) > 0 {
		if err := c.check(ctx, req, byDir); err != nil {
			return nil, err
		}
	}
	return c.result()
}

func (s *Settings) descentViolation(lock regraft.Lock) regraft.Violation {
	var names []string
	for _, blueprint := range s.descendsFrom {
		names = append(names, blueprint.String())
	}
	fault := "its upstreamLock names " + lock.String()
	if lock.Commit == "" {
		fault = "it has no upstreamLock"
	}
	return regraft.Violation{
		Rule: descentRule, MandatedBy: s.by, Location: wholePackage,
		Message: fmt.Sprintf("the package must descend from %s, but %s", strings.Join(names, " or "), fault),
	}
}
