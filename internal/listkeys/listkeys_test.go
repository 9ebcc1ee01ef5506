package listkeys_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// definition has many fields without a keyed list, and then the given properties.
func definition(tb testing.TB, plainFields int, properties string) *yamldoc.Node {
	tb.Helper()
	var text strings.Builder
	text.WriteString("spec:\n group: example.com\n names: {kind: Grid}\n versions:\n - name: v1\n   schema:\n    openAPIV3Schema:\n     properties:\n")
	for i := range plainFields {
		fmt.Fprintf(&text, "      f%d:\n       properties:\n        a:\n         type: string\n        b:\n         type: string\n", i)
	}
	file, err := yamldoc.Parse("crd.yaml", text.String()+properties)
	if err != nil {
		tb.Fatal(err)
	}
	return file.Docs[0].Root
}

const keyedList = "      ports: &keyed\n       x-kubernetes-list-map-keys: [port]\n"

func TestFromCRDFindsEveryKeyedList(t *testing.T) {
	root := definition(t, 200, keyedList+"      aliased:\n       properties:\n        ports: *keyed\n      merged:\n       <<: *keyed\n")
	_, schema := listkeys.FromCRD(root, "v1")
	for _, path := range [][]string{{"ports"}, {"aliased", "ports"}, {"merged"}} {
		if got := schema.At(path); !slices.Equal(got, []listkeys.Key{{Field: "port"}}) {
			t.Errorf("%v has the keys %v", path, got)
		}
	}
}

func BenchmarkFromLargeCRD(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		root := definition(b, 5000, strings.Replace(keyedList, " &keyed", "", 1))
		b.StartTimer()
		listkeys.FromCRD(root, "v1")
	}
}
