package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// selectorRule says where a kind keeps a label selector.
type selectorRule struct {
	key string
	// ofServices says that it selects Services, and not pods.
	ofServices  bool
	consequence string
}

var selectorRules = map[string]selectorRule{
	"Service":             {"selector", false, "the Service will have no endpoints"},
	"PodDisruptionBudget": {"selector", false, "the budget will protect no pod"},
	"NetworkPolicy":       {"podSelector", false, "the policy will apply to no pod"},
	"PodMonitor":          {"selector", false, "nothing will be scraped"},
	"ServiceMonitor":      {"selector", true, "nothing will be scraped"},
}

// selector is a label selector that is not empty.
type selector struct {
	selectorRule
	at                  *field
	namespace           string
	labels, expressions *yamldoc.Node
}

// selectorOf returns the selector of an object, which may be nil, or nil.
func selectorOf(o *object) *selector {
	if o == nil || selectorRules[o.id.Kind].key == "" {
		return nil
	}
	s := &selector{selectorRule: selectorRules[o.id.Kind], namespace: o.id.Namespace}
	s.at = o.top.at("spec", s.key)
	s.labels, s.expressions = s.at.value.Get("matchLabels"), s.at.value.Get("matchExpressions")
	if o.is("Service") {
		s.labels = s.at.value
	}
	if o.value().Get("spec", "namespaceSelector") != nil {
		s.namespace = ""
	}
	if len(s.labels.Fields())+len(s.expressions.Items()) == 0 {
		return nil
	}
	return s
}

func selectsByExpression(o *object) bool {
	s := selectorOf(o)
	return s != nil && len(s.labels.Fields()) == 0
}

// selectable is a workload with the labels of its pods, or a Service with its own.
type selectable struct {
	owner  *object
	labels *yamldoc.Node
	// pod is the spec of the pods, and nil for a Service.
	pod *field
}

func selectableOf(o *object) *selectable {
	if pod := model.PodPath(o.value()); pod != nil {
		spec := o.top.at(pod...)
		return &selectable{o, spec.parent.value.Get("metadata", "labels"), spec}
	}
	if o != nil && o.is("Service") {
		return &selectable{owner: o, labels: o.value().Get("metadata", "labels")}
	}
	return nil
}

// ports returns the names and numbers of the ports that the containers declare.
func (s *selectable) ports() (ports []string) {
	if s.pod == nil {
		return nil
	}
	for _, port := range slices.Concat(s.pod.find("containers/ports"), s.pod.find("initContainers/ports")) {
		ports = append(ports, port.value.Text("name"), port.value.Text("containerPort"))
	}
	return ports
}

func (s *selector) matches(candidate *selectable) bool {
	if s.ofServices != (candidate.pod == nil) || !sameNamespace(s.namespace, candidate.owner.id.Namespace) {
		return false
	}
	for _, wanted := range s.labels.MergedFields() {
		if value := candidate.labels.Get(wanted.Key); value == nil || value.Text() != wanted.Value.Text() {
			return false
		}
	}
	for _, item := range s.expressions.Items() {
		value := candidate.labels.Get(item.Value.Text("key"))
		isIn := value != nil && slices.ContainsFunc(item.Value.Get("values").Items(), func(e *yamldoc.Entry) bool { return e.Value.Text() == value.Text() })
		if !map[string]bool{"In": isIn, "NotIn": !isIn, "Exists": value != nil, "DoesNotExist": value == nil}[item.Value.Text("operator")] {
			return false
		}
	}
	return true
}

// label is a key with its value. The zero label stands for every selectable.
type label struct{ key, value string }

// selected tries only those that have the rarest of the selector's labels.
func (set *objectSet) selected(s *selector) (matches []*selectable) {
	if set.byLabel == nil {
		set.indexLabels()
	}
	candidates := set.byLabel[label{}]
	for _, wanted := range s.labels.MergedFields() {
		if having := set.byLabel[label{wanted.Key, wanted.Value.Text()}]; len(having) < len(candidates) {
			candidates = having
		}
	}
	for _, candidate := range candidates {
		if s.matches(candidate) {
			matches = append(matches, candidate)
		}
	}
	return matches
}

