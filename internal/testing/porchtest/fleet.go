package porchtest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// Files is a package's text by path.
type Files map[string]string

// With returns a copy in which a file has text in place of old. An empty old appends the text.
func (f Files) With(path, old, text string) Files {
	if !strings.Contains(f[path], old) {
		panic(fmt.Sprintf("%s does not hold %q:\n%s", path, old, f[path]))
	}
	edited := maps.Clone(f)
	if edited[path] = strings.Replace(f[path], old, text, 1); old == "" {
		edited[path] = f[path] + text
	}
	return edited
}

// WebV1 and WebV2 are the blueprint of the recordings. WebV3 changes the image once more.
var (
	WebV1 = Files{
		regraft.KptfileName: "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: web\n" + localConfig + `info:
  description: A small web server
pipeline:
  mutators:
  - image: ghcr.io/kptdev/krm-functions-catalog/set-namespace:v0.4.1
    configPath: package-context.yaml
`,
		"README.md": "# web\n\nA small web server.\n",
		contextFile: contextHead + "  name: example\n",
		"deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: example
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
        image: nginx:1.25 # pinned by the platform team
        env:
        - name: LOG_LEVEL
          value: info
        resources:
          limits:
            memory: 128Mi
`,
		"service.yaml": `apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: example
spec:
  selector:
    app: web
  ports:
  - name: http
    port: 80
`,
	}
	WebV2 = WebV1.With("deployment.yaml", "nginx:1.25", "nginx:1.27").With("deployment.yaml", "128Mi", "256Mi").
		With("README.md", "", "\nSettings are in config.yaml.\n").
		With("config.yaml", "", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web-config\n  namespace: example\ndata:\n  gzip: \"on\"\n")
	WebV3 = WebV2.With("deployment.yaml", "nginx:1.27", "nginx:1.29")
)

// Production makes the edits of recording 014. The memory limit collides with WebV2.
func Production(files Files) Files {
	return files.With("deployment.yaml", "replicas: 1", "replicas: 5 # sized for production").
		With("deployment.yaml", "value: info\n", "value: info\n        - name: REGION\n          value: eu\n").
		With("deployment.yaml", "128Mi", "512Mi")
}

// Package is a published downstream of the blueprint's first release. Edit may be nil.
type Package struct {
	Name string
	Edit func(Files) Files
}

// Numbered returns n unedited packages.
func Numbered(n int) []Package {
	packages := make([]Package, n)
	for i := range packages {
		packages[i].Name = fmt.Sprintf("site-%03d", i)
	}
	return packages
}

// Fleet registers two repositories that regraft's git store has written: "blueprints" with the
// releases of the package "web", in the workspaces v1, v2 and so on, and "deployments" with packages,
// each in the workspace "initial".
func (p *Porch) Fleet(releases []Files, packages ...Package) {
	p.tb.Helper()
	first := p.WriteBlueprint("blueprints", releases...)
	p.Register("blueprints", false)
	p.WriteDownstreams("deployments", releases[0], first, packages...)
	p.Register("deployments", true)
}

// WriteBlueprint publishes releases of "web" in git, and returns the lock of the first.
func (p *Porch) WriteBlueprint(repository string, releases ...Files) (first regraft.Lock) {
	p.tb.Helper()
	for i, files := range releases {
		content, err := regraft.FromMap(files)
		must(p.tb, err)
		published := p.publishInGit(repository, []update.Operation{{
			Revision: regraft.RevisionInfo{Package: "web", Workspace: fmt.Sprint("v", i+1)},
			Content:  content, Tasks: []tasks.Task{{Type: tasks.TypeInit, Init: &tasks.Init{}}},
		}})
		if i == 0 {
			first = published[0].Self
			first.Repo, first.Directory = p.Git(repository).URL, "web"
		}
	}
	return first
}

// WriteDownstreams publishes packages in git, each as Porch would have cloned it from upstream.
func (p *Porch) WriteDownstreams(repository string, upstream Files, lock regraft.Lock, packages ...Package) {
	p.tb.Helper()
	var ops []update.Operation
	for _, pkg := range packages {
		files := maps.Clone(upstream)
		files[contextFile] = fmt.Sprintf("%s  name: %s\n  package-path: %s\n", contextHead, path.Base(pkg.Name), pkg.Name)
		content, err := adopt(files, pkg.Name, lock)
		must(p.tb, err)
		content, err = renderAsPorch(context.Background(), content)
		must(p.tb, err)
		if pkg.Edit != nil {
			content, err = regraft.FromMap(pkg.Edit(content.Map()))
			must(p.tb, err)
		}
		ops = append(ops, update.Operation{
			Revision: regraft.RevisionInfo{Package: pkg.Name, Workspace: "initial"},
			Content:  content, Tasks: []tasks.Task{tasks.NewClone(lock.Ref)},
		})
	}
	p.publishInGit(repository, ops)
}

func (p *Porch) publishInGit(repository string, ops []update.Operation) []update.WriteResult {
	p.tb.Helper()
	store := gitrepo.NewStore(p.Git(repository).Dir)
	write := func() []update.WriteResult {
		results, err := store.Write(context.Background(), ops)
		must(p.tb, err)
		for _, result := range results {
			must(p.tb, result.Err)
		}
		return results
	}
	for i := range ops {
		ops[i].Action, ops[i].Revision.Repository = update.Create, repository
	}
	for i, draft := range write() {
		ops[i] = update.Operation{Action: update.Move, Revision: draft.RevisionInfo, Lifecycle: regraft.Published}
	}
	return write()
}

// Files returns the files of a revision.
func (p *Porch) Files(name string) Files {
	p.tb.Helper()
	var object porchapi.Resources
	p.Must(http.MethodGet, p.Path("packagerevisionresources/"+name), nil, &object)
	return object.Spec.Files
}

// EditFiles changes the files of a draft, as a person would.
func (p *Porch) EditFiles(name string, edit func(Files) Files) {
	p.tb.Helper()
	var object porchapi.Resources
	p.Must(http.MethodGet, p.Path("packagerevisionresources/"+name), nil, &object)
	object.Spec.Files = edit(object.Spec.Files)
	p.Must(http.MethodPut, p.Path("packagerevisionresources/"+name), object, nil)
}

// Publish proposes and approves a draft as kubectl would, which looks at no readiness gate.
func (p *Porch) Publish(name string) {
	p.tb.Helper()
	to := func(lifecycle regraft.Lifecycle) map[string]porchapi.RevisionSpec {
		return map[string]porchapi.RevisionSpec{"spec": {Lifecycle: lifecycle}}
	}
	p.Must(http.MethodPatch, p.Path("packagerevisions/"+name), to(regraft.Proposed), nil)
	p.Must(http.MethodPatch, p.Path("packagerevisions/"+name+"/approval"), to(regraft.Published), nil)
}

// Create makes a draft by a task, with an owner if one is given, and returns its name.
func (p *Porch) Create(draft porchclient.Draft, task tasks.Task, owners ...metav1.OwnerReference) string {
	p.tb.Helper()
	var object porchapi.Revision
	object.APIVersion, object.Kind, object.Namespace = porchAPI, "PackageRevision", p.Namespace
	object.Labels, object.Annotations, object.OwnerReferences = draft.Labels, draft.Annotations, owners
	object.Spec.Key = porchapi.Key{Repository: draft.Repository, Package: draft.Package, Workspace: draft.Workspace}
	object.Spec.Tasks = []tasks.Task{task}
	p.Must(http.MethodPost, p.Path("packagerevisions"), object, &object)
	return object.Name
}

// Clone returns the task that clones the named revision.
func Clone(name string) tasks.Task {
	return tasks.Task{Type: tasks.TypeClone, Clone: &tasks.Clone{Upstream: tasks.Upstream{Revision: tasks.NameRef{Name: name}}}}
}

// Edit returns the task that copies the named revision.
func Edit(name string) tasks.Task {
	return tasks.Task{Type: tasks.TypeEdit, Edit: &tasks.Edit{Source: tasks.NameRef{Name: name}}}
}

// Release publishes a further release of the blueprint, through the API.
func (p *Porch) Release(workspace string, files Files) {
	p.tb.Helper()
	name := p.Create(porchclient.Draft{Repository: "blueprints", Package: "web", Workspace: workspace}, Edit("blueprints.web.v1"))
	p.EditFiles(name, func(Files) Files { return files })
	p.Publish(name)
}

// Revisions returns a package's revisions in "deployments", or all if pkg is empty, without placeholders.
func (p *Porch) Revisions(pkg string) []porchapi.Revision {
	p.tb.Helper()
	var list porchapi.List[porchapi.Revision]
	p.Must(http.MethodGet, p.Path("packagerevisions?fieldSelector=spec.repository%3Ddeployments"), nil, &list)
	return slices.DeleteFunc(list.Items, func(rev porchapi.Revision) bool { return rev.Spec.Number < 0 || pkg != "" && rev.Spec.Package != pkg })
}

// Variant creates a PackageVariant for a package of "deployments", and returns the reference by
// which its controller would own revisions. No controller runs.
func (p *Porch) Variant(name, pkg string, packageContext map[string]string) metav1.OwnerReference {
	p.tb.Helper()
	var variant porchapi.Variant
	variant.APIVersion, variant.Kind, variant.Namespace, variant.Name = configAPI, "PackageVariant", p.Namespace, name
	variant.Spec.Downstream.Repo, variant.Spec.Downstream.Package, variant.Spec.PackageContext.Data = "deployments", pkg, packageContext
	p.createConfig("packagevariants", variant, &variant)
	return metav1.OwnerReference{APIVersion: configAPI, Kind: variant.Kind, Name: name, UID: variant.UID, Controller: new(true)}
}
