package update

import (
	"context"
	"time"

	"github.com/regraft/regraft"
)

// SoakRecorder is a [Store] that can record when a wave of a bulk upgrade was first seen published.
// No revision tells that, since a commit can be much older than its merge.
type SoakRecorder interface {
	// ReadSoak returns a wave's record, or a zero one.
	ReadSoak(ctx context.Context, key SoakKey) (SoakRecord, error)
	// WriteSoak replaces a wave's record, and changes no package's content. A zero record removes it.
	WriteSoak(ctx context.Context, key SoakKey, record SoakRecord) error
}

// SoakKey names a wave of an upgrade.
type SoakKey struct {
	Upgrade, Wave string
	// Revision is a published revision in the wave, for a store that can keep a record only on a revision.
	// It is the same revision for as long as the wave's State is the same.
	Revision regraft.RevisionInfo
}

// SoakRecord says since when a wave has been published.
type SoakRecord struct {
	// State is a hash, in hex digits, of what the wave has published.
	State string
	// Since need only be kept to the millisecond.
	Since time.Time
}
