package tasks

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
)

// Validate checks that a list has one origin, that it comes first, and that each task has the body
// of its type. A task of an unknown type passes. The error is an [*Error] for the first fault.
func Validate(list []Task) error {
	if len(list) == 0 || !list[0].Type.createsPackage() {
		return errorAt(list, 0, ReasonNoOrigin, "a list must start with an init, clone, edit or upgrade task")
	}
	for i, task := range list {
		if i > 0 && task.Type.createsPackage() {
			return errorAt(list, i, ReasonSecondOrigin, "only the first task can make the package; to take another upstream, append an update task")
		}
		if err := task.checkBody(); err != nil {
			return errorAt(list, i, ReasonBadBody, "%w", err)
		}
		if task.Type == TypeUpdate && list[0].Type == TypeInit {
			return errorAt(list, i, ReasonNoUpstream, "a package made by init has no upstream to update from; adopt one first")
		}
	}
	return nil
}

func (t Type) createsPackage() bool {
	return t == TypeInit || t == TypeClone || t == TypeEdit || t == TypeUpgrade
}

func (t Task) checkBody() error {
	if t.Type == "" {
		return errors.New("it has no type")
	}
	for _, body := range []struct {
		of      Type
		present bool
	}{
		{TypeInit, t.Init != nil}, {TypeClone, t.Clone != nil}, {TypeEdit, t.Edit != nil}, {TypeUpgrade, t.Upgrade != nil},
		{TypePatch, t.Patch != nil}, {TypeEval, t.Eval != nil}, {TypeUpdate, t.Update != nil},
	} {
		switch {
		case body.present && body.of != t.Type:
			return fmt.Errorf("it has the field %q of another type; remove that, or change the type", body.of)
		case !body.present && body.of == t.Type:
			return fmt.Errorf("it lacks the field %q", body.of)
		}
	}
	switch t.Type {
	case TypeInit:
		return checkSubpackage(t.Init.Subpackage)
	case TypeClone:
		return t.Clone.Upstream.check()
	case TypeUpdate:
		return t.Update.Upstream.check()
	case TypeEdit:
		if t.Edit.Source.Name == "" {
			return errors.New("it lacks sourceRef.name")
		}
	case TypeUpgrade:
		if t.Upgrade.OldUpstream.Name == "" || t.Upgrade.NewUpstream.Name == "" || t.Upgrade.Local.Name == "" {
			return errors.New("it must name oldUpstreamRef, newUpstreamRef and localPackageRevisionRef")
		}
	case TypePatch:
		return t.Patch.check()
	case TypeEval:
		return t.Eval.check()
	}
	return nil
}

func (u Upstream) check() error {
	isGit, isOCI, isRevision := u.Git != nil, u.OCI != nil, u.Revision.Name != ""
	switch {
	case isGit && isOCI, isRevision == (isGit || isOCI):
		return errors.New("its upstreamRef must have exactly one of git, oci and upstreamRef")
	case isGit && u.Type == "oci", isOCI && u.Type == "git":
		return fmt.Errorf("its upstreamRef has the type %q, but the other kind of reference", u.Type)
	case isGit && u.Git.Repo == "":
		return errors.New("it lacks upstreamRef.git.repo")
	case isOCI && u.OCI.Image == "":
		return errors.New("it lacks upstreamRef.oci.image")
	}
	return nil
}

func (e *Eval) check() error {
	if e.Image == "" {
		return errors.New("it names no image")
	}
	return checkSubpackage(e.Subpackage)
}

func checkSubpackage(dir string) error {
	if !fs.ValidPath(path.Clean(dir)) {
		return fmt.Errorf("its subpackage %q must be a directory inside the package", dir)
	}
	return nil
}

func (p *Patch) check() error {
	for _, change := range p.Files {
		if err := change.check(); err != nil {
			return fmt.Errorf("the patch for %q %w", change.File, err)
		}
	}
	return nil
}

func (p FilePatch) check() error {
	_, knownMode := modesByName[p.Mode]
	switch {
	case p.File == "." || !fs.ValidPath(p.File):
		return errors.New("must name a file inside the package, by a relative path")
	case p.Type != CreateFile && p.Type != DeleteFile && p.Type != PatchFile:
		return fmt.Errorf("has the patchType %q; use %s, %s or %s", p.Type, CreateFile, DeleteFile, PatchFile)
	case p.Mode != "" && !knownMode:
		return fmt.Errorf("has the mode %q; use 100644, 100755 or 120000", p.Mode)
	case len(p.Binary) > 0 && (p.Type != CreateFile || p.Contents != ""):
		return fmt.Errorf("has binary, which only %s takes, in place of contents", CreateFile)
	}
	return nil
}
