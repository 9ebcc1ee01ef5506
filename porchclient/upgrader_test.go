package porchclient_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestUpgrader(t *testing.T)          { upgraderSuite.played(t) }
func TestRealPorchUpgrader(t *testing.T) { upgraderSuite.real(t) }

func newUpgrader(p *porchtest.Porch) *porchclient.Upgrader {
	return &porchclient.Upgrader{Client: p.Client(), Renderer: render.New()}
}

func upgradeToV2() *v1alpha1.BulkPackageUpgrade {
	upgrade := new(v1alpha1.BulkPackageUpgrade)
	upgrade.Name, upgrade.Spec.TargetPackages.ParentPackage, upgrade.Spec.TargetVersion = "web", "blueprints/web", "v2"
	return upgrade
}

// wantOnly checks a report of one package, and returns that.
func wantOnly(t *testing.T, report *bulk.Report, status bulk.Outcome, reason string) bulk.PackageReport {
	t.Helper()
	if len(report.Packages) != 1 || report.Packages[0].Status != status || !strings.Contains(report.Packages[0].Reason, reason) {
		t.Fatalf("%s: got %+v, want one package that is %s: %s", report.Step, report.Packages, status, reason)
	}
	return report.Packages[0]
}

func withGuardrails(u *porchclient.Upgrader, settings string) *porchclient.Upgrader {
	u.Guardrails = guardrail.New(u.Renderer, ok(guardrail.Parse("guardrails.yaml", "apiVersion: regraft/v1\nkind: Guardrails\n"+settings)))
	return u
}

func upgradeTask(local string) tasks.Task {
	return tasks.Task{Type: tasks.TypeUpgrade, Upgrade: &tasks.Upgrade{
		OldUpstream: tasks.NameRef{Name: "blueprints.web.v1"}, NewUpstream: tasks.NameRef{Name: "blueprints.web.v2"},
		Local: tasks.NameRef{Name: local}, Strategy: porchapi.ResourceMerge,
	}}
}

// withPrefix returns two releases with a function that prefixes the names of ports each time it runs.
func withPrefix() (releases []porchtest.Files) {
	const script = `apiVersion: fn.kpt.dev/v1alpha1
kind: StarlarkRun
metadata:
  name: prefix
  annotations:
    config.kubernetes.io/local-config: "true"
source: |
  def prefix(items):
    for item in items:
      if item["kind"] == "Service":
        item["spec"]["ports"][0]["name"] = "x-" + item["spec"]["ports"][0]["name"]
  prefix(ctx.resource_list["items"])
`
	const step = "  - image: ghcr.io/kptdev/krm-functions-catalog/starlark:v0.4.3\n    configPath: prefix.yaml\n"
	for _, files := range twoReleases {
		releases = append(releases, files.With(regraft.KptfileName, "", step).With("prefix.yaml", "", script))
	}
	return releases
}

