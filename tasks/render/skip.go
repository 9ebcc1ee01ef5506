package render

import (
	"errors"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
)

// isNamed reports whether name is the step's own, its function's, or its image with or without the tag.
func (s *step) isNamed(name string) bool {
	repository := fnimage.Parse(s.Image).Repository
	names := []string{s.Name, s.Image, s.program()}
	if s.Image != "" {
		names = append(names, repository, path.Base(repository), path.Base(s.program()))
	}
	return name != "" && slices.Contains(names, name)
}

// skipSteps takes the package's own steps that req names out of steps, and returns them apart.
// A name that fits only mandated steps is an error.
func skipSteps(steps []*step, req regraft.RenderRequest) (kept, skipped []*step, err error) {
	for _, s := range steps {
		if s.kptfile != "" && slices.ContainsFunc(req.Steps.Skip, s.isNamed) {
			skipped = append(skipped, s)
		} else {
			kept = append(kept, s)
		}
	}
	for _, name := range req.Steps.Skip {
		if slices.ContainsFunc(skipped, func(s *step) bool { return s.isNamed(name) }) {
			continue
		}
		for _, fn := range req.Omit {
			if mandated := (&step{Function: fn, validator: req.SkipMutators}); mandated.isNamed(name) {
				return nil, nil, mandated.failure(errors.New("it is mandated, and cannot be skipped; ask whoever mandated it"), nil)
			}
		}
	}
	return kept, skipped, nil
}

func (s *step) skipWarning() regraft.Finding {
	message := "skipped on request, so the package lacks what this mutator would write"
	if s.validator {
		message = "skipped on request, so this validator has not checked the package"
	}
	return regraft.Finding{Severity: regraft.SeverityWarning, Step: s.name(), Message: message, Location: regraft.Location{File: s.kptfile}}
}
