package check

import (
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/yamldoc"
)

// defaults are what the API server fills in within immutable fields, by key.
var defaults = map[string]string{
	"type": "Opaque", "podManagementPolicy": "OrderedReady", "completionMode": "NonIndexed", "volumeMode": "Filesystem",
	"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate", "preemptionPolicy": "PreemptLowerPriority", "attachRequired": "true",
	"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler", "terminationGracePeriodSeconds": "30",
	"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "protocol": "TCP", "defaultMode": "420",
	"scheme": "HTTP", "timeoutSeconds": "1", "periodSeconds": "10", "successThreshold": "1", "failureThreshold": "3", "initialDelaySeconds": "0",
	"readOnly": "false", "hostNetwork": "false", "hostPID": "false", "hostIPC": "false", "stdin": "false", "tty": "false",
	"apiVersion": "v1", "kind": "PersistentVolumeClaim", "phase": "Pending",
}

// normalize returns the value at a key as the API server compares it: with numbers and quantities in one
// spelling, and without what is empty or equals its default. Nothing is left of an empty value.
func normalize(key string, value *yamldoc.Node) *yamldoc.Node {
	switch {
	case value.IsNull():
		return nil
	case value.Is(yamldoc.Scalar):
		if text := canonicalText(value); text != defaults[key] {
			return yamldoc.String(text)
		}
		return nil
	case value.Is(yamldoc.Sequence) && value.Len() > 0:
		items := make([]*yamldoc.Node, value.Len())
		for i, item := range value.Entries() {
			items[i] = cmp.Or(normalize("", item.Value), yamldoc.String(""))
		}
		return yamldoc.NewSequence(items...)
	}
	var fields []*yamldoc.Entry
	for _, entry := range value.MergedFields() {
		if normal := normalizeField(key, value, entry); normal != nil {
			fields = append(fields, yamldoc.NewEntry(entry.Key, normal))
		}
	}
	if fields == nil {
		return nil
	}
	return yamldoc.NewMapping(fields...)
}

func normalizeField(mappingKey string, mapping *yamldoc.Node, entry *yamldoc.Entry) *yamldoc.Node {
	switch mappingKey {
	case "labels", "matchLabels", "annotations", "nodeSelector", "parameters", "volumeAttributes": // their keys are the user's own
		return yamldoc.String(entry.Value.Text())
	case "requests", "limits":
		if amount, ok := kubeschema.ParseQuantity(entry.Value.Text()); ok {
			return yamldoc.String(strconv.FormatFloat(amount.AsApproximateFloat64(), 'g', 12, 64))
		}
	}
	if entry.Key == "imagePullPolicy" && entry.Value.Text() == defaultPullPolicy(mapping.Text("image")) {
		return nil
	}
	return normalize(entry.Key, entry.Value)
}

func defaultPullPolicy(image string) string {
	if name := path.Base(image); strings.HasSuffix(name, ":latest") || !strings.Contains(name, ":") {
		return "Always"
	}
	return "IfNotPresent"
}

func canonicalText(scalar *yamldoc.Node) string {
	if number, isNumber := scalar.Number(); isNumber {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	if scalar.Tag() == "!!bool" {
		return strconv.FormatBool(scalar.IsTrue())
	}
	return scalar.Value
}

// storedData returns all keys of a ConfigMap or a Secret with their values as they are stored.
func storedData(resource *yamldoc.Node) map[string]string {
	data := map[string]string{}
	for _, entry := range slices.Concat(resource.Get("data").MergedFields(), resource.Get("binaryData").MergedFields()) {
		data[entry.Key] = entry.Value.Text()
	}
	for _, entry := range resource.Get("stringData").MergedFields() {
		data[entry.Key] = base64.StdEncoding.EncodeToString([]byte(entry.Value.Text()))
	}
	return data
}
