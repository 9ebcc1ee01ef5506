package gitrepo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// blueprints makes a repository with the tags web/v1 and web/v2.
func blueprints() (path string, remove func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	repo := gittest.Init(filepath.Join(dir, "blueprints.git"), func(err error) { log.Panic(err) })
	for _, version := range []string{"v1", "v2"} {
		repo.Release("web", version, map[string]string{
			"Kptfile":   "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: web\n",
			"README.md": "This is " + version + ".",
		})
	}
	return repo.Dir, func() { _ = os.RemoveAll(dir) }
}

func ExampleSource() {
	ctx := context.Background()
	repo, remove := blueprints()
	defer remove()

	source := gitrepo.NewSource()
	lock, err := source.Resolve(ctx, regraft.Ref{Repo: repo, Directory: "/web", Version: "v1"})
	if err != nil {
		log.Panic(err)
	}
	pkg, err := source.Fetch(ctx, lock)
	if err != nil {
		log.Panic(err)
	}

	versions, err := source.Versions(ctx, lock.Ref)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(lock.Version, "of", versions)
	fmt.Println(pkg.Map()["README.md"])
	// Output:
	// web/v1 of [v1 v2]
	// This is v1.
}

// A service lets its users name repositories on the company's server, and nothing else.
func ExampleWithAccess() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, _, signedIn := r.BasicAuth(); signedIn {
			fmt.Println("signed in as", user)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	cache, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(cache)
	company, token := server.URL+"/", "expired"

	access := func(_ context.Context, repo string) (gitrepo.Access, error) {
		if !strings.HasPrefix(repo, company) {
			return gitrepo.Access{}, errors.New("not on our server")
		}
		return gitrepo.Access{Credentials: func(_ context.Context, url string) (gitrepo.Credentials, error) {
			if !strings.HasPrefix(url, company) { // after a redirect
				return gitrepo.Credentials{}, nil
			}
			return gitrepo.Credentials{Username: "robot", Password: token}, nil
		}}, nil
	}
	source := gitrepo.NewSource(gitrepo.WithAccess(access), gitrepo.WithCacheDir(cache))

	_, err = source.Versions(context.Background(), regraft.Ref{Repo: "../private"})
	fmt.Println(err)
	_, err = source.Versions(context.Background(), regraft.Ref{Repo: company + "blueprints.git"})
	fmt.Println("refused:", errors.Is(err, regraft.ErrUnauthorized))
	// Output:
	// git repository ../private: not on our server
	// signed in as robot
	// refused: true
}

// A draft is made from the latest revision, and published if that is still the latest.
func ExampleStore() {
	ctx := context.Background()
	repo, remove := blueprints()
	defer remove()

	store := gitrepo.NewStore(repo, gitrepo.WithAuthor("Platform team", "platform@example.com"))
	entries, err := store.List(ctx)
	if err != nil {
		log.Panic(err)
	}
	latest, err := store.Read(ctx, entries[len(entries)-1].RevisionInfo)
	if err != nil {
		log.Panic(err)
	}

	write := func(op update.Operation) regraft.RevisionInfo {
		results, err := store.Write(ctx, []update.Operation{op})
		if err != nil {
			log.Panic(err)
		}
		if results[0].Err != nil {
			log.Panic(results[0].Err)
		}
		fmt.Println(results[0].Lifecycle, results[0].Self.Version)
		return results[0].RevisionInfo
	}
	draft := write(update.Operation{
		Action:   update.Create,
		Revision: regraft.RevisionInfo{Package: "web", Workspace: "next"},
		Parent:   latest.RevisionInfo,
		Content:  latest.Content,
	})
	write(update.Operation{Action: update.Move, Revision: draft, Lifecycle: regraft.Published, Parent: latest.RevisionInfo})
	// Output:
	// Draft drafts/web/next
	// Published web/v3
}
