package porchclient

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/update/bulk"
)

// gateObject is what a gate reads of an object of any kind.
type gateObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		Conditions         []struct {
			Type               string `json:"type"`
			Status             string `json:"status"`
			Reason             string `json:"reason"`
			ObservedGeneration int64  `json:"observedGeneration"`
			// ErrorSummary is Config Sync's, whose condition Syncing is "False" after a failed sync too.
			ErrorSummary struct {
				TotalCount int `json:"totalCount"`
			} `json:"errorSummary"`
		} `json:"conditions"`
	} `json:"status"`
}

// checkGate returns nil if the gate's selector finds objects, and each has the condition with the wanted status.
func (c *Client) checkGate(ctx context.Context, gate bulk.ConditionGate) error {
	objects, err := c.listGateObjects(ctx, gate)
	if err != nil {
		return fmt.Errorf("cannot list %s of %s: %w", gate.Kind, gate.APIVersion, err)
	}
	if len(objects) == 0 {
		return fmt.Errorf("its selector finds no %s", gate.Kind)
	}
	wanted := cmp.Or(gate.Status, string(metav1.ConditionTrue))
	var unmet []string
	for _, object := range objects {
		if fault := object.faultOf(gate.Condition, wanted); fault != "" {
			unmet = append(unmet, object.Name+" ("+fault+")")
		}
	}
	if len(unmet) > 0 {
		return fmt.Errorf("%s=%s is wanted of %s %s", gate.Condition, wanted, gate.Kind, prose.Abridge(unmet, 5, ", "))
	}
	return nil
}

// faultOf says how an object's condition falls short, or returns "". It leaves out the condition's message,
// which those who can read the upgrade may not be allowed to see.
func (o gateObject) faultOf(conditionType, wanted string) string {
	for _, condition := range o.Status.Conditions {
		if condition.Type != conditionType {
			continue
		}
		if observed := cmp.Or(condition.ObservedGeneration, o.Status.ObservedGeneration); observed != 0 && observed != o.Generation {
			return "its status is for an earlier generation"
		}
		if condition.Status != wanted {
			return strings.TrimSpace(condition.Status + " " + condition.Reason)
		}
		if condition.ErrorSummary.TotalCount > 0 {
			return "the condition reports errors"
		}
		return ""
	}
	return "it has no such condition"
}

func (c *Client) listGateObjects(ctx context.Context, gate bulk.ConditionGate) ([]gateObject, error) {
	version, err := schema.ParseGroupVersion(gate.APIVersion)
	if err != nil {
		return nil, err
	}
	root := []string{"/apis", version.Group, version.Version}
	if version.Group == "" {
		root = []string{"/api", version.Version}
	}
	var served metav1.APIResourceList
	if err := c.do(ctx, request{method: http.MethodGet, path: root}, &served); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == gate.Kind && !strings.Contains(r.Name, "/") })
	if at < 0 {
		return nil, fmt.Errorf("the cluster has no such kind in %s", version)
	}
	if served.APIResources[at].Namespaced {
		root = append(root, "namespaces", cmp.Or(gate.Namespace, c.namespace))
	}
	selector, err := metav1.LabelSelectorAsSelector(kubernetesSelector(gate.Selector))
	if err != nil {
		return nil, err
	}
	var reply struct {
		Items []gateObject `json:"items"`
	}
	query := url.Values{"labelSelector": {selector.String()}}
	err = c.do(ctx, request{method: http.MethodGet, path: append(root, served.APIResources[at].Name), query: query}, &reply)
	return reply.Items, err
}

// kubernetesSelector converts a selector. A nil one matches all.
func kubernetesSelector(selector *bulk.LabelSelector) *metav1.LabelSelector {
	selector = cmp.Or(selector, &bulk.LabelSelector{})
	converted := &metav1.LabelSelector{MatchLabels: selector.MatchLabels}
	for _, term := range selector.MatchExpressions {
		converted.MatchExpressions = append(converted.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: term.Key, Operator: metav1.LabelSelectorOperator(term.Operator), Values: term.Values})
	}
	return converted
}
