// Quickstart publishes a blueprint, customises two copies of it, and updates both to a new release.
// Then it does the same for a small fleet.
// It works in a temporary directory, and needs neither a network nor a git program.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/localdir"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// team has a copy of one release, with its own namespace and one line of the quota overridden.
type team struct {
	name, release, line, override string
}

var teams = []team{
	{"shop", "v3", `cpu: "10"`, `cpu: "64" # for the holiday peak`},
	{"search", "v4", `pods: "100"`, `pods: "300" # one for each shard`},
}

// tour holds what the steps share.
type tour struct {
	dir        string
	blueprints string // the path of their git repository
	engine     *update.Engine
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "regraft-quickstart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	t := tour{
		dir:        dir,
		blueprints: filepath.Join(dir, "blueprints.git"),
		engine:     update.New(gitrepo.NewSource(), update.WithRenderer(render.New())),
	}
	blueprints, err := newRepository(t.blueprints)
	if err != nil {
		return err
	}
	defer blueprints.Close()

	fmt.Println("== Two teams copy the blueprint basens, and customise it")
	if err := publishBlueprint(ctx, blueprints, 1, 4); err != nil {
		return err
	}
	for _, team := range teams {
		pkg, err := t.customised(ctx, team)
		if err == nil {
			err = localdir.Write(ctx, filepath.Join(dir, team.name), nil, pkg)
		}
		if err != nil {
			return err
		}
		fmt.Printf("%s takes %s, and sets %s\n", team.name, team.release, team.override)
	}

	fmt.Println("\n== basens v5 adds a NetworkPolicy, and raises the quota of CPU and memory")
	if err := publishBlueprint(ctx, blueprints, 5, 5); err != nil {
		return err
	}

	fmt.Println("\n== The preview for shop")
	preview, err := t.compute(ctx, teams[0])
	if err != nil {
		return err
	}
	fmt.Print(strings.ReplaceAll(preview.Diff(), dir, "..."))

	for _, team := range teams {
		fmt.Printf("\n== The update of %s\n", team.name)
		if err := t.update(ctx, team); err != nil {
			return err
		}
	}
	return t.fleet(ctx)
}

func (t tour) customised(ctx context.Context, team team) (*regraft.Package, error) {
	ref := regraft.Ref{Repo: t.blueprints, Directory: "/basens", Version: team.release}
	clone, err := t.engine.Clone(ctx, ref, team.name)
	if err != nil {
		return nil, err
	}
	files := clone.Package.Map()
	files["Kptfile"] = strings.Replace(files["Kptfile"], "namespace: example", "namespace: "+team.name, 1)
	files["quota.yaml"] = strings.Replace(files["quota.yaml"], team.line, team.override, 1)
	edited, err := regraft.FromMap(files)
	if err != nil {
		return nil, err
	}
	rendered, err := t.engine.Edit(ctx, update.Revision{Content: clone.Package}, edited)
	if err != nil {
		return nil, err
	}
	return rendered.Package, nil
}

// compute works out the update, and writes nothing.
func (t tour) compute(ctx context.Context, team team) (*update.Result, error) {
	local, err := localdir.Load(ctx, filepath.Join(t.dir, team.name))
	if err != nil {
		return nil, err
	}
	return t.engine.Update(ctx, update.Revision{Content: local}, regraft.Ref{Version: "v5"}, update.Merge())
}

func (t tour) update(ctx context.Context, team team) error {
	res, err := t.compute(ctx, team)
	if err != nil {
		return err
	}
	dir := filepath.Join(t.dir, team.name)
	if err := localdir.Write(ctx, dir, res.Before, res.Package); err != nil {
		return err
	}
	for _, change := range res.Changes {
		fmt.Printf("%-9s %s\n", change.Kind, change.Location)
	}
	for _, c := range res.Conflicts {
		fmt.Printf("conflict  %s\n          was %s, upstream has %s, kept %s\n", c.Location, c.Base, c.Upstream, c.Local)
	}
	written, err := os.ReadFile(filepath.Join(dir, "quota.yaml"))
	if err != nil {
		return err
	}
	_, limits, _ := strings.Cut(string(written), "  hard:\n")
	fmt.Printf("The quota on disk, with the override kept:\n%s", limits)
	return nil
}
