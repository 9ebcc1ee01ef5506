package porchclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// Draft describes a revision to create.
type Draft struct {
	// Repository, Workspace and each element of Package are DNS labels.
	Repository, Package, Workspace string
	// Porch carries no label or annotation over from an earlier revision.
	Labels, Annotations map[string]string
	// ReadinessGates, unless nil, replace those of the Kptfile.
	ReadinessGates []string
}

func (d Draft) name() string { return porchapi.RevisionName(d.Repository, d.Package, d.Workspace) }

// Init creates the first draft of a new package, from nothing.
func (c *Client) Init(ctx context.Context, draft Draft, init tasks.Init) (*Revision, error) {
	return c.create(ctx, draft, tasks.Task{Type: tasks.TypeInit, Init: &init})
}

// Clone creates the first draft of a new package, as a copy of an upstream.
func (c *Client) Clone(ctx context.Context, draft Draft, upstream tasks.Upstream) (*Revision, error) {
	return c.create(ctx, draft, tasks.Task{Type: tasks.TypeClone, Clone: &tasks.Clone{Upstream: upstream}})
}

// Edit creates a draft as a copy of the named revision, a published one of the same package.
func (c *Client) Edit(ctx context.Context, draft Draft, source string) (*Revision, error) {
	return c.create(ctx, draft, editTask(source))
}

func editTask(source string) tasks.Task {
	return tasks.Task{Type: tasks.TypeEdit, Edit: &tasks.Edit{Source: tasks.NameRef{Name: source}}}
}

// Upgrade creates a draft by one of Porch's own strategies: resource-merge (the default),
// fast-forward, force-delete-replace or copy-merge. Porch reports no conflict, and lets upstream win.
func (c *Client) Upgrade(ctx context.Context, draft Draft, upgrade tasks.Upgrade) (*Revision, error) {
	upgrade.Strategy = cmp.Or(upgrade.Strategy, porchapi.ResourceMerge)
	if !slices.Contains(porchapi.Strategies, upgrade.Strategy) {
		return nil, fmt.Errorf("%w: Porch has no strategy %q; use one of %v", ErrInvalid, upgrade.Strategy, porchapi.Strategies)
	}
	// Porch leaves these checks out for some packages, or for all.
	local, err := c.Get(ctx, upgrade.Local.Name)
	if err != nil {
		return nil, err
	}
	if local.Repository != draft.Repository || local.Package != draft.Package {
		return nil, fmt.Errorf("%w: %s is no revision of %s in %s", ErrInvalid, local.Name, draft.Package, draft.Repository)
	}
	if err := local.requireLifecycle("upgraded", regraft.Published, regraft.DeletionProposed); err != nil {
		return nil, err
	}
	return c.create(ctx, draft, tasks.Task{Type: tasks.TypeUpgrade, Upgrade: &upgrade})
}

func (c *Client) create(ctx context.Context, draft Draft, task tasks.Task) (*Revision, error) {
	if err := draft.validate(); err != nil {
		return nil, err
	}
	if err := c.checkNameIsFree(ctx, draft); err != nil {
		return nil, fmt.Errorf("creating %s: %w", draft.name(), err)
	}
	return c.post(ctx, draft, task, nil)
}

// checkNameIsFree makes a check that Porch skips for a package with a slash in its name, for which
// Porch would create a second revision of the same name.
func (c *Client) checkNameIsFree(ctx context.Context, draft Draft) error {
	_, err := c.Get(ctx, draft.name())
	switch {
	case err == nil:
		return fmt.Errorf("that workspace %w; choose another", update.ErrExists)
	case errors.Is(err, regraft.ErrNotFound):
		return nil
	}
	return err
}

func (d Draft) validate() error {
	for _, label := range append(strings.Split(d.Package, "/"), d.Repository, d.Workspace) {
		if validation.IsDNS1123Label(label) != nil {
			return fmt.Errorf("%w: %q in %s: use 1 to 63 lower-case letters, digits and hyphens", ErrInvalid, label, d.name())
		}
	}
	return nil
}

// post creates a draft whose name is known to be free, with annotations for its Kptfile.
func (c *Client) post(ctx context.Context, draft Draft, task tasks.Task, kptfileAnnotations map[string]string) (*Revision, error) {
	var object porchapi.Revision
	object.APIVersion, object.Kind = porchAPI, "PackageRevision"
	object.Namespace, object.Labels, object.Annotations = c.namespace, draft.Labels, draft.Annotations
	object.Spec = porchapi.RevisionSpec{
		Key:     porchapi.Key{Repository: draft.Repository, Package: draft.Package, Workspace: draft.Workspace},
		Tasks:   []tasks.Task{task},
		Kptfile: porchapi.KptfileMetadata{Annotations: kptfileAnnotations},
	}
	if draft.ReadinessGates != nil {
		object.Spec.ReadinessGates = gates(draft.ReadinessGates)
	}
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	var reply porchapi.Revision
	landed := func(ctx context.Context) (bool, error) {
		made, err := c.Get(ctx, draft.name())
		switch {
		case errors.Is(err, regraft.ErrNotFound):
			return false, nil
		case err != nil:
			return false, err
		case !sameTask(made.Task, task):
			return false, errors.New("another task has made a revision of that name")
		}
		reply = made.read
		return true, nil
	}
	checkBeforeRetry := func(ctx context.Context) error { return c.checkNameIsFree(ctx, draft) }
	if err := c.do(ctx, request{method: http.MethodPost, collection: revisions, body: body, landed: landed, checkBeforeRetry: checkBeforeRetry}, &reply); err != nil {
		return nil, fmt.Errorf("creating %s: %w", draft.name(), err)
	}
	return newRevision(reply), nil
}

// sameTask overlooks the empty fields that Porch adds to a task.
func sameTask(a, b tasks.Task) bool {
	return a.Type == b.Type && reflect.DeepEqual(
		tasks.Task{Init: a.Init, Clone: a.Clone, Edit: a.Edit, Upgrade: a.Upgrade},
		tasks.Task{Init: b.Init, Clone: b.Clone, Edit: b.Edit, Upgrade: b.Upgrade})
}
