package upgraderecord_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/upgraderecord"
	"github.com/regraft/regraft/update"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestARecordHasTheDigestOfWhatIsReadBack(t *testing.T) {
	const start = "apiVersion: kpt.dev/v1\nkind: Kptfile\n"
	for _, metadata := range []string{
		"metadata:\n  name: a\n",
		"metadata: # kpt-merge: /a\n    name: a\n    annotations:\n        b: c # why\n",
		"metadata:\n  name: &name a\n  annotations:\n    note: |\n      text\n",
		"metadata:\n  annotations:\n    b: c\n    # last\n  name: a\n\n",
		"metadata:\n  name: a\n  annotations: {}\n",
		"metadata:\n  name: a\n  annotations:\n",
		"metadata:\n  name: a\n  annotations: {b: c}\n",
		"metadata: {name: a}\n",
	} {
		for _, text := range []string{start + metadata, start + metadata + "info:\n  description: d\n", "\ufeff" + start + metadata + "info: {}"} {
			for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
				content := must(regraft.FromMap(map[string]string{regraft.KptfileName: text}))
				stored := must(upgraderecord.Add(content, &update.UpgradeRecord{Version: 1, Name: "up", Digest: content.Digest()}))
				record := must(upgraderecord.Parse("a", must(stored.Kptfile()).Annotations[upgraderecord.Annotation]))
				read := must(upgraderecord.Remove(stored))
				if record == nil || record.Digest != read.Digest() || strings.Contains(text, "info") != strings.Contains(read.Map()["Kptfile"], "info") {
					t.Errorf("%q is stored as %q, and read as %q", text, stored.Map(), read.Map())
				}
			}
		}
	}
}
