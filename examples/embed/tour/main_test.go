package main

import (
	"errors"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/storetest"
)

func Example() {
	main()
	// Output:
	// settings.yaml:11: ConfigMap settings: data.memory: kept 512Mi, upstream has 256Mi
	// apiVersion: v1
	// kind: ConfigMap
	// metadata: # kpt-merge: /settings
	//   name: settings
	//   annotations:
	//     internal.kpt.dev/upstream-identifier: '|ConfigMap|default|settings'
	//   labels:
	//     owner: 'platform'
	// data:
	//   image: web:2
	//   memory: 256Mi
	// updated to v2 [banner.txt: upstream's change was left out]
	// Welcome to release 1.
	// sites/berlin Published
	// sites/lima Published
	// now on v2
}

func TestMemoryStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Subject {
		store := newMemoryStore()
		return storetest.Subject{Store: store, Add: func(name string, content *regraft.Package) {
			if err := store.Add(name, content); err != nil {
				t.Fatal(err)
			}
		}}
	})
}

func TestDirSourceReportsWhatIsMissing(t *testing.T) {
	source := dirSource{releases}
	for _, version := range []string{"", "v9"} {
		ref := webV1
		ref.Version = version
		if _, err := source.Resolve(t.Context(), ref); !errors.Is(err, regraft.ErrNotFound) {
			t.Errorf("resolving %s: got %v, want ErrNotFound", ref, err)
		}
	}
	if _, err := source.Fetch(t.Context(), regraft.Lock{Ref: webV1, Commit: "other content"}); !errors.Is(err, regraft.ErrNotFound) {
		t.Errorf("fetching a release that has changed: got %v, want ErrNotFound", err)
	}
}
