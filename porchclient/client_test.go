package porchclient_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// suite is a set of tests that hold for the played Porch and for a real one alike.
type suite map[string]func(*testing.T, *porchtest.Porch)

func (s suite) played(t *testing.T) {
	for name, test := range s {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, porchtest.New(t))
		})
	}
}

func (s suite) real(t *testing.T) {
	for name, test := range s {
		t.Run(name, func(t *testing.T) { test(t, porchtest.Real(t)) })
	}
}

// ok is for calls that must succeed. The panic shows the line.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err, want error, texts ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
	for _, text := range texts {
		wantText(t, err.Error(), text)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

var (
	oneRelease  = []porchtest.Files{porchtest.WebV1}
	twoReleases = []porchtest.Files{porchtest.WebV1, porchtest.WebV2}
	prod        = porchtest.Package{Name: "web-prod", Edit: porchtest.Production}
	fromV1      = tasks.Upstream{Revision: tasks.NameRef{Name: "blueprints.web.v1"}}
)

func draftOf(pkg, workspace string) porchclient.Draft {
	return porchclient.Draft{Repository: "deployments", Package: pkg, Workspace: workspace}
}

func names(revisions []*porchclient.Revision) (names []string) {
	for _, rev := range revisions {
		names = append(names, rev.Name)
	}
	return names
}

func withFile(res *porchclient.Resources, path string, file regraft.File) *porchclient.Resources {
	edited := *res
	edited.Content = ok(res.Content.Edit(map[string]regraft.File{path: file}))
	return &edited
}

func TestClient(t *testing.T)          { clientSuite.played(t) }
func TestRealPorchClient(t *testing.T) { clientSuite.real(t) }

var clientSuite = suite{
	"a revision goes through every stage": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease)
		ctx, client := t.Context(), p.Client()
		draft := draftOf("eu/shop", "first")
		draft.Labels = map[string]string{"env": "prod"}
		rev := ok(client.Clone(ctx, draft, fromV1))
		wantEqual(t, "name, upstream and task", []string{rev.Name, rev.Lock.Version, rev.Task.Clone.Upstream.Revision.Name},
			[]string{"deployments.eu.shop.first", "web/v1", "blueprints.web.v1"})

		stored := ok(client.WriteResources(ctx, withFile(ok(client.ReadResources(ctx, rev.Name)), "NOTES.md", regraft.File{Content: "größe\n"})))
		wantEqual(t, "the new file", stored.Content.Map()["NOTES.md"], "größe\n")

		rev = ok(client.Get(ctx, rev.Name))
		for _, step := range []struct {
			move func(context.Context, *porchclient.Revision) (*porchclient.Revision, error)
			want regraft.Lifecycle
		}{
			{client.Propose, regraft.Proposed}, {client.Reject, regraft.Draft}, {client.Propose, regraft.Proposed},
			{client.Approve, regraft.Published}, {client.ProposeDeletion, regraft.DeletionProposed}, {client.Reject, regraft.Published},
		} {
			rev = ok(step.move(ctx, rev))
			wantEqual(t, "lifecycle", ok(client.Get(ctx, rev.Name)).Lifecycle, step.want)
		}
		wantEqual(t, "number", rev.Number, 1)
		wantEqual(t, "label", rev.Labels["env"], "prod")

		wantError(t, client.Delete(ctx, rev), porchclient.ErrLifecycle)
		wantError(t, client.Delete(ctx, ok(client.ProposeDeletion(ctx, rev))), nil)
		wantError(t, failure(client.Get(ctx, rev.Name)), regraft.ErrNotFound)
	},

	"lists filter, and leave out placeholders": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, prod, porchtest.Package{Name: "eu/web-prod"})
		ctx, client := t.Context(), p.Client()
		wantError(t, failure(client.Edit(ctx, draftOf("web-prod", "next"), "deployments.web-prod.initial")), regraft.ErrNotFound)
		draft := draftOf("eu/web-prod", "next")
		draft.Labels = map[string]string{"env": "prod"}
		ok(client.Edit(ctx, draft, "deployments.eu.web-prod.initial"))
		for filter, want := range map[porchclient.Filter][]string{
			{}:                           {"blueprints.web.v1", "blueprints.web.v2", "deployments.eu.web-prod.initial", "deployments.eu.web-prod.next", "deployments.web-prod.initial"},
			{Repository: "blueprints"}:   {"blueprints.web.v1", "blueprints.web.v2"},
			{Package: "eu/web-prod"}:     {"deployments.eu.web-prod.initial", "deployments.eu.web-prod.next"},
			{Package: "web-prod"}:        {"deployments.web-prod.initial"},
			{Lifecycle: regraft.Draft}:   {"deployments.eu.web-prod.next"},
			{Labels: "env in (prod,qa)"}: {"deployments.eu.web-prod.next"},
		} {
			wantEqual(t, "the list", names(ok(client.List(ctx, filter))), want)
		}
	},

	"a repository that is left out of a list is noticed": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease, prod)
		p.Register("empty", true)
		ctx, client := t.Context(), p.Client()
		all := []string{"blueprints.web.v1", "deployments.web-prod.initial"}

		p.InjectNext("GET packagerevisions", porchtest.Without("deployments"))
		wantEqual(t, "after a passing failure", names(ok(client.List(ctx, porchclient.Filter{}))), all)

		p.Inject(func(string) porchtest.Fault { return porchtest.Without("deployments") })
		listed, err := client.List(ctx, porchclient.Filter{})
		wantError(t, err, update.ErrPartial, "repository deployments")
		wantEqual(t, "the rest", names(listed), all[:1])
	},

	"refusals become errors to branch on": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, prod)
		ctx, client := t.Context(), p.Client()
		const published = "deployments.web-prod.initial"
		stale := ok(client.Clone(ctx, draftOf("eu/shop", "first"), fromV1))
		staleFiles := ok(client.ReadResources(ctx, stale.Name))
		files := ok(client.WriteResources(ctx, withFile(staleFiles, "NOTES.md", regraft.File{Content: "x"})))
		upgrade := func(draft porchclient.Draft, to, local, strategy string) error {
			return failure(client.Upgrade(ctx, draft, tasks.Upgrade{
				OldUpstream: fromV1.Revision, NewUpstream: tasks.NameRef{Name: to}, Local: tasks.NameRef{Name: local}, Strategy: strategy,
			}))
		}
		write := func(path string, file regraft.File) error {
			return failure(client.WriteResources(ctx, withFile(files, path, file)))
		}
		blueprint := ok(client.ProposeDeletion(ctx, ok(client.Get(ctx, "blueprints.web.v1"))))

		for name, test := range map[string]struct{ got, want error }{
			"stale revision":         {failure(client.Propose(ctx, stale)), update.ErrStale},
			"stale files":            {failure(client.WriteResources(ctx, staleFiles)), update.ErrStale},
			"stale delete":           {client.Delete(ctx, stale), update.ErrStale},
			"workspace taken":        {failure(client.Edit(ctx, draftOf("web-prod", "initial"), published)), update.ErrExists},
			"nested workspace taken": {failure(client.Clone(ctx, draftOf("eu/shop", "first"), fromV1)), update.ErrExists},
			"package exists":         {failure(client.Clone(ctx, draftOf("web-prod", "again"), fromV1)), update.ErrExists},
			"init over a package":    {failure(client.Init(ctx, draftOf("web-prod", "again"), tasks.Init{})), update.ErrExists},
			"unknown revision":       {failure(client.Get(ctx, "deployments.web-prod.nope")), regraft.ErrNotFound},
			"unknown repository":     {failure(client.List(ctx, porchclient.Filter{Repository: "nope"})), regraft.ErrNotFound},
			"unknown upstream":       {upgrade(draftOf("web-prod", "up"), "blueprints.web.v9", published, ""), regraft.ErrNotFound},
			"upgrade of a draft":     {upgrade(draftOf("eu/shop", "up"), "blueprints.web.v2", stale.Name, ""), porchclient.ErrLifecycle},
			"another's revision":     {upgrade(draftOf("eu/shop", "up"), "blueprints.web.v2", published, ""), porchclient.ErrInvalid},
			"unknown strategy":       {upgrade(draftOf("web-prod", "up"), "blueprints.web.v2", published, "merge"), porchclient.ErrInvalid},
			"malformed name":         {failure(client.Get(ctx, "nope")), porchclient.ErrInvalid},
			"empty name":             {failure(client.Get(ctx, "")), porchclient.ErrInvalid},
			"name with a slash":      {failure(client.Get(ctx, "a/b")), porchclient.ErrInvalid},
			"dot in a workspace":     {failure(client.Edit(ctx, draftOf("web-prod", "v2.0"), published)), porchclient.ErrInvalid},
			"malformed selector":     {failure(client.List(ctx, porchclient.Filter{Labels: "a in"})), porchclient.ErrInvalid},
			"approve a draft":        {failure(client.Approve(ctx, stale)), porchclient.ErrLifecycle},
			"write when published":   {failure(client.WriteResources(ctx, ok(client.ReadResources(ctx, published)))), porchclient.ErrLifecycle},
			"delete an upstream":     {client.Delete(ctx, blueprint), porchclient.ErrInUse},
			"no resource":            {write("values.yaml", regraft.File{Content: "a: 1\n"}), porchclient.ErrRender},
			"no YAML":                {write("broken.yaml", regraft.File{Content: "a: [\n"}), porchclient.ErrRender},
			"binary":                 {write("logo.png", regraft.File{Content: "\x89PNG"}), errors.ErrUnsupported},
			"binary, as served":      {write("logo.png", regraft.File{Content: "\ufffdPNG"}), errors.ErrUnsupported},
			"symlink":                {write("link", regraft.File{Content: "NOTES.md", Mode: regraft.Symlink}), errors.ErrUnsupported},
		} {
			if !errors.Is(test.got, test.want) {
				t.Errorf("%s: got %v, want %v", name, test.got, test.want)
			}
		}
		if err := failure(client.Propose(ctx, stale)); !apierrors.IsInternalError(err) {
			t.Errorf("Porch's own reply is not to be had from %#v", err)
		}
	},

	"a gate holds a revision until it is met or taken off": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease)
		ctx, client := t.Context(), p.Client()
		draft := draftOf("shop", "first")
		draft.ReadinessGates, draft.Annotations = []string{"Reviewed"}, map[string]string{"a": "1", "b": "2"}
		rev := ok(client.Clone(ctx, draft, fromV1))
		wantError(t, failure(client.Propose(ctx, rev)), porchclient.ErrNotReady, "Reviewed")

		rev.Conditions = []regraft.Condition{{Type: "Reviewed", Status: "True"}}
		delete(rev.Annotations, "a")
		rev = ok(client.Update(ctx, rev))
		wantError(t, rev.Ready(), nil)
		wantEqual(t, "annotations", rev.Annotations, map[string]string{"b": "2"})
		wantText(t, p.Files(rev.Name)["Kptfile"], "conditionType: Reviewed", `status: "True"`)

		rev.ReadinessGates, rev.Conditions = nil, nil
		rev = ok(client.Propose(ctx, ok(client.Update(ctx, rev))))
		if kptfile := p.Files(rev.Name)["Kptfile"]; strings.Contains(kptfile, "Reviewed") {
			t.Errorf("the gate is still there:\n%s", kptfile)
		}
		rev.ReadinessGates = []string{"Late"}
		wantError(t, failure(client.Update(ctx, rev)), porchclient.ErrLifecycle)
	},

	"a write whose reply is lost happens once": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease)
		ctx, client := t.Context(), p.Client()
		p.Inject(func(request string) porchtest.Fault {
			if strings.HasPrefix(request, "GET") {
				return nil
			}
			return porchtest.LostReply
		})
		// Porch itself would make this one twice.
		rev := ok(client.Clone(ctx, draftOf("eu/shop", "first"), fromV1))
		ok(client.WriteResources(ctx, withFile(ok(client.ReadResources(ctx, rev.Name)), "NOTES.md", regraft.File{Content: "x"})))
		rev = ok(client.Approve(ctx, ok(client.Propose(ctx, ok(client.Get(ctx, rev.Name))))))
		rev.Labels["env"] = "prod"
		rev = ok(client.Update(ctx, rev))
		wantError(t, client.Delete(ctx, ok(client.ProposeDeletion(ctx, rev))), nil)
		patch := "PATCH packagerevisions/" + rev.Name
		wantEqual(t, "writes", porchtest.Writes(p.Requests()), []string{
			"POST packagerevisions", "PUT packagerevisionresources/" + rev.Name, patch, patch + "/approval", patch, patch, "DELETE packagerevisions/" + rev.Name,
		})
	},

	"a write that was lost on the way is not mistaken for another's": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease)
		ctx, client := t.Context(), p.Client()
		rev := ok(client.Clone(ctx, draftOf("shop", "first"), fromV1))
		files := ok(client.ReadResources(ctx, rev.Name))
		p.InjectNext("PUT", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			p.EditFiles(rev.Name, porchtest.Production)
			porchtest.LostRequest(w, r, next)
		})
		wantError(t, failure(client.WriteResources(ctx, withFile(files, "NOTES.md", regraft.File{Content: "x"}))), update.ErrStale)
		wantText(t, p.Files(rev.Name)["deployment.yaml"], "512Mi")
	},

	"what is safe is tried again, and not for ever": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease)
		ctx, client := t.Context(), p.Client()
		p.InjectNext("POST", porchtest.TooManyRequests, porchtest.LostRequest)
		ok(client.Clone(ctx, draftOf("shop", "first"), fromV1))
		wantEqual(t, "attempts", len(porchtest.Writes(p.Requests())), 3)

		impatient := rest.CopyConfig(p.Config)
		impatient.Timeout = time.Second
		client = ok(porchclient.New(impatient, p.Namespace, porchclient.WithRetries(2, time.Millisecond)))
		p.InjectNext("GET", porchtest.Timeout)
		ok(client.Get(ctx, "blueprints.web.v1"))

		p.Requests()
		p.Inject(func(string) porchtest.Fault { return porchtest.TooManyRequests })
		wantError(t, failure(client.Get(ctx, "blueprints.web.v1")), regraft.ErrUnreachable)
		wantEqual(t, "attempts", len(p.Requests()), 3)
	},

	"a watch tells each change once, also across a lost connection": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(oneRelease, prod)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		client := p.Client()
		connection, hangUp := context.WithCancel(ctx)
		reconnect := make(chan struct{})
		p.InjectNext("WATCH",
			func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(w, r.WithContext(connection))
			},
			func(w http.ResponseWriter, r *http.Request, next http.Handler) { <-reconnect; next.ServeHTTP(w, r) })
		next, stop := iter.Pull2(client.Watch(ctx, porchclient.Filter{Repository: "deployments"}))
		defer stop()
		expect := func(name string, lifecycle regraft.Lifecycle, deleted bool) {
			t.Helper()
			event, err, more := next()
			if !more || err != nil || event.Revision.Name != name || event.Revision.Lifecycle != lifecycle || event.Deleted != deleted {
				t.Fatalf("got %+v (%+v), %v; want %s as %s", event, event.Revision, err, name, lifecycle)
			}
		}
		expect("deployments.web-prod.initial", regraft.Published, false)
		rev := ok(client.Clone(ctx, draftOf("shop", "first"), fromV1))
		expect(rev.Name, regraft.Draft, false)
		rev = ok(client.Propose(ctx, rev))
		expect(rev.Name, regraft.Proposed, false)

		hangUp()
		time.Sleep(100 * time.Millisecond)
		wantError(t, client.Delete(ctx, rev), nil)
		close(reconnect)
		expect(rev.Name, regraft.Proposed, true)
		expect(ok(client.Clone(ctx, draftOf("blog", "first"), fromV1)).Name, regraft.Draft, false)
	},
}

