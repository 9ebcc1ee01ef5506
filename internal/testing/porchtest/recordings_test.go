package porchtest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/tasks"
)

func TestServerAgreesWithRecordings(t *testing.T) { replay(t, New(t)) }

// This shows that the replay itself is fair, and whether a newer Porch still agrees.
func TestRealPorchAgreesWithRecordings(t *testing.T) { replay(t, Real(t)) }

type exchange struct {
	Request struct {
		Method, Path string
		Body         json.RawMessage
	}
	Response struct {
		Status int
		Body   json.RawMessage
		Events []porchapi.Event
	}
}

// Where a reply goes on to quote kpt, a Go type or the order of a map, only its beginning is compared.
var comparedUpTo = map[string]string{
	"076": "resource name invalid:", "082": "is invalid: spec: Invalid value:", "090": `to revision "blueprints.web.v2":`,
	"093": "referenced as upstream by:", "110": "fn.render: pkg /:",
}

type replayer struct {
	*testing.T
	*Porch
	// commits maps each recorded commit to the one that stands for it in this run.
	commits map[string]string
	watch   *bufio.Scanner
}

func replay(t *testing.T, p *Porch) {
	files, err := filepath.Glob("testdata/exchanges/*.json")
	if err != nil || len(files) != 111 {
		t.Fatalf("found %d recordings: %v", len(files), err)
	}
	r := &replayer{T: t, Porch: p, commits: map[string]string{}}
	for _, file := range files {
		number := filepath.Base(file)[:3]
		r.doUnrecordedStepsBefore(number)
		recorded := r.load(file)
		if recorded.Response.Events != nil {
			r.compareEvents(file, recorded)
			continue
		}
		var body any
		if recorded.Request.Body != nil {
			body = r.liveBody(recorded)
		}
		status, reply := p.Do(recorded.Request.Method, recorded.Request.Path, body)
		if status != recorded.Response.Status {
			t.Fatalf("%s: got %d, want %d: %s", file, status, recorded.Response.Status, reply)
		}
		r.compare(file, recorded.Response.Body, reply)
		if recorded.Request.Method == http.MethodPost && strings.HasSuffix(recorded.Request.Path, "/repositories") {
			p.AwaitReady(decodeAs[porchapi.Repository](r, reply).Name)
		}
	}
}

var (
	recordedURL = regexp.MustCompile(`http://127\.0\.0\.1:3000/(\w+)\.git`)
	commit      = regexp.MustCompile(`\b[0-9a-f]{40}\b`)
)

func (r *replayer) load(file string) exchange {
	data, err := os.ReadFile(file)
	must(r, err)
	text := recordedURL.ReplaceAllStringFunc(string(data), func(url string) string {
		return r.Git(strings.TrimSuffix(path.Base(url), ".git")).URL
	})
	for _, namespace := range []string{"demo", "edge"} {
		text = strings.ReplaceAll(text, "/namespaces/"+namespace+"/", "/namespaces/"+r.Namespace+"/")
		text = strings.ReplaceAll(text, `"namespace": "`+namespace+`"`, `"namespace": "`+r.Namespace+`"`)
	}
	return decodeAs[exchange](r, []byte(text))
}

func decodeAs[T any](r *replayer, data []byte) (value T) {
	r.T.Helper()
	must(r, json.Unmarshal(data, &value))
	return value
}

// liveBody puts this run's commits in a request. A version that no recorded reply gave came from an unrecorded GET.
func (r *replayer) liveBody(recorded exchange) json.RawMessage {
	sent := decodeAs[porchapi.Revision](r, recorded.Request.Body)
	if version := sent.ResourceVersion; version != "" && r.commits[version] == "" {
		var now porchapi.Revision
		r.Must(http.MethodGet, r.Path("packagerevisions/"+sent.Name), nil, &now)
		r.commits[version] = now.ResourceVersion
		if sent.Status.Upstream != nil {
			r.commits[sent.Status.Upstream.Git.Commit] = now.Status.Upstream.Git.Commit
		}
	}
	body := commit.ReplaceAllStringFunc(string(recorded.Request.Body), func(id string) string { return cmp.Or(r.commits[id], id) })
	return json.RawMessage(regexp.MustCompile(`"uid": "[^"]*",`).ReplaceAllString(body, ""))
}

