package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/update/bulk"
)

const (
	// progressTime is the least time between two reports of progress.
	progressTime = time.Second
	// incompleteTime is the pause before a repository that could not be listed is tried again.
	incompleteTime = 30 * time.Second
	// gateTime is the pause before a gate that has not passed is evaluated again.
	gateTime = 30 * time.Second
)

// reconciler keeps no state that matters: what an upgrade has done is on record in Porch's revisions.
type reconciler struct {
	client     client.Client
	reader     client.Reader
	events     record.EventRecorder
	interval   time.Duration
	guardrails *guardrails
	namespaces *namespaces
}

var errSuperseded = errors.New("the upgrade was changed or deleted")

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	// The cache may not have the last status yet, and comparing with an older one would write it again.
	upgrade := new(v1alpha1.BulkPackageUpgrade)
	err := r.reader.Get(ctx, req.NamespacedName, upgrade)
	switch {
	case apierrors.IsNotFound(err) || err == nil && upgrade.DeletionTimestamp != nil:
		r.namespaces.unregister(req.NamespacedName)
		forgetCounts(req.NamespacedName)
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	case upgrade.Spec.Suspend:
		r.namespaces.unregister(req.NamespacedName)
		return reconcile.Result{}, r.setStatus(ctx, upgrade, upgrade.Status.Status, suspended)
	}

	report, err := r.apply(ctx, upgrade)
	switch {
	case errors.Is(err, errSuperseded):
		return reconcile.Result{}, nil // The change has queued the next reconcile.
	case ctx.Err() != nil:
		return reconcile.Result{}, nil //nolint:nilerr // The manager is stopping, and the next leader goes on.
	case errors.Is(err, porchclient.ErrInvalid):
		return reconcile.Result{}, r.setStatus(ctx, upgrade, bulk.Status{}, invalid(err))
	case err != nil:
		return reconcile.Result{}, errors.Join(err, r.setStatus(ctx, upgrade, upgrade.Status.Status, retrying(err)))
	}
	if err := r.setStatus(ctx, upgrade, report.Status(v1alpha1.MaxListed), stateFromReport(upgrade.Spec, report)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.nextLook(report)}, nil
}

// nextLook returns how long the upgrade may be left alone if Porch reports no change.
func (r *reconciler) nextLook(report *bulk.Report) time.Duration {
	switch wait := report.Wait; {
	case report.Incomplete != "":
		return min(r.interval, incompleteTime)
	case wait != nil && wait.Until.IsZero():
		return min(r.interval, gateTime)
	case wait != nil:
		return min(r.interval, max(time.Until(wait.Until), time.Millisecond)) // zero would mean never
	}
	return r.interval
}

// apply runs the upgrade, reports its progress once it has written something, and stops it when
// its spec changes.
func (r *reconciler) apply(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade) (*bulk.Report, error) {
	key := client.ObjectKeyFromObject(upgrade)
	upgrader, err := r.namespaces.register(key)
	if err != nil {
		return nil, err
	}
	if err := r.guardrails.refresh(ctx, r.reader); err != nil {
		return nil, err
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	lastCheck, reported := time.Now(), 0
	report, err := upgrader.Apply(running, upgrade.DeepCopy(), bulk.WithProgress(func(progress bulk.Progress) {
		isFirstWrite := reported == 0 && progress.Written > 0
		if time.Since(lastCheck) < progressTime && !isFirstWrite {
			return
		}
		lastCheck = time.Now()
		if r.isSuperseded(ctx, upgrade) {
			stop(errSuperseded)
		} else if progress.Written > reported {
			reported = progress.Written
			status := bulk.Status{Counts: progress.Counts, Wave: progress.Wave, Unlisted: progress.Counts.Total}
			if err := r.setStatus(ctx, upgrade, status, upgrading(progress)); err != nil {
				log.FromContext(ctx).Error(err, "Cannot report progress")
			}
		}
	}))
	if cause := context.Cause(running); cause != nil {
		return nil, cause
	}
	return report, err
}

func (r *reconciler) isSuperseded(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade) bool {
	var cached v1alpha1.BulkPackageUpgrade
	err := r.client.Get(ctx, client.ObjectKeyFromObject(upgrade), &cached)
	return apierrors.IsNotFound(err) || err == nil && (cached.UID != upgrade.UID || cached.Generation > upgrade.Generation)
}
