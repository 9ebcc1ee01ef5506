package porchclient

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/regraft/regraft/update"
)

var _ update.SoakRecorder = (*Store)(nil)

// soakPrefix starts the annotations that hold soak records. They are on the PackageRevision object,
// since the files of a published revision cannot change.
const soakPrefix = "regraft/soak-"

const soakVersion = 1

type storedSoak struct {
	Version int       `json:"version"`
	State   string    `json:"state"`
	Since   time.Time `json:"since"`
}

func soakAnnotation(key update.SoakKey) string {
	sum := sha256.Sum256([]byte(key.Upgrade + "\n" + key.Wave))
	return fmt.Sprintf("%s%x", soakPrefix, sum[:8])
}

// ReadSoak implements [update.SoakRecorder]. A record that it cannot read counts as none, so the soak starts again.
func (s *Store) ReadSoak(ctx context.Context, key update.SoakKey) (update.SoakRecord, error) {
	rev, err := s.client.Get(ctx, nameOf(key.Revision))
	if err != nil {
		return update.SoakRecord{}, err
	}
	var stored storedSoak
	if isRead := json.Unmarshal([]byte(rev.Annotations[soakAnnotation(key)]), &stored) == nil; !isRead || stored.Version != soakVersion {
		return update.SoakRecord{}, nil
	}
	return update.SoakRecord{State: stored.State, Since: stored.Since}, nil
}

// WriteSoak implements [update.SoakRecorder] with an annotation of the key's revision.
func (s *Store) WriteSoak(ctx context.Context, key update.SoakKey, record update.SoakRecord) error {
	rev, err := s.client.Get(ctx, nameOf(key.Revision))
	if err != nil {
		return err
	}
	delete(rev.Annotations, soakAnnotation(key))
	if !record.Since.IsZero() {
		text, err := json.Marshal(storedSoak{soakVersion, record.State, record.Since})
		if err != nil {
			return err
		}
		if rev.Annotations == nil {
			rev.Annotations = map[string]string{}
		}
		rev.Annotations[soakAnnotation(key)] = string(text)
	}
	_, err = s.client.Update(ctx, rev)
	return err
}

// withoutSoaks returns the annotations that a revision hands on to the next.
func withoutSoaks(annotations map[string]string) map[string]string {
	annotations = maps.Clone(annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, soakPrefix) })
	return annotations
}
