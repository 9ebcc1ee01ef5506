package listkeys

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Identity is what an item says about which one it is. Either part may be empty.
type Identity struct {
	// Name is such as "name=web", "--level" for a flag, or "--level value" for the argument after one.
	Name string
	// Key is such as "port=80,protocol=TCP".
	Key string
	// UniqueName and UniqueKey say that no other item of the list has the same.
	UniqueName, UniqueKey bool
}

// Label returns how a field path names the item, which stands at the given index.
func (id Identity) Label(index int) string {
	switch {
	case id.UniqueName:
		return id.Name
	case id.UniqueKey:
		return id.Key
	}
	return strconv.Itoa(index)
}

// FunctionKeys stands for the key of a pipeline's functions: the image without its tag, or the program.
var FunctionKeys = []Key{{Field: "image"}, {Field: "exec"}}

// IsFunctions reports whether keys is [FunctionKeys].
func IsFunctions(keys []Key) bool { return len(keys) > 0 && &keys[0] == &FunctionKeys[0] }

// IsPipeline reports whether a path in a Kptfile leads to a list of functions.
func IsPipeline(path []string) bool { return len(path) == 2 && path[0] == "pipeline" }

// Identify returns the identity of each item of a list that has the given keys, or none.
func Identify(items []*yamldoc.Entry, keys []Key) []Identity {
	ids := make([]Identity, len(items))
	names, byKey := make(map[string]int, len(items)), map[string]int{}
	awaitsValue := ""
	for i, item := range items {
		flag := awaitsValue
		awaitsValue = ""
		switch value := item.Value; {
		case value.Is(yamldoc.Mapping):
			ids[i] = Identity{Name: nameOf(value), Key: keyOf(value, keys)}
		case !value.Is(yamldoc.Scalar):
		case strings.HasPrefix(value.Value, "-") && flagSyntax.MatchString(value.Value):
			name, _, hasValue := strings.Cut(value.Value, "=")
			if ids[i].Name = name; !hasValue {
				awaitsValue = name
			}
		case flag != "":
			ids[i].Name = flag + " value"
		}
		names[ids[i].Name]++
		byKey[ids[i].Key]++
	}
	for i, id := range ids {
		ids[i].UniqueName, ids[i].UniqueKey = id.Name != "" && names[id.Name] == 1, id.Key != "" && byKey[id.Key] == 1
	}
	return ids
}

var flagSyntax = regexp.MustCompile(`^--?[A-Za-z][\w.-]*(=|$)`)

func nameOf(item *yamldoc.Node) string {
	if name := item.Text("name"); name != "" {
		return "name=" + name
	}
	// The items of a List are whole resources.
	if id, isResource := krm.Identity(item); isResource {
		return krm.StoredName(id)
	}
	return ""
}

func keyOf(item *yamldoc.Node, keys []Key) string {
	if IsFunctions(keys) {
		if image := item.Text("image"); image != "" {
			return "image=" + withoutTag(image)
		}
		if program := item.Text("exec"); program != "" {
			return "exec=" + program
		}
		return ""
	}
	parts := make([]string, 0, len(keys))
	for _, key := range keys {
		value := item.Text(key.Field)
		if value == "" {
			value = key.Default
		}
		if value != "" {
			parts = append(parts, key.Field+"="+value)
		}
	}
	return strings.Join(parts, ",")
}

func withoutTag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndexByte(image, ':'); colon > strings.LastIndexByte(image, '/') {
		return image[:colon]
	}
	return image
}
