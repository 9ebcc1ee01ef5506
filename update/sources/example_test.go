package sources_test

import (
	"context"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/gitrepo/gitconfig"
	"github.com/regraft/regraft/update/ocirepo"
	"github.com/regraft/regraft/update/sources"
)

// This engine reaches upstreams as the command pkgupdate does.
func ExampleMux() {
	var user gitconfig.Setup
	source := &sources.Mux{
		Git: gitrepo.NewSource(gitrepo.WithAccess(user.Access)),
		OCI: ocirepo.NewSource(),
	}
	defer source.Close()
	engine := update.New(source)

	_, err := engine.Clone(context.Background(), regraft.Ref{Repo: "oci://web"}, "web")
	fmt.Println(err)
	// Output: oci://web@latest: not an OCI repository; write oci://HOST/NAME@TAG, with the name in lower case and "@" before the tag
}
