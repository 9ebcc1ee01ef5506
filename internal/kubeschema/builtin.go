package kubeschema

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
)

//go:generate go run ./generate builtin.txt

// Minor is the minor version of Kubernetes 1 that the built-in schemas are of.
const Minor = 34

//go:embed builtin.txt
var builtinTable string

// unlistedKinds are rows for the kinds whose Go types are not in k8s.io/api, or are no longer.
const unlistedKinds = `@apiregistration.k8s.io/v1/APIService any 10 0
@apiregistration.k8s.io/v1beta1/APIService any 7 22 apiregistration.k8s.io/v1
@batch/v2alpha1/CronJob any 0 21 batch/v1
@extensions/v1beta1/PodSecurityPolicy any 0 16
@policy/v1beta1/PodSecurityPolicy any 10 25
@settings.k8s.io/v1alpha1/PodPreset any 0 20
`

// Kind is one version of one of Kubernetes' own kinds.
type Kind struct {
	Type *Type
	// Introduced is the first minor version that serves the kind, and Removed the first that no longer does.
	// Either may be 0.
	Introduced, Removed int
	// Replacement is the API version to move to, or empty.
	Replacement string
}

type table struct {
	rows   map[string]string
	groups map[string]bool
	// kinds and types hold the rows that have been parsed.
	kinds, types sync.Map
}

var builtin = sync.OnceValue(func() *table {
	t := &table{rows: make(map[string]string, strings.Count(builtinTable, "\n")), groups: map[string]bool{}}
	for _, rows := range []string{builtinTable, unlistedKinds} {
		for line := range strings.Lines(rows) {
			name, row, _ := strings.Cut(strings.TrimSpace(line), " ")
			t.rows[name] = row
			if kind, isKind := strings.CutPrefix(name, "@"); isKind {
				t.groups[groupOf(kind[:strings.LastIndexByte(kind, '/')])] = true
			}
		}
	}
	return t
})

func groupOf(apiVersion string) string {
	if group, _, hasGroup := strings.Cut(apiVersion, "/"); hasGroup {
		return group
	}
	return ""
}

// IsBuiltinGroup reports whether Kubernetes itself serves an API group, or once did.
func IsBuiltinGroup(group string) bool { return builtin().groups[group] }

// Builtin returns one of Kubernetes' own kinds, or nil.
func Builtin(apiVersion, kind string) *Kind {
	t, name := builtin(), "@"+apiVersion+"/"+kind
	row, ok := t.rows[name]
	if !ok {
		return nil
	}
	return parsedOnce(&t.kinds, name, func() *Kind {
		columns := append(strings.Fields(row), "")
		introduced, _ := strconv.Atoi(columns[1]) // the generator wrote both numbers
		removed, _ := strconv.Atoi(columns[2])
		return &Kind{Type: t.named(columns[0]), Introduced: introduced, Removed: removed, Replacement: columns[3]}
	})
}

func parsedOnce[T any](parsed *sync.Map, name string, parse func() *T) *T {
	found, ok := parsed.Load(name)
	if !ok {
		found, _ = parsed.LoadOrStore(name, parse())
	}
	value, _ := found.(*T)
	return value
}

func (t *table) named(name string) *Type {
	return parsedOnce(&t.types, name, func() *Type { return t.parseType(name) })
}

func (t *table) lazily(name string) func() *Type {
	return sync.OnceValue(func() *Type { return t.named(name) })
}

func (t *table) parseType(name string) *Type {
	if element, isList := strings.CutPrefix(name, "[]"); isList {
		return &Type{shape: list, element: t.lazily(element)}
	}
	if element, isMap := strings.CutPrefix(name, "{}"); isMap {
		return &Type{shape: object, element: t.lazily(element)}
	}
	row, isStruct := t.rows[name]
	if !isStruct {
		return &Type{shape: shape(name)}
	}
	parsed := &Type{shape: object, fields: map[string]func() *Type{}}
	for field := range strings.FieldsSeq(row) {
		field, isRequired := strings.CutSuffix(field, "!")
		key, fieldType, _ := strings.Cut(field, ":")
		parsed.fields[key] = t.lazily(fieldType)
		if isRequired {
			parsed.required = append(parsed.required, key)
		}
	}
	return parsed
}