func (r *replayer) compare(file string, recorded, got []byte) {
	r.T.Helper()
	switch kind := decodeAs[metav1.TypeMeta](r, recorded).Kind; kind {
	case "Status":
		want, have := decodeAs[metav1.Status](r, recorded), decodeAs[metav1.Status](r, got)
		if end, ok := comparedUpTo[filepath.Base(file)[:3]]; ok {
			for _, status := range []*metav1.Status{&want, &have} {
				status.Message, _, _ = strings.Cut(status.Message, end)
				status.Details = nil
			}
		}
		r.same(file, want, have)
	case "PackageRevision":
		r.same(file, decodeAs[porchapi.Revision](r, recorded), decodeAs[porchapi.Revision](r, got))
	case "PackageRevisionList":
		want, have := decodeAs[porchapi.List[porchapi.Revision]](r, recorded), decodeAs[porchapi.List[porchapi.Revision]](r, got)
		want.Items, have.Items = comparableRevisions(want.Items), comparableRevisions(have.Items)
		r.same(file, want, have)
	case "PackageRevisionResources":
		want, have := decodeAs[porchapi.Resources](r, recorded), decodeAs[porchapi.Resources](r, got)
		r.same(file, comparableFiles(file, want), comparableFiles(file, have))
	case "Repository":
		r.same(file, decodeAs[porchapi.Repository](r, recorded).Spec, decodeAs[porchapi.Repository](r, got).Spec)
	case "RepositoryList":
		want, have := decodeAs[porchapi.List[porchapi.Repository]](r, recorded), decodeAs[porchapi.List[porchapi.Repository]](r, got)
		r.same(file, want.Items, have.Items,
			cmpopts.IgnoreFields(regraft.Condition{}, "Message"), cmpopts.IgnoreFields(metav1.ObjectMeta{}, "ResourceVersion", "Generation"))
	case "APIResourceList":
		r.same(file, decodeAs[metav1.APIResourceList](r, recorded), decodeAs[metav1.APIResourceList](r, got))
	default:
		r.T.Fatalf("%s: no comparison for the kind %q", file, kind)
	}
}

// comparableRevisions leaves of a placeholder what does not depend on when Porch last synced. The played
// server derives placeholders from tags, so it lacks those of packages that were written by hand.
func comparableRevisions(revisions []porchapi.Revision) []porchapi.Revision {
	revisions = slices.DeleteFunc(revisions, func(rev porchapi.Revision) bool { return rev.Spec.Number < 0 && rev.Spec.Repository == "handwritten" })
	for i, rev := range revisions {
		if rev.Spec.Number < 0 {
			revisions[i].ResourceVersion, revisions[i].Spec.Tasks, rev.Status.Self.Git.Commit = "", nil, ""
		}
	}
	slices.SortFunc(revisions, func(a, b porchapi.Revision) int { return cmp.Compare(a.Name, b.Name) })
	return revisions
}

// comparableFiles leaves out what is kpt's taste alone: its README, one pair of quotes, and the layout of JSON.
func comparableFiles(file string, object porchapi.Resources) porchapi.Resources {
	files := object.Spec.Files
	files[regraft.KptfileName] = strings.ReplaceAll(files[regraft.KptfileName], "'", "")
	if strings.HasPrefix(filepath.Base(file), "007") {
		files["README.md"], _, _ = strings.Cut(files["README.md"], "\n")
	}
	if json, ok := files["k.json"]; ok {
		files["k.json"] = strings.Join(strings.Fields(json), "")
	}
	return object
}