var upgraderSuite = suite{
	// Recordings 040 to 047, in which Porch's own merge loses the 512Mi.
	"an override stays and its conflict is told": func(t *testing.T, p *porchtest.Porch) {
		p.WriteBlueprint("blueprints", twoReleases...)
		p.Register("blueprints", false)
		p.Register("deployments", true)
		initial := p.Create(draftOf("web-prod", "initial"), porchtest.Clone("blueprints.web.v1"))
		p.EditFiles(initial, porchtest.Production)
		p.Publish(initial)
		ctx, u, upgrade := t.Context(), newUpgrader(p), upgradeToV2()

		p.Requests()
		plan := ok(u.Plan(ctx, upgrade))
		wantEqual(t, "writes of a plan", porchtest.Writes(p.Requests()), []string{})
		conflict := plan.Conflicts[0]
		wantEqual(t, "conflict", []string{conflict.Base.Text, conflict.Upstream.Text, conflict.Local.Text}, []string{"128Mi", "256Mi", "512Mi"})

		name := wantOnly(t, ok(u.Apply(ctx, upgrade)), bulk.Conflicted, conflict.ID).Revision
		draft := ok(u.Client.Get(ctx, name))
		wantEqual(t, "lineage", draft.Task.Upgrade, upgradeTask(initial).Upgrade)
		wantError(t, draft.Ready(), porchclient.ErrNotReady, conflict.ID)
		wantOnly(t, ok(u.Approve(ctx, upgrade)), bulk.Conflicted, conflict.ID)

		upgrade.Spec.Decisions = []bulk.Decision{{ID: conflict.ID, Keep: regraft.Local}}
		wantOnly(t, ok(u.Apply(ctx, upgrade)), bulk.Drafted, "")
		wantError(t, ok(u.Client.Get(ctx, name)).Ready(), nil)
		wantOnly(t, ok(u.Approve(ctx, upgrade)), bulk.Published, "")
		wantText(t, p.Files(name)["deployment.yaml"], "memory: 512Mi", "nginx:1.27", "replicas: 5 # sized for production", "REGION")
		wantText(t, p.Files(name)["config.yaml"], "namespace: web-prod")

		p.Requests()
		wantOnly(t, ok(u.Apply(ctx, upgrade)), bulk.Published, "")
		wantEqual(t, "writes of a second apply", porchtest.Writes(p.Requests()), []string{})

		undone := wantOnly(t, ok(u.Undo(ctx, upgrade)), bulk.Undone, "").Revision
		wantEqual(t, "after the undo", p.Files(undone)["deployment.yaml"], p.Files(initial)["deployment.yaml"])
	},

	"Porch's own strategy is there by name": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, prod)
		upgrade := upgradeToV2()
		upgrade.Spec.PorchStrategy, upgrade.Spec.Approval = porchapi.ResourceMerge, bulk.Automatic
		name := wantOnly(t, ok(newUpgrader(p).Apply(t.Context(), upgrade)), bulk.Published, "").Revision
		wantText(t, p.Files(name)["deployment.yaml"], "memory: 256Mi", "replicas: 5")
	},

	"a crash at any write never publishes Porch's merge": func(t *testing.T, p *porchtest.Porch) {
		const writes = 5
		packages := porchtest.Numbered(writes)
		for i := range packages {
			packages[i].Edit = porchtest.Production
		}
		p.Fleet(twoReleases, packages...)
		for i, pkg := range packages {
			upgrade := upgradeToV2()
			upgrade.Spec.TargetPackages = bulk.Targets{List: []string{pkg.Name}}
			upgrade.Spec.OnConflict, upgrade.Spec.Approval = "local", bulk.Automatic
			ctx, crash := context.WithCancel(t.Context())
			seen := 0
			p.Inject(func(request string) porchtest.Fault {
				if seen += len(porchtest.Writes([]string{request})); seen <= i {
					return nil
				}
				if ctx.Err() != nil {
					return porchtest.LostRequest
				}
				return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					defer crash()
					porchtest.LostReply(w, r, next)
				}
			})
			wantError(t, failure(newUpgrader(p).Apply(ctx, upgrade)), context.Canceled)
			crash()
			p.Inject(nil)

			ok(newUpgrader(p).Approve(t.Context(), upgrade))
			for _, rev := range ok(p.Client().List(t.Context(), porchclient.Filter{Package: pkg.Name})) {
				if rev.Ready() == nil || rev.Lifecycle != regraft.Draft {
					wantText(t, p.Files(rev.Name)["deployment.yaml"], "512Mi")
				}
			}
			name := wantOnly(t, ok(newUpgrader(p).Apply(t.Context(), upgrade)), bulk.Published, "").Revision
			wantText(t, p.Files(name)["deployment.yaml"], "512Mi", "nginx:1.27")
			wantEqual(t, "revisions", len(p.Revisions(pkg.Name)), 2)
		}
	},

	"lost replies and refusals on the way change nothing twice": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, porchtest.Numbered(3)...)
		faults, count := []porchtest.Fault{porchtest.LostReply, nil, porchtest.TooManyRequests, nil, porchtest.LostRequest, nil, nil}, 0
		p.Inject(func(string) porchtest.Fault {
			count++
			return faults[count%len(faults)]
		})
		upgrade := upgradeToV2()
		upgrade.Spec.Approval = bulk.Automatic
		wantEqual(t, "counts", ok(newUpgrader(p).Apply(t.Context(), upgrade)).Counts, bulk.Counts{Total: 3, Published: 3})
		wantEqual(t, "revisions", len(p.Revisions("")), 6)
	},

	"someone's draft is reused by PUT alone": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, porchtest.Package{Name: "shop"})
		theirs := p.Create(draftOf("shop", "mine"), porchtest.Edit("deployments.shop.initial"))
		p.EditFiles(theirs, func(f porchtest.Files) porchtest.Files {
			return f.With("deployment.yaml", "replicas: 1", "replicas: 2")
		})
		p.Requests()
		wantEqual(t, "revision", wantOnly(t, ok(newUpgrader(p).Apply(t.Context(), upgradeToV2())), bulk.Drafted, "").Revision, theirs)
		put := "PUT packagerevisionresources/" + theirs
		wantEqual(t, "writes", porchtest.Writes(p.Requests()), []string{put, put})
		wantText(t, p.Files(theirs)["deployment.yaml"], "replicas: 2", "nginx:1.27")
		wantOnly(t, ok(newUpgrader(p).Approve(t.Context(), upgradeToV2())), bulk.Held, "unpublished edits")
		wantOnly(t, ok(newUpgrader(p).Undo(t.Context(), upgradeToV2())), bulk.Undone, "")
		wantText(t, p.Files(theirs)["deployment.yaml"], "replicas: 2", "nginx:1.25")
	},

	"an edit that Porch's render undoes holds the draft": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, porchtest.Package{Name: "shop", Edit: func(f porchtest.Files) porchtest.Files {
			return f.With("service.yaml", "namespace: shop", "namespace: edge")
		}})
		upgrade := upgradeToV2()
		upgrade.Spec.OnConflict, upgrade.Spec.Approval = "local", bulk.Automatic
		for range 2 {
			wantOnly(t, ok(newUpgrader(p).Apply(t.Context(), upgrade)), bulk.Held, "undid a local edit")
		}
	},

	"a function that is not idempotent runs once in every write": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(withPrefix(), prod, porchtest.Package{Name: "shop", Edit: porchtest.Production})
		ctx, u, upgrade := t.Context(), newUpgrader(p), upgradeToV2()
		for name, side := range map[string]regraft.Side{"web-prod": regraft.Upstream, "shop": regraft.Local} {
			upgrade.Spec.TargetPackages, upgrade.Spec.Decisions = bulk.Targets{List: []string{name}}, nil
			conflicted := ok(u.Apply(ctx, upgrade))
			draft := wantOnly(t, conflicted, bulk.Conflicted, "").Revision
			wantText(t, p.Files(draft)["service.yaml"], "name: x-http\n")
			upgrade.Spec.Decisions = []bulk.Decision{{ID: conflicted.Conflicts[0].ID, Keep: side}}
			wantOnly(t, ok(u.Apply(ctx, upgrade)), bulk.Drafted, "")
			wantText(t, p.Files(draft)["service.yaml"], "name: x-http\n")

			wantOnly(t, ok(u.Approve(ctx, upgrade)), bulk.Held, "rendered it again")
			wantOnly(t, ok(u.Approve(ctx, upgrade)), bulk.Held, "service.yaml")
			upgrade.Spec.PublishEditsOf = []string{name}
			wantOnly(t, ok(u.Approve(ctx, upgrade)), bulk.Published, "")
		}
	},

	"an undo sends the unrendered package": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet([]porchtest.Files{withPrefix()[0], porchtest.WebV2}, porchtest.Package{Name: "shop"})
		ctx, u, upgrade := t.Context(), newUpgrader(p), upgradeToV2()
		upgrade.Spec.Approval, upgrade.Spec.OnConflict = bulk.Automatic, "upstream"
		wantOnly(t, ok(u.Apply(ctx, upgrade)), bulk.Published, "")
		// The draft is right, since only what proposing it does is held against it.
		wantOnly(t, ok(u.Undo(ctx, upgrade)), bulk.Held, "rendered it again")
	},

	"a value that cannot be unrendered holds the draft": func(t *testing.T, p *porchtest.Porch) {
		own := strings.Replace(porchtest.WebV1["service.yaml"], "name: web\n", "name: ours\n", 1)
		own = strings.NewReplacer("example", "shop", "name: http", "name: x-metrics").Replace(own)
		p.Fleet(withPrefix(), porchtest.Package{Name: "shop", Edit: func(f porchtest.Files) porchtest.Files { return f.With("ours.yaml", "", own) }})
		upgrade := upgradeToV2()
		upgrade.Spec.OnConflict, upgrade.Spec.Approval = "local", bulk.Automatic
		for range 2 {
			wantOnly(t, ok(newUpgrader(p).Apply(t.Context(), upgrade)), bulk.Held, "ours.yaml")
		}
	},

	"a mandated change is sent, and the draft held if Porch undoes it": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, porchtest.Package{Name: "labelled"}, porchtest.Package{Name: "moved"})
		upgrade := upgradeToV2()
		upgrade.Spec.Approval, upgrade.Spec.TargetPackages = bulk.Automatic, bulk.Targets{List: []string{"labelled"}}
		u := withGuardrails(newUpgrader(p), "mutators: [{image: 'set-annotations:v0.1.4', configMap: {audited: always}}]")
		wantText(t, p.Files(wantOnly(t, ok(u.Apply(t.Context(), upgrade)), bulk.Published, "").Revision)["config.yaml"], "audited: always")

		upgrade.Spec.TargetPackages.List = []string{"moved"}
		u = withGuardrails(newUpgrader(p), "mutators: [{image: 'set-namespace:v0.4.1', configMap: {namespace: fenced}}]")
		for range 2 {
			wantOnly(t, ok(u.Apply(t.Context(), upgrade)), bulk.Held, "after Porch's render")
		}
	},

	"an upstream that is not registered is taken by an edit task": func(t *testing.T, p *porchtest.Porch) {
		p.WriteDownstreams("deployments", porchtest.WebV1, p.WriteBlueprint("outside", twoReleases...), porchtest.Package{Name: "shop"})
		p.Register("deployments", true)
		u, upgrade := newUpgrader(p), upgradeToV2()
		u.Fallback, upgrade.Spec.TargetPackages = gitrepo.NewSource(gitrepo.WithCacheDir(t.TempDir())), bulk.Targets{List: []string{"shop"}}
		pkg := wantOnly(t, ok(u.Apply(t.Context(), upgrade)), bulk.Drafted, "")
		wantText(t, fmt.Sprint(pkg.Warnings), "edit task", "not a registered revision")
		draft := ok(u.Client.Get(t.Context(), pkg.Revision))
		wantEqual(t, "task and lock", []string{string(draft.Task.Type), draft.Lock.Version}, []string{"edit", "web/v2"})
	},

	"a variant's package is previewed, and its draft replaced on request": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, prod)
		ctx, u, upgrade := t.Context(), newUpgrader(p), upgradeToV2()
		owner := p.Variant("edge-1", "web-prod", map[string]string{"region": "eu"})
		p.Requests()
		report := ok(u.Apply(ctx, upgrade))
		wantOnly(t, report, bulk.Managed, "PackageVariant/edge-1")
		wantEqual(t, "writes", porchtest.Writes(p.Requests()), []string{})
		wantEqual(t, "the override at stake", ok(u.Plan(ctx, upgrade)).Conflicts[0].Local.Text, "512Mi")

		theirs := p.Create(draftOf("web-prod", "packagevariant-2"), upgradeTask("deployments.web-prod.initial"), owner)
		p.EditFiles(theirs, func(f porchtest.Files) porchtest.Files {
			return f.With("Kptfile", "  mutators:\n", "  mutators:\n  - name: PackageVariant.edge-1.ns.0\n"+
				"    image: ghcr.io/kptdev/krm-functions-catalog/set-namespace:v0.4.1\n    configPath: package-context.yaml\n")
		})
		wantText(t, p.Files(theirs)["deployment.yaml"], "256Mi")
		upgrade.Spec.VariantDrafts, upgrade.Spec.OnConflict = true, "local"
		wantEqual(t, "revision", wantOnly(t, ok(u.Apply(ctx, upgrade)), bulk.Drafted, "").Revision, theirs)
		files := p.Files(theirs)
		wantText(t, files["deployment.yaml"], "512Mi", "nginx:1.27")
		wantText(t, files["Kptfile"], "PackageVariant.edge-1.ns.0")
		wantText(t, files["package-context.yaml"], "region: eu")
	},

	"a repository that is left out of a list is told of": func(t *testing.T, p *porchtest.Porch) {
		p.Fleet(twoReleases, prod)
		p.Inject(func(string) porchtest.Fault { return porchtest.Without("deployments") })
		wantText(t, ok(newUpgrader(p).Plan(t.Context(), upgradeToV2())).Incomplete, "deployments")
	},
}

