package porchclient_test

import (
	"errors"
	"os"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/storetest"
)

func newStore(p *porchtest.Porch, opts ...porchclient.StoreOption) *porchclient.Store {
	return porchclient.NewStore(porchclient.NewSource(p.Client(), nil), opts...)
}

func subject(p *porchtest.Porch) storetest.Subject {
	p.Register("deployments", true)
	return storetest.Subject{Store: newStore(p), Repository: "deployments", Reopen: func() update.Store { return newStore(p) }}
}

func TestStoreConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Subject { return subject(porchtest.New(t)) })
}

func TestRealPorchStoreConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Subject { return subject(porchtest.Real(t)) })
}

func TestStore(t *testing.T)          { storeSuite.played(t) }
func TestRealPorchStore(t *testing.T) { storeSuite.real(t) }

// next returns the operation that drafts the only package's next revision, with more files.
func next(t *testing.T, store update.Store, files map[string]regraft.File) update.Operation {
	parent := ok(store.List(t.Context()))[0].RevisionInfo
	return update.Operation{
		Action: update.Create, Parent: parent, Content: ok(ok(store.Read(t.Context(), parent)).Content.Edit(files)),
		Revision: regraft.RevisionInfo{Repository: parent.Repository, Package: parent.Package, Workspace: "next"},
	}
}

func perform(t *testing.T, store update.Store, op update.Operation) update.WriteResult {
	return ok(store.Write(t.Context(), []update.Operation{op}))[0]
}

var storeSuite = suite{
	"what Porch cannot keep is warned of": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease, prod)
		store := newStore(p, porchclient.InRepositories("deployments"))
		result := perform(t, store, next(t, store, map[string]regraft.File{
			"run.sh": {Content: "#!/bin/sh\n", Mode: regraft.Executable}, "later.yaml": {Content: "# nothing yet\n"},
		}))
		wantError(t, result.Err, nil)
		wantEqual(t, "warnings", result.Warnings, []string{
			"run.sh: Porch does not keep the executable bit", "later.yaml: Porch dropped this file, as it does a YAML file with no resource in it",
		})
	},

	"what Porch would corrupt or cannot render leaves no draft": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease, prod)
		store := newStore(p, porchclient.InRepositories("deployments"))
		wantError(t, perform(t, store, next(t, store, map[string]regraft.File{"logo.png": {Content: "\x89PNG"}})).Err, errors.ErrUnsupported, "logo.png")
		wantError(t, perform(t, store, next(t, store, map[string]regraft.File{"values.yaml": {Content: "a: 1\n"}})).Err, porchclient.ErrRender, "values.yaml")
		wantEqual(t, "revisions", len(p.Revisions("web-prod")), 1)
	},

	"a binary file in git is not written back as Porch serves it": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease, porchtest.Package{Name: "shop", Edit: func(f porchtest.Files) porchtest.Files { return f.With("logo.png", "", "\x89PNG") }})
		store := newStore(p, porchclient.InRepositories("deployments"))
		wantError(t, perform(t, store, next(t, store, nil)).Err, errors.ErrUnsupported, "logo.png", "U+FFFD")
	},

	"the package's own gates stay, and hold it": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease, porchtest.Package{Name: "shop", Edit: func(f porchtest.Files) porchtest.Files {
			return f.With("Kptfile", "info:\n", "info:\n  readinessGates:\n  - conditionType: Reviewed\n")
		}})
		store := newStore(p, porchclient.InRepositories("deployments"))
		op := next(t, store, nil)
		draft := perform(t, store, op).RevisionInfo
		wantEqual(t, "content", ok(store.Read(t.Context(), draft)).Content.Map(), op.Content.Map())
		moved := perform(t, store, update.Operation{Action: update.Move, Revision: draft, Lifecycle: regraft.Published})
		wantError(t, moved.Err, porchclient.ErrNotReady, "Reviewed")
	},

	"notes of version 1 open": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease, porchtest.Package{Name: "shop"})
		p.EditFiles(p.Create(draftOf("shop", "web-v2"), porchtest.Edit("deployments.shop.initial")), func(f porchtest.Files) porchtest.Files {
			f["Kptfile"] = string(ok(os.ReadFile("testdata/Kptfile-v1")))
			return f
		})
		store := newStore(p, porchclient.InRepositories("deployments"))
		draft := ok(store.List(t.Context()))[1]
		wantEqual(t, "record", draft.Upgrade, &update.UpgradeRecord{
			Version: 1, Name: "web", Target: "2222", From: update.UpgradeOrigin{Number: 1, Digest: "sha256:aaaa"}, Digest: "sha256:bbbb",
		})
		wantError(t, perform(t, store, update.Operation{Action: update.Move, Revision: draft.RevisionInfo, Lifecycle: regraft.Published}).Err,
			porchclient.ErrNotReady, "381f0e25cdbf")
	},

	"the source reads what git has": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases)
		ctx, source, git := update.Batch(t.Context()), porchclient.NewSource(p.Client(), nil), gitrepo.NewSource()
		blueprints := p.Git("blueprints")
		p.Requests()
		for _, version := range []string{"v1", "web/v2", "main", ""} {
			ref := regraft.Ref{Repo: blueprints.URL + "/", Directory: "/web", Version: version}
			lock := ok(source.Resolve(ctx, ref))
			ref.Repo = blueprints.Dir
			inGit := ok(git.Resolve(ctx, ref))
			wantEqual(t, "lock", []string{lock.Version, lock.Commit}, []string{inGit.Version, inGit.Commit})
			wantEqual(t, "content", ok(source.Fetch(ctx, lock)).Map(), ok(git.Fetch(ctx, inGit)).Map())
		}
		ref := regraft.Ref{Repo: blueprints.URL, Directory: "web", Version: "v9"}
		wantEqual(t, "versions", ok(source.Versions(ctx, ref)), []string{"v1", "v2"})
		wantError(t, failure(source.Resolve(ctx, ref)), regraft.ErrNotFound, "v1 v2")
		wantError(t, failure(source.Fetch(ctx, regraft.Lock{Ref: ref, Commit: "0123"})), regraft.ErrNotFound)
		wantError(t, failure(source.Versions(ctx, regraft.Ref{Repo: blueprints.URL, Directory: "db"})), regraft.ErrNotFound)
		wantEqual(t, "requests of one batch", p.Requests(), []string{
			"GET repositories", "GET repositories/blueprints", "GET packagerevisions",
			"GET packagerevisionresources/blueprints.web.v1", "GET packagerevisionresources/blueprints.web.v2",
		})

		p.Release("third", porchtest.WebV3)
		wantEqual(t, "versions in the next batch", ok(source.Versions(t.Context(), ref)), []string{"v1", "v2", "v3"})
	},
}
