package porchclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
)

// Filter picks the revisions that agree with every field that it sets.
type Filter struct {
	Repository string
	Package    string
	Lifecycle  regraft.Lifecycle
	// Labels is a selector as kubectl takes it, such as "env=prod,tier!=test".
	Labels string
}

func (f Filter) query() url.Values {
	set := fields.Set{}
	for field, value := range map[string]string{
		"spec.repository": f.Repository, "spec.packageName": f.Package, "spec.lifecycle": string(f.Lifecycle),
	} {
		if value != "" {
			set[field] = value
		}
	}
	query := url.Values{}
	if len(set) > 0 {
		query.Set("fieldSelector", fields.SelectorFromSet(set).String())
	}
	if f.Labels != "" {
		query.Set("labelSelector", f.Labels)
	}
	return query
}

// List returns the revisions that match, in order of name, without the placeholder that Porch adds
// for each package on a registered branch.
//
// Porch leaves a repository that fails out of its reply, and does not say so. List asks again about
// each repository that is missing. If one cannot be listed, it returns the rest, and an error that
// wraps [update.ErrPartial] and the cause.
func (c *Client) List(ctx context.Context, filter Filter) ([]*Revision, error) {
	listed, err := c.listChecked(ctx, filter)
	return slices.DeleteFunc(listed, (*Revision).isPlaceholder), err
}

func (c *Client) listChecked(ctx context.Context, filter Filter) ([]*Revision, error) {
	registered, err := c.repositories(ctx, filter.Repository)
	if err != nil {
		return nil, err
	}
	listed, err := c.listOnce(ctx, filter)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, rev := range listed {
		seen[rev.Repository] = true
	}
	var faults []error
	for _, repository := range registered {
		if seen[repository.Name] {
			continue
		}
		more, err := c.listOmittedRepository(ctx, repository, filter)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("repository %s: %w", repository.Name, err))
		}
		listed = append(listed, more...)
	}
	slices.SortFunc(listed, func(a, b *Revision) int { return cmp.Compare(a.Name, b.Name) })
	if faults != nil {
		return listed, fmt.Errorf("%w: %w", update.ErrPartial, errors.Join(faults...))
	}
	return listed, nil
}

// listOmittedRepository lists a repository that a full list left out, to learn whether it is empty or has failed.
func (c *Client) listOmittedRepository(ctx context.Context, repository porchapi.Repository, filter Filter) ([]*Revision, error) {
	if isV1alpha2(repository) {
		return nil, ErrV1alpha2
	}
	if ready := conditionOf(repository.Status.Conditions, "Ready"); ready.Status == "False" && ready.Reason != "Reconciling" {
		return nil, fmt.Errorf("%w: it is not ready: %s", regraft.ErrUnreachable, redact.URL(ready.Message))
	}
	// Unlike a list, a request for one revision reports the repository's failure.
	probe := request{method: http.MethodGet, collection: revisions, name: porchapi.RevisionName(repository.Name, "regraft", "probe")}
	if err := c.do(ctx, probe, nil); err != nil && !errors.Is(err, regraft.ErrNotFound) {
		return nil, err
	}
	filter.Repository = repository.Name
	return c.listOnce(ctx, filter)
}

func (c *Client) listOnce(ctx context.Context, filter Filter) ([]*Revision, error) {
	objects, err := list[porchapi.Revision](ctx, c, revisions, filter.query())
	listed := make([]*Revision, len(objects))
	for i, object := range objects {
		listed[i] = newRevision(object)
	}
	return slices.DeleteFunc(listed, filter.excludes), err
}

// excludes is needed since Porch's selector also matches a package of that name in another directory,
// and its watch passes on what any repository's sync finds.
func (f Filter) excludes(rev *Revision) bool {
	return f.Package != "" && rev.Package != f.Package || f.Repository != "" && rev.Repository != f.Repository
}

// list asks for no pages, since Porch ignores them.
func list[T any](ctx context.Context, c *Client, from collection, query url.Values) ([]T, error) {
	var reply porchapi.List[T]
	err := c.do(ctx, request{method: http.MethodGet, collection: from, query: query}, &reply)
	if errors.Is(err, regraft.ErrNotFound) {
		err = fmt.Errorf("%w; check that Porch is installed in this cluster", err)
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s in namespace %s: %w", from.plural, c.namespace, err)
	}
	return reply.Items, nil
}

// repositories returns the repository of that name, or all if the name is empty.
func (c *Client) repositories(ctx context.Context, name string) ([]porchapi.Repository, error) {
	if name == "" {
		return list[porchapi.Repository](ctx, c, repositories, nil)
	}
	var repository porchapi.Repository
	if err := c.do(ctx, request{method: http.MethodGet, collection: repositories, name: name}, &repository); err != nil {
		return nil, fmt.Errorf("repository %s: %w", name, err)
	}
	return []porchapi.Repository{repository}, nil
}

func isV1alpha2(repository porchapi.Repository) bool {
	return repository.Annotations[porchapi.V1alpha2Annotation] == "true"
}

// explainMissing finds out whether a revision is missing only because v1alpha2 has taken it over.
func (c *Client) explainMissing(ctx context.Context, name string, err error) error {
	if !errors.Is(err, regraft.ErrNotFound) {
		return err
	}
	repository, _, _ := strings.Cut(name, ".")
	if found, _ := c.repositories(ctx, repository); repository != "" && slices.ContainsFunc(found, isV1alpha2) {
		return fmt.Errorf("repository %s is %w", repository, ErrV1alpha2)
	}
	return err
}