// The Porch that the suite has run against predates v1alpha2.
func TestRepositoryManagedByV1alpha2(t *testing.T) {
	p := porchtest.New(t)
	p.Fleet(oneRelease, prod)
	p.Annotate("deployments", porchapi.V1alpha2Annotation, "true")
	ctx, client := t.Context(), p.Client()
	listed, err := client.List(ctx, porchclient.Filter{})
	wantError(t, err, update.ErrPartial)
	wantEqual(t, "the rest", names(listed), []string{"blueprints.web.v1"})
	for _, err := range []error{err, failure(client.Get(ctx, "deployments.web-prod.initial")), failure(client.Clone(ctx, draftOf("shop", "first"), fromV1))} {
		wantError(t, err, porchclient.ErrV1alpha2, "deployments", "only v1alpha1")
	}
}

func TestUnknownFieldsSurvive(t *testing.T) {
	p := porchtest.New(t)
	p.Fleet(oneRelease)
	ctx, client := t.Context(), p.Client()
	name := ok(client.Clone(ctx, draftOf("shop", "first"), fromV1)).Name
	const novelty = `"novelty":{"big":9007199254740993}`
	sent := map[string]string{}
	p.Inject(func(string) porchtest.Fault {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			body := ok(io.ReadAll(r.Body))
			sent[r.Method], r.Body = string(body), io.NopCloser(bytes.NewReader(body))
			reply := httptest.NewRecorder()
			next.ServeHTTP(reply, r)
			ok(io.WriteString(w, strings.Replace(reply.Body.String(), `"spec":{`, `"spec":{`+novelty+",", 1)))
		}
	})
	ok(client.WriteResources(ctx, ok(client.ReadResources(ctx, name))))
	wantText(t, sent[http.MethodPut], novelty)

	rev := ok(client.Get(ctx, name))
	rev.Labels = map[string]string{"env": "prod"}
	ok(client.Propose(ctx, rev))
	wantEqual(t, "the patch", sent[http.MethodPatch],
		`{"metadata":{"labels":{"env":"prod"},"resourceVersion":"`+rev.Token+`"},"spec":{"lifecycle":"Proposed"}}`)
}

