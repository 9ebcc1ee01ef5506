// Package storetest checks that an [update.Store] keeps what it declares, and refuses the rest.
//
// Call [Run] from a test of the store.
package storetest

import (
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// Subject is a store under test.
type Subject struct {
	// Store holds no revision in Repository yet. Those of other repositories are ignored.
	Store update.Store
	// Repository is where the suite puts its packages. It is empty for a store that has only one.
	Repository string
	// Reopen returns another store on the same data, as a second process would have it.
	// If it is nil, Store serves for both.
	Reopen func() update.Store
	// Add makes a package by other means than the store. Only a store without drafts needs it.
	Add func(path string, content *regraft.Package)
}

// Run runs the suite as subtests, each on a new subject.
func Run(t *testing.T, newSubject func(t *testing.T) Subject) {
	for _, test := range []struct {
		name string
		run  func(*fixture)
		// needsDrafts says that a store without drafts has only to refuse, which another test checks.
		needsDrafts bool
	}{
		{"ListAndRead", listAndRead, false},
		{"Replace", replace, false},
		{"Bytes", keepsBytes, false},
		{"TaskList", keepsTasks, false},
		{"UpgradeRecord", keepsRecord, false},
		{"Batch", batchHasOwnOutcomes, false},
		{"RacingWriters", racingWriters, false},
		{"Cancelled", cancelled, false},
		{"Unsupported", refusesUnsupported, false},
		{"Lifecycle", lifecycle, true},
		{"Workspaces", workspacesAreUnique, true},
		{"Delete", deletes, true},
		{"StaleParent", staleParent, true},
		{"History", keepsHistory, true},
		{"RacingPublishers", racingPublishers, true},
		{"Branches", branches, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := &fixture{T: t, Subject: newSubject(t)}
			f.capabilities = f.Store.Capabilities()
			if test.needsDrafts && !f.capabilities.Drafts {
				refusesUnsupported(f)
				return
			}
			test.run(f)
		})
	}
}
