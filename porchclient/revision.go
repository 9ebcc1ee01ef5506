package porchclient

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/tasks"
)

// Revision is a PackageRevision. Its Token is the resourceVersion, and its Labels are those of the
// object, not of the Kptfile. A tag that is no revision number, such as v1.2.0, has the Number -1.
type Revision struct {
	// Name is what kubectl calls the revision: REPOSITORY.PACKAGE.WORKSPACE.
	Name string
	regraft.RevisionInfo
	Annotations map[string]string
	// Task made the revision. It is zero for one that was written to git by hand.
	Task tasks.Task
	// ReadinessGates and Conditions mirror the Kptfile.
	ReadinessGates []string
	Conditions     []regraft.Condition

	read porchapi.Revision
}

func newRevision(object porchapi.Revision) *Revision {
	rev := &Revision{
		Name: object.Name,
		RevisionInfo: regraft.RevisionInfo{
			Repository: object.Spec.Repository,
			Package:    object.Spec.Package,
			Workspace:  object.Spec.Workspace,
			Number:     object.Spec.Number,
			Lifecycle:  object.Spec.Lifecycle,
			Labels:     maps.Clone(object.Labels),
			Lock:       object.Status.Upstream.Lock(),
			Self:       object.Status.Self.Lock(),
			Token:      object.ResourceVersion,
		},
		Annotations: maps.Clone(object.Annotations),
		Conditions:  slices.Clone(object.Status.Conditions),
		read:        object,
	}
	if owner := metav1.GetControllerOf(&object); owner != nil {
		rev.Owner = owner.Kind + "/" + owner.Name
	}
	if len(object.Spec.Tasks) > 0 {
		rev.Task = object.Spec.Tasks[0]
	}
	for _, gate := range object.Spec.ReadinessGates {
		rev.ReadinessGates = append(rev.ReadinessGates, gate.ConditionType)
	}
	return rev
}

// Ready returns [ErrNotReady] unless each readiness gate has a condition that is "True".
func (r *Revision) Ready() error {
	var unmet []string
	for _, gate := range r.ReadinessGates {
		switch condition := conditionOf(r.Conditions, gate); {
		case condition.Status == "True":
		case condition.Message != "":
			unmet = append(unmet, gate+" ("+condition.Message+")")
		default:
			unmet = append(unmet, gate)
		}
	}
	if unmet != nil {
		return fmt.Errorf("%s is %w: it waits for %s", r.Name, ErrNotReady, strings.Join(unmet, ", "))
	}
	return nil
}

func conditionOf(conditions []regraft.Condition, conditionType string) regraft.Condition {
	for _, condition := range conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return regraft.Condition{}
}

// isPlaceholder reports whether this is the extra entry that Porch lists for a package on the registered branch.
func (r *Revision) isPlaceholder() bool {
	return r.Number < 0 && !strings.HasSuffix(r.Self.Version, r.Package+"/"+r.Workspace)
}

func isPublished(lifecycle regraft.Lifecycle) bool {
	return lifecycle == regraft.Published || lifecycle == regraft.DeletionProposed
}

// Get returns the revision of that name.
func (c *Client) Get(ctx context.Context, name string) (*Revision, error) {
	var object porchapi.Revision
	if err := c.get(ctx, revisions, name, &object); err != nil {
		return nil, err
	}
	return newRevision(object), nil
}

func (c *Client) get(ctx context.Context, from collection, name string, out any) error {
	if name == "" {
		return fmt.Errorf("%w: the name is empty", ErrInvalid)
	}
	if err := c.do(ctx, request{method: http.MethodGet, collection: from, name: name}, out); err != nil {
		return fmt.Errorf("reading %s: %w", name, c.explainMissing(ctx, name, err))
	}
	return nil
}

// Update stores what was changed in the Labels and Annotations of a revision that the client
// returned, and for a Draft in its ReadinessGates and Conditions. Only the difference is sent, so
// fields that this package does not know stay as they are.
func (c *Client) Update(ctx context.Context, rev *Revision) (*Revision, error) {
	was := newRevision(rev.read)
	if was.Lifecycle != regraft.Draft && !sameReadiness(rev, was) {
		// Porch would answer 200 and drop the change.
		return nil, fmt.Errorf("%w: %s is %s, and only a Draft's gates and conditions can change", ErrLifecycle, rev.Name, was.Lifecycle)
	}
	return c.patch(ctx, rev, was.Lifecycle, "")
}

func sameReadiness(a, b *Revision) bool {
	return slices.Equal(a.ReadinessGates, b.ReadinessGates) && slices.Equal(a.Conditions, b.Conditions)
}

// patch sends the changes in rev, and moves it to a lifecycle.
func (c *Client) patch(ctx context.Context, rev *Revision, lifecycle regraft.Lifecycle, subresource string) (*Revision, error) {
	if rev.Name == "" || rev.Token == "" {
		return nil, fmt.Errorf("%w: the revision has no name or token; pass one that the client returned", ErrInvalid)
	}
	body, err := mergePatch(rev, lifecycle)
	if err != nil {
		return nil, err
	}
	var reply porchapi.Revision
	landed := func(ctx context.Context) (bool, error) {
		now, err := c.Get(ctx, rev.Name)
		if err != nil {
			return false, err
		}
		reply = now.read
		return now.Lifecycle == lifecycle && (lifecycle != rev.read.Spec.Lifecycle ||
			maps.Equal(now.Labels, rev.Labels) && maps.Equal(now.Annotations, rev.Annotations) && sameReadiness(now, rev)), nil
	}
	req := request{method: http.MethodPatch, collection: revisions, name: rev.Name, subresource: subresource, body: body, landed: landed}
	var patched porchapi.Revision
	if err := c.do(ctx, req, &patched); err != nil {
		return nil, fmt.Errorf("changing %s: %w", rev.Name, err)
	}
	if patched.Name != "" {
		reply = patched
	}
	return newRevision(reply), nil
}

func mergePatch(rev *Revision, lifecycle regraft.Lifecycle) ([]byte, error) {
	before, after := rev.read, rev.read
	before.ResourceVersion, after.ResourceVersion = "", rev.Token
	after.Labels, after.Annotations, after.Spec.Lifecycle = rev.Labels, rev.Annotations, lifecycle
	if !sameReadiness(rev, newRevision(before)) {
		// Porch reads a missing list as "no change", so an emptied one must be there.
		after.Spec.ReadinessGates = gates(rev.ReadinessGates)
		after.Status.Conditions = append([]regraft.Condition{}, rev.Conditions...)
	}
	original, err := json.Marshal(before)
	if err != nil {
		return nil, err
	}
	modified, err := json.Marshal(after)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(original, modified)
}

func gates(conditionTypes []string) []porchapi.Gate {
	gates := make([]porchapi.Gate, len(conditionTypes))
	for i, conditionType := range conditionTypes {
		gates[i].ConditionType = conditionType
	}
	return gates
}
