package porchclient_test

import (
	"testing"
	"time"

	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/update"
)

func TestSoakRecordOfVersion1(t *testing.T) {
	const (
		annotation = "regraft/soak-2760b8c0f1f14a52"
		sample     = `{"version":1,"state":"0123456789abcdef","since":"2026-12-27T12:00:00Z"}`
	)
	p := porchtest.New(t)
	p.Fleet([]porchtest.Files{porchtest.WebV1}, porchtest.Package{Name: "site"})
	client := p.Client()
	store := porchclient.NewStore(porchclient.NewSource(client, nil))
	key := update.SoakKey{Upgrade: "app-v2", Wave: "canary"}
	key.Revision.Repository, key.Revision.Package, key.Revision.Workspace = "deployments", "site", "initial"
	for _, step := range []struct {
		record update.SoakRecord
		stored string
	}{{update.SoakRecord{State: "0123456789abcdef", Since: time.Date(2026, 12, 27, 12, 0, 0, 0, time.UTC)}, sample}, {}} {
		if err := store.WriteSoak(t.Context(), key, step.record); err != nil {
			t.Fatal(err)
		}
		if rev, err := client.Get(t.Context(), "deployments.site.initial"); err != nil || rev.Annotations[annotation] != step.stored {
			t.Errorf("got %+v and %v, want the annotation %q", rev, err, step.stored)
		}
		if got, err := store.ReadSoak(t.Context(), key); err != nil || got != step.record {
			t.Errorf("read %v and %v, want %v", got, err, step.record)
		}
	}
}