func TestWritesToOneRepositoryNeverOverlap(t *testing.T) {
	p := porchtest.New(t)
	p.Fleet(twoReleases, porchtest.Numbered(8)...)
	var writing atomic.Int32
	p.Inject(func(request string) porchtest.Fault {
		if len(porchtest.Writes([]string{request})) == 0 {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if writing.Add(1) > 1 {
				t.Errorf("%s overlaps another write", request)
			}
			time.Sleep(5 * time.Millisecond)
			writing.Add(-1)
			next.ServeHTTP(w, r)
		}
	})
	wantEqual(t, "drafts", ok(newUpgrader(p).Apply(t.Context(), upgradeToV2())).Counts.Drafted, 8)
}

// requestsToUpgrade returns the requests that it takes to upgrade a fleet, and then to find it up to date.
func requestsToUpgrade(tb testing.TB, packages int) (first, again int) {
	p := porchtest.New(tb)
	p.Fleet(twoReleases, porchtest.Numbered(packages)...)
	upgrade := upgradeToV2()
	upgrade.Spec.Approval = bulk.Automatic
	count := func() int {
		p.Requests()
		if counts := ok(newUpgrader(p).Apply(tb.Context(), upgrade)).Counts; int(counts.Published) != packages {
			tb.Fatalf("got %+v", counts)
		}
		return len(p.Requests())
	}
	return count(), count()
}

func TestRequestsGrowLinearly(t *testing.T) {
	const perPackage = 12
	few, fewAgain := requestsToUpgrade(t, 2)
	many, manyAgain := requestsToUpgrade(t, 22)
	wantEqual(t, "requests for 20 more packages", many-few, 20*perPackage)
	wantEqual(t, "requests for a fleet that is up to date", manyAgain, fewAgain)
}

func BenchmarkRequests(b *testing.B) {
	for _, packages := range []int{20, 200} {
		b.Run(fmt.Sprint(packages), func(b *testing.B) {
			for b.Loop() {
				first, again := requestsToUpgrade(b, packages)
				b.ReportMetric(float64(first), "requests")
				b.ReportMetric(float64(again), "requests-when-up-to-date")
			}
		})
	}
}
