package storetest_test

import (
	"testing"

	"github.com/go-git/go-git/v5"

	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/storetest"
)

// The suite needs a *testing.T, so this is the body of a test. The tests of each store run it.
func ExampleRun() {
	_ = func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) storetest.Subject {
			dir := t.TempDir()
			if _, err := git.PlainInit(dir, true); err != nil {
				t.Fatal(err)
			}
			return storetest.Subject{Store: gitrepo.NewStore(dir)}
		})
	}
}
