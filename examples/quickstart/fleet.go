package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/localdir"
)

var sites = []team{
	{"site-1", "v3", `memory: 20Gi`, `memory: 20Gi # as the blueprint has it`},
	{"site-2", "v4", `pods: "100"`, `pods: "150"`},
	{"site-3", "v4", `pods: "100"`, `pods: "200"`},
	{"site-4", "v4", `cpu: "10"`, `cpu: "12"`},
	{"site-5", "v4", `cpu: "10"`, `cpu: "16"`},
}

// fleet rolls v5 out to the package directories of an ordinary git repository.
func (t tour) fleet(ctx context.Context) error {
	dir := filepath.Join(t.dir, "deployments")
	for _, site := range sites {
		pkg, err := t.customised(ctx, site)
		if err != nil {
			return err
		}
		if err := localdir.Write(ctx, filepath.Join(dir, site.name), nil, pkg); err != nil {
			return err
		}
	}
	if err := commitToMain(dir); err != nil {
		return err
	}
	store := gitrepo.NewBranchStore(dir)
	defer store.Close()
	fmt.Println("\n== A fleet of five: what is available, and who is affected")
	if err := t.showBehind(ctx, store); err != nil {
		return err
	}

	fleet := bulk.New(store, t.engine)
	upgrade := bulk.Upgrade{Name: "basens-v5", Spec: bulk.Spec{
		TargetPackages: bulk.Targets{ParentPackage: "basens"},
		TargetVersion:  "v5",
		Waves:          []bulk.Wave{{Name: "canary", Packages: []string{"site-2"}}},
	}}
	fmt.Println("\n== The plan")
	plan, err := fleet.Plan(ctx, upgrade)
	if err != nil {
		return err
	}
	if err := plan.WriteTable(os.Stdout); err != nil {
		return err
	}

	fmt.Println("\n== The canary goes first")
	if err := applyAndApprove(ctx, fleet, upgrade); err != nil {
		return err
	}
	shared := plan.Conflicts[0]
	fmt.Printf("\n== One decision gives %v the new quota of CPU, and the rest is approved in bulk\n", shared.Packages)
	upgrade.Spec.Decisions = []bulk.Decision{{ID: shared.ID, Keep: regraft.Upstream}}
	return applyAndApprove(ctx, fleet, upgrade)
}

func (t tour) showBehind(ctx context.Context, store update.Store) error {
	entries, err := store.List(ctx)
	if err != nil {
		return err
	}
	var revisions []regraft.RevisionInfo
	for _, entry := range entries {
		revisions = append(revisions, entry.RevisionInfo)
	}
	blueprint := regraft.Ref{Repo: t.blueprints, Directory: "basens"}
	tags, err := gitrepo.NewSource().Versions(ctx, blueprint)
	if err != nil {
		return err
	}
	for _, behind := range selector.Behind(revisions, blueprint, selector.Releases(tags...), selector.Query{}) {
		fmt.Printf("%s is on %s, and can take %v\n", behind.Revision.Package, behind.Current, behind.Updates)
	}
	return nil
}

func applyAndApprove(ctx context.Context, fleet *bulk.Fleet, upgrade bulk.Upgrade) error {
	applied, err := fleet.Apply(ctx, upgrade)
	if err != nil {
		return err
	}
	for _, branch := range applied.Branches {
		fmt.Printf("The branch %s has %v\n", branch.Name, branch.Packages)
	}
	// A team would open a pull request from the branch. Approve merges it directly.
	report, err := fleet.Approve(ctx, upgrade)
	if err != nil {
		return err
	}
	for _, pkg := range report.Packages {
		fmt.Println(pkg.Name, pkg.Status)
	}
	return nil
}
