package localdir_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
	"github.com/regraft/regraft/update/storetest"
)

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Subject {
		dir := t.TempDir()
		return storetest.Subject{
			Store:  localdir.NewStore(dir),
			Reopen: func() update.Store { return localdir.NewStore(dir) },
			Add: func(path string, content *regraft.Package) {
				check(t, os.CopyFS(filepath.Join(dir, path), content.FS()))
			},
		}
	})
}

const kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\n"

func names(entries []update.Entry) (names []string) {
	for _, entry := range entries {
		names = append(names, entry.Package)
	}
	return names
}

func TestStoreFindsPackages(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	for _, path := range []string{"Kptfile", "a/Kptfile", "a/sub/Kptfile", "team/b/Kptfile", ".cache/c/Kptfile"} {
		put(t, dir, path, kptfile)
	}
	put(t, outside, "Kptfile", kptfile)
	check(t, os.Symlink(outside, filepath.Join(dir, "link")))
	put(t, dir, "broken/Kptfile", "metadata: [")
	store := localdir.NewStore(dir)
	entries, err := store.List(t.Context())
	if !errors.Is(err, update.ErrPartial) || !strings.Contains(err.Error(), "broken") || !slices.Equal(names(entries), []string{"a", "team/b"}) {
		t.Errorf("got %q and %v", names(entries), err)
	}
	linked := regraft.RevisionInfo{Package: "link", Token: entries[1].Token}
	if _, err := store.Read(t.Context(), linked); !errors.Is(err, regraft.ErrNotFound) {
		t.Errorf("reading through a symlink: got %v", err)
	}
	if _, err := localdir.NewStore(dir + "/nowhere").List(t.Context()); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, update.ErrPartial) {
		t.Errorf("a missing directory: got %v", err)
	}
}

func TestStoreAfterACrash(t *testing.T) {
	before, after := with(nil, "Kptfile", kptfile), with(nil, "Kptfile", kptfile+"# new\n")
	dir := dirOf(t, before)
	if err := faulty(dir, localdir.Native, 6, true).Write(before, after); err == nil {
		t.Fatal("the write did not die")
	}
	left := onDisk(dir)
	if !visible(dir).Equal(after) {
		t.Fatal("the write did not die just before its end")
	}
	if _, err := localdir.NewStore(filepath.Dir(dir), localdir.ReadOnly()).List(t.Context()); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("read-only: got %v", err)
	}
	wantOnDisk(t, dir, left)
	if entries := must(localdir.NewStore(filepath.Dir(dir)).List(t.Context())); len(entries) != 1 {
		t.Errorf("got %+v", entries)
	}
	wantOnDisk(t, dir, before)
}

func TestRecordInAnyKptfile(t *testing.T) {
	for _, text := range []string{kptfile, kptfile + "  annotations: {}\n", kptfile + "  annotations:\n", strings.ReplaceAll(kptfile, "\n", "\r\n")} {
		content := with(nil, "Kptfile", text)
		dir := dirOf(t, content)
		store := localdir.NewStore(filepath.Dir(dir))
		record := &update.UpgradeRecord{Version: 1, Name: "app-v2", Target: strings.Repeat("long ", 50), Digest: content.Digest()}
		op := update.Operation{Action: update.Replace, Revision: must(store.List(t.Context()))[0].RevisionInfo, Content: content, Upgrade: record}
		written := must(store.Write(t.Context(), []update.Operation{op}))[0]
		check(t, written.Err)
		if read := must(store.Read(t.Context(), written.RevisionInfo)); read.Content.Digest() != written.Upgrade.Digest {
			t.Errorf("%q is read back as %q, which counts as edited", text, read.Content.Map())
		}
		if stored := onDisk(dir).Map()["Kptfile"]; strings.Count(stored, "\n") > strings.Count(text, "\n")+2 {
			t.Errorf("the record is not on one line:\n%s", stored)
		}
	}
}
