package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/update/bulk"
)

// state sums an upgrade up. All conditions carry its reason and message, and at most one is true.
type state struct{ condition, reason, message string }

var suspended = state{"", "Suspended", "spec.suspend is set"}

func invalid(err error) state  { return state{v1alpha1.Stalled, "InvalidSpec", err.Error()} }
func retrying(err error) state { return state{v1alpha1.Reconciling, "Retrying", err.Error()} }

func upgrading(progress bulk.Progress) state {
	return state{v1alpha1.Reconciling, "Upgrading", fmt.Sprintf("%s: %d of %d packages", progress.Step, progress.Done, progress.Total)}
}

func stateFromReport(spec v1alpha1.Spec, report *bulk.Report) state {
	counts := report.Counts
	var s state
	switch {
	case report.Incomplete != "":
		s = state{v1alpha1.Reconciling, "Incomplete", report.Incomplete}
	case spec.PlanOnly:
		s = state{v1alpha1.Ready, "Planned", fmt.Sprintf("%d would be upgraded cleanly, %d have conflicts, %d would fail", counts.Pending, counts.Conflicted, counts.Failed)}
	case counts.Conflicted+counts.Held+counts.Failed > 0:
		s = state{v1alpha1.Stalled, "NeedsAttention", fmt.Sprintf("%d conflicted, %d held, %d failed; see status.packages", counts.Conflicted, counts.Held, counts.Failed)}
	case report.Wait != nil && report.Wait.Until.IsZero():
		s = state{v1alpha1.Reconciling, "WaitingForGate", report.Wait.Reason}
	case report.Wait != nil:
		s = state{v1alpha1.Reconciling, "Soaking", report.Wait.Reason}
	case counts.Drafted > 0:
		s = state{"", "AwaitingApproval", fmt.Sprintf("%d drafted; approve them, or set spec.approval to Automatic", counts.Drafted)}
	case counts.Waiting > 0:
		s = state{"", "Waiting", fmt.Sprintf("%d waiting; see status.packages", counts.Waiting)}
	case counts.Total == 0:
		s = state{v1alpha1.Ready, "NoTargets", "no package matches spec.targetPackages"}
	default:
		s = state{v1alpha1.Ready, "Complete", fmt.Sprintf("%d of %d on the target", counts.Published+counts.UpToDate, counts.Total)}
	}
	for _, group := range report.Conflicts {
		if !group.Settled {
			s.message += fmt.Sprintf("; conflict %s in %d, at %s", group.ID, len(group.Packages), group.Location)
		}
	}
	for _, warning := range report.Warnings {
		s.message += "; " + warning
	}
	return s
}

// setStatus writes nothing if the status is as it should be, and sends an event when the reason changes.
func (r *reconciler) setStatus(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade, packages bulk.Status, s state) error {
	recordCounts(client.ObjectKeyFromObject(upgrade), packages.Counts)
	const longestMessage = 1024
	s.message = redact.URL(s.message)
	if len(s.message) > longestMessage {
		s.message = strings.ToValidUTF8(s.message[:longestMessage], "") + "..."
	}
	status := v1alpha1.Status{ObservedGeneration: upgrade.Generation, Conditions: slices.Clone(upgrade.Status.Conditions), Status: packages}
	for _, conditionType := range []string{v1alpha1.Ready, v1alpha1.Reconciling, v1alpha1.Stalled} {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, ObservedGeneration: upgrade.Generation, Reason: s.reason, Message: s.message,
		}
		if conditionType == s.condition {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if equality.Semantic.DeepEqual(status, upgrade.Status) {
		return nil
	}

	// A JSON patch replaces the status whole, and does not fail because a label has changed meanwhile.
	value, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, upgrade.UID, value)
	if err := r.client.Status().Patch(ctx, upgrade.DeepCopy(), client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return client.IgnoreNotFound(err)
	}
	if was := meta.FindStatusCondition(upgrade.Status.Conditions, v1alpha1.Ready); was == nil || was.Reason != s.reason {
		r.events.Event(upgrade, s.eventType(), s.reason, s.message)
	}
	upgrade.Status = status
	return nil
}

func (s state) eventType() string {
	if s.condition == v1alpha1.Stalled || s.reason == "Retrying" || s.reason == "Incomplete" {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}