func TestRateIsLimited(t *testing.T) {
	p := porchtest.New(t)
	p.Fleet(oneRelease)
	p.Config.QPS, p.Config.Burst = 0.001, 2
	client := ok(porchclient.New(p.Config, p.Namespace, porchclient.WithRetries(0, 0)))
	var passed []bool
	for range 3 {
		passed = append(passed, failure(client.Get(t.Context(), "blueprints.web.v1")) == nil)
	}
	if !slices.Equal(passed, []bool{true, true, false}) || len(p.Requests()) != 2 {
		t.Errorf("with a burst of two, these requests passed: %v", passed)
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	p := porchtest.New(t)
	p.InjectNext("GET", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusInternalServerError)
		ok(io.WriteString(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":500,"message":"cannot fetch https://me:hunter2@example.com/a.git"}`))
	})
	err := failure(p.Client().Get(t.Context(), "a.b.c"))
	wantEqual(t, "the error", err.Error(), "reading a.b.c: cannot fetch https://example.com/a.git")
}

func TestFromKubeconfig(t *testing.T) {
	p := porchtest.New(t)
	p.Fleet(oneRelease)
	client := ok(porchclient.FromKubeconfig(p.Kubeconfig(), ""))
	wantEqual(t, "the list", names(ok(client.List(t.Context(), porchclient.Filter{}))), []string{"blueprints.web.v1"})
	wantEqual(t, "the namespace", ok(porchclient.FromKubeconfig(p.Kubeconfig(), "other")).Namespace(), "other")
	wantError(t, failure(porchclient.FromKubeconfig(p.Kubeconfig(), "Not/Valid")), porchclient.ErrInvalid)
	wantText(t, failure(porchclient.FromKubeconfig(filepath.Join(t.TempDir(), "absent"), "")).Error(), "absent", "KUBECONFIG")
}