// same compares two replies. Commits must correspond one to one, over all recordings.
func (r *replayer) same(file string, want, got any, opts ...gocmp.Option) {
	r.T.Helper()
	corresponding := gocmp.Comparer(func(a, b string) bool { return commit.ReplaceAllString(a, "") == commit.ReplaceAllString(b, "") })
	opts = append(opts, gocmp.Comparer(sameTask), cmpopts.EquateEmpty(),
		cmpopts.IgnoreFields(metav1.ObjectMeta{}, "UID", "CreationTimestamp", "ManagedFields"))
	diff := gocmp.Diff(want, got, append(opts, gocmp.FilterValues(func(a, b string) bool { return commit.MatchString(a) && commit.MatchString(b) }, corresponding))...)
	if diff != "" {
		r.T.Errorf("%s (-recorded +got):\n%s", file, diff)
		return
	}
	recorded, live := commitsIn(r, want), commitsIn(r, got)
	for i, id := range recorded {
		if r.commits[id] == "" && !slices.Contains(slices.Collect(maps.Values(r.commits)), live[i]) {
			r.commits[id] = live[i]
		}
		if r.commits[id] != live[i] {
			r.T.Errorf("%s: the recorded commit %s has stood for %q, and now stands for %s", file, id, r.commits[id], live[i])
		}
	}
}

func sameTask(a, b tasks.Task) bool {
	return a.Type == b.Type && gocmp.Equal([]any{a.Init, a.Clone, a.Edit, a.Upgrade}, []any{b.Init, b.Clone, b.Edit, b.Upgrade})
}

func commitsIn(r *replayer, value any) []string {
	data, err := json.Marshal(value)
	must(r, err)
	return commit.FindAllString(string(data), -1)
}

func (r *replayer) startWatch(file string) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, r.Config.Host+r.load(file).Request.Path, nil)
	must(r, err)
	reply, err := (&http.Client{Timeout: time.Minute}).Do(request) //nolint:bodyclose // Closed when the test ends.
	must(r, err)
	r.T.Cleanup(func() { reply.Body.Close() })
	r.watch = bufio.NewScanner(reply.Body)
}

func (r *replayer) compareEvents(file string, recorded exchange) {
	if r.watch == nil {
		r.startWatch(file)
	}
	for i, want := range recorded.Response.Events {
		if !r.watch.Scan() {
			r.T.Fatalf("%s: the stream ended before event %d: %v", file, i, r.watch.Err())
		}
		got := decodeAs[porchapi.Event](r, r.watch.Bytes())
		for _, event := range []*porchapi.Event{&want, &got} {
			event.Object = comparableRevisions([]porchapi.Revision{event.Object})[0]
		}
		r.same(fmt.Sprintf("%s, event %d", file, i), want, got)
	}
	r.watch = nil
}

func (r *replayer) doUnrecordedStepsBefore(number string) {
	edge := func(pkg string) string {
		return r.Create(porchclient.Draft{Repository: "down", Package: pkg, Workspace: "a"}, Clone("up.web.v1"))
	}
	switch number {
	case "063":
		r.startWatch("testdata/exchanges/067-watch-during-previous-four.json")
	case "095":
		export, err := os.Open("testdata/handwritten.fast-export")
		must(r, err)
		defer export.Close()
		gittest.Run(r.T, r.Git("handwritten").Dir, export, "fast-import", "--force", "--quiet")
	case "099":
		r.Publish("handwritten.copy.a")
	case "101":
		r.Register("up", false)
		r.Register("down", true)
		name := r.Create(porchclient.Draft{Repository: "up", Package: "web", Workspace: "v1"}, tasks.Task{Type: tasks.TypeInit, Init: &tasks.Init{}})
		r.EditFiles(name, func(Files) Files { return WebV1.With(regraft.KptfileName, "A small web server", "x") })
		r.Publish(name)
	case "103":
		edge("cond")
	case "105":
		name := edge("gate")
		r.Must(http.MethodPatch, r.Path("packagerevisions/"+name), json.RawMessage(`{"spec":{"readinessGates":[{"conditionType":"Never"}]}}`), nil)
		r.Publish(name)
	case "106":
		r.EditFiles(edge("heal"), Production)
	case "108":
		edge("values")
		edge("markers")
		edge("fn")
	}
}
