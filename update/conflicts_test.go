package update_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

const memoryConflict = "limits.memory: 512Mi against 256Mi"

// conflicted returns a copy of v2 that holds back its memory, as a fresh checkout has it.
func conflicted(b blueprints) (rev update.Revision, id string) {
	res := b.update(edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi"), "v2")
	return update.Revision{Content: res.Package}, res.Conflicts[0].ID
}

func (b blueprints) settle(rev update.Revision, id string, side regraft.Side, opts ...update.Option) (*update.Result, error) {
	return b.Settle(ctx, rev, map[string]regraft.Side{id: side}, opts...)
}

func TestConflictStaysOnRecord(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3)
	rev, id := conflicted(b)
	wantFile(t, rev.Content, "Kptfile", "regraft/conflict-"+id, "!512Mi", "!256Mi")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		res := must(b.Update(ctx, edit(rev, "app.yaml", "spec:", "# one\n# two\nspec:"), regraft.Ref{Version: "v3"}, strategy))
		wantConflicts(t, res.Conflicts)
		wantConflicts(t, res.Earlier, memoryConflict)
		wantEqual(t, "outcome", res.Outcome(), update.Conflicted)
		wantReproducible(t, res)
		listed := must(b.Conflicts(ctx, revisionOf(res)))
		wantEqual(t, "listed", listed, res.Earlier)
		wantEqual(t, "id", listed[0].ID, id)
		wantText(t, strings.Split(res.Package.Map()["app.yaml"], "\n")[listed[0].Line-1], "512Mi")

		for side, memory := range map[regraft.Side]string{regraft.Local: "512Mi", regraft.Upstream: "256Mi"} {
			settled := must(b.settle(revisionOf(res), id, side))
			wantFile(t, settled.Package, "app.yaml", memory, "web:3.0", "# two")
			wantEqual(t, "Kptfile", settled.Package.Map()["Kptfile"], b.clone("v3").Content.Map()["Kptfile"])
			wantReproducible(t, settled)
		}
	})

	b.Release("shop", "v1", rev.Content.Map())
	wantFile(t, must(b.Clone(ctx, b.ref("shop", "v1"), "branch")).Package, "Kptfile", "!regraft/")
}

func TestUpstreamChangesTheFieldAgain(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3.with("app.yaml", "256Mi", "384Mi"), webV3.with("app.yaml", "256Mi", "512Mi"))
	rev, _ := conflicted(b)
	again := b.update(rev, "v3")
	wantConflicts(t, again.Earlier)
	wantConflicts(t, must(b.Conflicts(ctx, revisionOf(again))), "512Mi against 384Mi")
	wantFile(t, b.update(rev, "v4").Package, "Kptfile", "!regraft/")
	wantConflicts(t, must(b.Conflicts(ctx, revisionOf(b.update(rev, "v1")))), "512Mi against 128Mi")
}

func TestHandEditSettles(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3)
	rev, id := conflicted(b)
	for _, memory := range []string{"1Gi", "256Mi", "128Mi"} {
		edited := edit(rev, "app.yaml", "512Mi", memory)
		wantConflicts(t, must(b.Conflicts(ctx, edited)))
		wantError(t, failure(b.settle(edited, id, regraft.Upstream)), update.ErrStale, "not overwritten")
		next := b.update(edited, "v3").Package
		wantFile(t, next, "Kptfile", "!regraft/")
		wantFile(t, next, "app.yaml", memory)
	}
	wantError(t, failure(b.settle(rev, "0123", regraft.Local)), regraft.ErrNotFound, id)
	wantError(t, failure(b.settle(rev, id, "theirs")), nil, `choose "local" or "upstream"`)
}

func TestSettlingTouchesOnlyItsField(t *testing.T) {
	b := newBlueprints(t, webV1, webV2.with("settings.yaml", "info", "warn"))
	res := b.update(edit(edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi"), "settings.yaml", "info", "debug"), "v2")
	rolledBack := edit(revisionOf(res), "app.yaml", "web:2.0", "web:1.0")
	settled := must(b.settle(rolledBack, res.Conflicts[0].ID, regraft.Upstream))
	wantFile(t, settled.Package, "app.yaml", "256Mi", "web:1.0")
	wantConflicts(t, must(b.Conflicts(ctx, revisionOf(settled))), "debug against warn")
}

func TestEveryKindOfConflictCanBeSettledLater(t *testing.T) {
	v1 := webV1.with("notes.txt", "", "one\ntwo\nthree\nfour\nfive\n").with("logo.png", "", "\x00old").with("values.yaml", "", "size: 1\n").
		with("old.yaml", "", configMap("old", "a: b"))
	v2 := v1.with("notes.txt", "one", "ONE").with("notes.txt", "five", "FIVE").with("logo.png", "old", "new").with("values.yaml", "1", "2").
		without("old.yaml").with("settings.yaml", "info", "warn")
	b := newBlueprints(t, v1, v2, v2.with("notes.txt", "three", "three\nand a half").with("app.yaml", "web:1.0", "web:3.0"))
	rev := edit(edit(edit(b.clone("v1"), "notes.txt", "one", "1"), "notes.txt", "five", "5"), "logo.png", "old", "ours")
	rev = remove(edit(edit(rev, "values.yaml", "1", "3"), "old.yaml", "a: b", "a: c"), "settings.yaml")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		rev := rev
		for _, version := range []string{"v2", "v3"} {
			rev = revisionOf(must(b.Update(ctx, rev, regraft.Ref{Version: version}, strategy)))
		}
		open := must(b.Conflicts(ctx, rev))
		wantEqual(t, "open conflicts", len(open), 6)
		for i, conflict := range open {
			rev = revisionOf(must(b.settle(rev, conflict.ID, regraft.Upstream)))
			wantEqual(t, "open conflicts", len(must(b.Conflicts(ctx, rev))), len(open)-i-1)
		}
		wantEqual(t, "files", rev.Content.Map(), b.clone("v3").Content.Map())
	})
}

