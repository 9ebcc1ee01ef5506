package wire

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"

	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

func packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

// FuzzAnswers reads any text as each of the three things that a server says.
func FuzzAnswers(f *testing.F) {
	const branch = "refs/heads/main"
	hash := strings.Repeat("a", 40)
	f.Add(packet(hash+" HEAD\x00atomic symref=HEAD:"+branch+"\n") + packet(hash+" refs/tags/v1\n") + packet(hash+" refs/tags/v1^{}\n") + "0000")
	f.Add(packet("ACK "+hash+" common\n") + packet("NAK\n") + "PACK\x00\x00\x00\x02")
	f.Add(packet("shallow "+hash) + packet("unshallow "+hash) + "0000" + packet("NAK\n") + "PACK\x00\x00\x00\x02")
	f.Add(packet("unpack ok\n") + packet("ng "+branch+" hook\x1bdeclined\n") + "0000")
	f.Add(packet("ERR not\nour ref\n"))
	f.Fuzz(func(t *testing.T, answer string) {
		isPrintable := func(text string) {
			if strings.ContainsFunc(text, unicode.IsControl) {
				t.Fatalf("%q would reach a terminal or a file", text)
			}
		}
		if advertised, err := readAdvertisement(strings.NewReader(answer)); err != nil {
			isPrintable(err.Error())
		} else {
			for _, ref := range advertised.Refs {
				isPrintable(ref.Name)
			}
		}
		if pack, err := skipToPack(strings.NewReader(answer)); err == nil {
			if rest, _ := io.ReadAll(pack); !strings.HasSuffix(answer, string(rest)) {
				t.Fatalf("the pack is %q", rest)
			}
		}
		refused, err := readReport(strings.NewReader(answer), []gitdb.Update{{Name: branch}}, new(serverMessages))
		reason, isRefused := refused[branch]
		if isPrintable(reason); err == nil && !isRefused && !strings.Contains(answer, branch) {
			t.Fatal("an update that the server did not mention counts as made")
		}
	})
}
