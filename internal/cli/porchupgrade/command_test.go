package porchupgrade

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/regraft/regraft/internal/testing/porchtest"
)

// asCommand makes the test binary the command, so that a test can kill it.
const asCommand = "PORCHUPGRADE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main())
	}
	goleak.VerifyTestMain(m)
}

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "XDG_CACHE_HOME="+t.TempDir())
	return cmd
}

// take runs one step with the document on standard input, and returns all that it says.
func take(t *testing.T, document string, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := newCommand()
	cmd.SetArgs(append(args, "-f", "-"))
	cmd.SetIn(strings.NewReader(document))
	cmd.SetOut(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func upgradeDocument(name, spec string) string {
	return "apiVersion: config.porch.kpt.dev/v1alpha1\nkind: BulkPackageUpgrade\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
}

const ofWeb = "targetPackages: {parentPackage: blueprints/web}, "

var twoReleases = []porchtest.Files{porchtest.WebV1, porchtest.WebV2}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestSteps(t *testing.T)          { testSteps(t, porchtest.New(t)) }
func TestRealPorchSteps(t *testing.T) { testSteps(t, porchtest.Real(t)) }

func testSteps(t *testing.T, p *porchtest.Porch) {
	p.Fleet(twoReleases, porchtest.Package{Name: "shop"}, porchtest.Package{Name: "edge", Edit: porchtest.Production})
	p.Variant("edge-1", "edge", nil)
	for _, step := range []struct{ args, want string }{
		{"plan", "PackageVariant/edge-1"},
		{"plan", "Porch's own merge would lose these overrides"},
		{"plan --diff shop", "+        image: nginx:1.27"},
		{"apply --json", `"drafted": 1`},
		{"approve --json", `"published": 1`},
		{"undo --json", `"undone": 1`},
	} {
		out, err := take(t, upgradeDocument("web", ofWeb+"targetVersion: v2"), append(strings.Fields(step.args), "--kubeconfig", p.Kubeconfig())...)
		if err != nil {
			t.Fatalf("%s: %v\n%s", step.args, err, out)
		}
		wantText(t, out, step.want)
	}
}
