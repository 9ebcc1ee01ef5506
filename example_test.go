package regraft_test

import (
	"fmt"
	"log"

	"github.com/regraft/regraft"
)

func ExampleParseRef() {
	ref, err := regraft.ParseRef("https://example.com/blueprints.git/basens@v5")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ref.Repo, ref.Dir(), ref.Version)
	// Output: https://example.com/blueprints.git basens v5
}

func ExamplePackage_Edit() {
	pkg, err := regraft.FromMap(map[string]string{"old.yaml": "a: 1\n", "README.md": "# Team\n"})
	if err != nil {
		log.Fatal(err)
	}
	edited, err := pkg.Edit(map[string]regraft.File{"new.yaml": {Content: "b: 2\n"}}, "old.yaml")
	if err != nil {
		log.Fatal(err)
	}
	for path := range edited.All() {
		fmt.Println(path)
	}
	// Output:
	// README.md
	// new.yaml
}
