package krm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/regraft/regraft"
)

// Subject returns the [regraft.Conflict.Subject] of a field. The resource is named by its upstream
// identity. The file is given only where that does not tell it apart, or where there is no resource.
//
// Subjects and ids are stored in packages, so they must stay the same in every release.
func Subject(file string, resource regraft.ResourceID, field regraft.FieldPath) string {
	resource = Normalize(resource)
	return shortHash(file, resource.Group, resource.Kind, resource.Namespace, resource.Name, string(field))
}

// StoredName returns a resource's name as it goes into a subject. Unlike [regraft.ResourceID.String],
// it escapes nothing.
func StoredName(id regraft.ResourceID) string {
	if id.Namespace == "" {
		return strings.TrimSpace(id.Kind + " " + id.Name)
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// ConflictID returns the [regraft.Conflict.ID], given upstream's new value in a spelling that
// does not depend on its layout.
func ConflictID(subject string, kind regraft.ConflictKind, upstreamValue string) string {
	return shortHash(subject, string(kind), upstreamValue)
}

func shortHash(parts ...string) string {
	const bytesKept = 6
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:bytesKept])
}