func (set *objectSet) indexLabels() {
	set.byLabel = map[label][]*selectable{}
	for _, o := range set.objects {
		if candidate := selectableOf(o); candidate != nil {
			set.byLabel[label{}] = append(set.byLabel[label{}], candidate)
			for _, entry := range candidate.labels.MergedFields() {
				key := label{entry.Key, entry.Value.Text()}
				set.byLabel[key] = append(set.byLabel[key], candidate)
			}
		}
	}
}

// checkSelectors finds the selectors that no longer select anything, and the Services that no longer find their port.
func (s *scope) checkSelectors() (findings []finding) {
	for _, o := range s.after.objects {
		now := selectorOf(o)
		if now == nil {
			continue
		}
		selectedNow, selectedThen := s.after.selected(now), s.before.selected(cmp.Or(selectorOf(o.partner), now))
		switch {
		case len(selectedThen) == 0:
		case len(selectedNow) > 0:
			findings = append(findings, checkTargetPorts(o, selectedThen, selectedNow)...)
		case !s.mayHoldUnread(selectedThen[0].owner.id.Name):
			findings = append(findings, reportDeadSelector(o, now, selectedThen[0].owner))
		}
	}
	return findings
}

func reportDeadSelector(o *object, s *selector, lost *object) finding {
	fate, advice := ", which the update removes", "Remove this resource too, or select something else"
	if successor := selectableOf(lost.partner); successor != nil {
		var labels []string
		for _, key := range keysOf(successor.labels) {
			labels = append(labels, key+"="+successor.labels.Text(key))
		}
		fate, advice = "", "Make the selector fit its labels, which are now "+cmp.Or(strings.Join(labels, ","), "none")
		if !sameNamespace(s.namespace, successor.owner.id.Namespace) {
			advice = "Put both into one namespace"
		}
	}
	message := fmt.Sprintf("no longer selects the %s%s, or anything else in the package, so %s. %s", lost.id, fate, s.consequence, advice)
	return o.report(DanglingReference, s.at, "selector", message)
}

func targetPortsOf(service *object) (ports []*field) {
	if service == nil || !service.is("Service") {
		return nil
	}
	for _, port := range service.top.find("spec/ports") {
		ports = append(ports, cmp.Or(slices.Concat(port.find("targetPort"), port.find("port"), []*field{port})...))
	}
	return ports
}

func checkTargetPorts(service *object, selectedThen, selectedNow []*selectable) (findings []finding) {
	portsOf := func(workloads []*selectable) map[string]bool {
		ports := map[string]bool{}
		for _, workload := range workloads {
			for _, port := range workload.ports() {
				ports[port] = port != ""
			}
		}
		return ports
	}
	then, now, targetedThen := portsOf(selectedThen), portsOf(selectedNow), targetPortsOf(service.partner)
	for _, port := range targetPortsOf(service) {
		name, isNamed := port.value.Text(), port.value.IsString()
		isNew := !slices.ContainsFunc(targetedThen, func(old *field) bool { return old.value.Text() == name })
		// A container may listen on a number that it does not declare, so only a number that gave way to another counts.
		if !now[name] && (isNamed && (then[name] || isNew) || then[name] && declaresMore(now, then)) {
			message := fmt.Sprintf("leads to the port %s, which the pods of the %s do not declare, so requests will fail. Name one of their ports here",
				name, selectedNow[0].owner.id)
			findings = append(findings, service.report(DanglingReference, port, "target port "+name, message))
		}
	}
	return findings
}

func declaresMore(now, then map[string]bool) bool {
	for port, isDeclared := range now {
		if isDeclared && !then[port] {
			return true
		}
	}
	return false
}

// selectorWords returns the values of the labels that two versions of an object, either of which may be nil,
// have or select differently.
func selectorWords(old, next *object) (words []string) {
	addValues := func(labels *yamldoc.Node) {
		for _, entry := range labels.MergedFields() {
			words = append(words, entry.Value.Text())
		}
	}
	isMoved := old == nil || next == nil || old.id.Namespace != next.id.Namespace
	if then, now := selectableOf(old), selectableOf(next); then != nil {
		if isMoved || now == nil || !then.labels.Equal(now.labels) || !slices.Equal(then.ports(), now.ports()) {
			addValues(then.labels)
			words = append(words, "matchExpressions")
		}
	}
	if now := selectorOf(next); now != nil && (isMoved || !old.value().Get("spec").Equal(next.value().Get("spec"))) {
		addValues(now.labels)
		words = append(words, "matchExpressions")
		if then := selectorOf(old); then != nil {
			addValues(then.labels)
		}
	}
	return words
}
