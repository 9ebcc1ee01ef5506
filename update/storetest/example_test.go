package storetest_test

import (
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/storetest"
)

// The suite needs a *testing.T, so this is the body of a test. The tests of each store run it.
func ExampleRun() {
	_ = func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) storetest.Subject {
			return storetest.Subject{Store: gitrepo.NewStore(gittest.New(t).Dir)}
		})
	}
}