func TestLastingDecisions(t *testing.T) {
	v2 := webV2.with("settings.yaml", "info", "warn")
	b := newBlueprints(t, webV1, v2, v2.with("app.yaml", "256Mi", "384Mi").with("settings.yaml", "warn", "error").with("settings.yaml", "", "---\n"+configMap("more", "a: b")))
	res := b.update(remove(edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi"), "settings.yaml"), "v2")
	rev := revisionOf(res)
	for _, conflict := range res.Conflicts {
		rev = revisionOf(must(b.settle(rev, conflict.ID, regraft.Local, update.Always())))
	}
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		rev.Tasks = nil
		next := must(b.Update(ctx, rev, regraft.Ref{Version: "v3"}, strategy))
		wantConflicts(t, next.Conflicts)
		wantFile(t, next.Package, "app.yaml", "512Mi")
		wantText(t, next.Package.Map()["settings.yaml"], "!level")
		wantText(t, fmt.Sprint(next.Warnings), "decided for good")
	})
}

func TestLastingDecisionsFollowRenames(t *testing.T) {
	const notes = "one\ntwo\nthree\nfour\nfive\nsize: "
	release := func(memory, name, file, size string) files {
		return webV1.with("app.yaml", "128Mi", memory).with("app.yaml", "name: web\n", "name: "+name+"\n").
			with(file+".txt", "", notes+size+"\n").with(file+".yaml", "", "a: 1\nb: 2\nc: 3\nd: 4\nsize: "+size+"\n")
	}
	b := newBlueprints(t, release("128Mi", "web", "notes", "1"), release("256Mi", "web", "notes", "2"),
		release("384Mi", "web-app", "notes-new", "3"), release("448Mi", "web-app", "notes-new", "4"))
	rev := edit(edit(edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi"), "notes.txt", "size: 1", "size: 9"), "notes.yaml", "size: 1", "size: 9")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		rev := revisionOf(must(b.Update(ctx, rev, regraft.Ref{Version: "v2"}, strategy, update.OnConflict(merge.KeepLocal), update.Always())))
		for _, version := range []string{"v3", "v4"} {
			res := must(b.Update(ctx, rev, regraft.Ref{Version: version}, strategy))
			wantConflicts(t, res.Conflicts)
			wantFile(t, res.Package, "app.yaml", "512Mi", "web-app")
			wantEqual(t, "decisions", strings.Count(res.Package.Map()["Kptfile"], "regraft/always-"), 3)
			wantReproducible(t, res)
			rev = revisionOf(res)
		}
	})
}

func TestLastingDecisionAgainstAFunctionFollowsARename(t *testing.T) {
	v1 := withSetters(webV1)
	b := newBlueprints(t, v1, v1.with("app.yaml", "web:1.0", "web:2.0"), v1.with("logs.yaml", "name: sink", "name: log-sink")).rendering()
	edited := edit(b.acme(), "logs.yaml", "to: acme/vault", "to: elsewhere")
	decided := revisionOf(b.update(edited, "v2", update.OnConflict(merge.KeepLocal), update.Always()))
	res := b.update(decided, "v3")
	wantConflicts(t, res.Conflicts)
	wantFile(t, must(b.Render(ctx, revisionOf(res))).Package, "logs.yaml", "name: log-sink", "to: elsewhere")
}

func TestConflictWhoseBaseIsGone(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3)
	rev, id := conflicted(b)
	rev = edit(rev, "Kptfile", must(b.clone("v1").Content.Kptfile()).Lock.Commit, strings.Repeat("12ab", 10))
	rev = revisionOf(b.update(rev, "v3"))
	wantConflicts(t, must(b.Conflicts(ctx, rev)), "app.yaml : (absent) against (absent)")
	wantError(t, failure(b.settle(rev, id, regraft.Upstream)), nil, "by hand")
	wantFile(t, must(b.settle(rev, id, regraft.Local)).Package, "Kptfile", "!regraft/")
}

func TestRecordsOfVersion1Open(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3.with("settings.yaml", "info", "warn"))
	stored := strings.ReplaceAll(string(must(os.ReadFile("testdata/Kptfile-v1"))), "REPO", b.Dir)
	content := webV2.with("app.yaml", "256Mi", "512Mi").with("settings.yaml", "info", "debug").without("Kptfile").with("Kptfile", "", stored)
	rev := update.Revision{Content: must(regraft.FromMap(content))}
	wantConflicts(t, must(b.Conflicts(ctx, rev)), memoryConflict)
	wantConflicts(t, b.update(rev, "v3").Conflicts)

	wantError(t, failure(b.Conflicts(ctx, edit(rev, "Kptfile", `"version":1`, `"version":2`))), nil, "newer regraft")
	wantError(t, failure(b.Conflicts(ctx, edit(rev, "Kptfile", `"version":1`, `"version"`))), nil, "Kptfile", "delete it")
}
