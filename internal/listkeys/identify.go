package listkeys

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Origin says where the keys of a list come from.
type Origin uint8

// The origins of keys.
const (
	// FromKubernetes is the schema of one of Kubernetes' own kinds, or of a Kptfile.
	FromKubernetes Origin = iota
	// FromDefinition is a CustomResourceDefinition.
	FromDefinition
	// FromEmbedding is a Kubernetes type that was recognised in a document without a schema.
	FromEmbedding
	// FromPipeline marks a list of functions, whose key is the image or the program.
	FromPipeline
)

// Rule says what identifies the items of one list. With the zero Rule, only a name does.
type Rule struct {
	Keys   []Key
	Origin Origin
}

// NamesRepeat reports whether different items may have one name, as two mounts of one volume do.
func (r Rule) NamesRepeat() bool {
	return len(r.Keys) > 0 && (r.Origin == FromDefinition || r.Keys[0].Field == "mountPath")
}

// Identity is what an item says about which one it is. Name and Key may be empty.
type Identity struct {
	// Name is such as "name=web", "-level" for a flag with one dash or two, or "-level value" for the argument after one.
	Name string
	// Key is such as "port=80,protocol=TCP", or "TZ=" for the text "TZ=UTC".
	Key string
	// UniqueName and UniqueKey say that no other item of the list has the same.
	UniqueName, UniqueKey bool
	// IsArgument says that the item follows a flag that has no value of its own.
	IsArgument bool
	// HoldsValue says that the item is a flag with its value in the same word.
	HoldsValue bool

	label string
}

// Label returns how a field path names the item, which stands at the given index.
func (id Identity) Label(index int) string {
	if id.label == "" {
		return strconv.Itoa(index)
	}
	return id.label
}

// Identify returns the identity of each item of a list.
func Identify(items []*yamldoc.Entry, rule Rule) []Identity {
	ids, labels := make([]Identity, len(items)), make([]labelParts, len(items))
	for i, item := range items {
		switch value := item.Value; value.Kind {
		case yamldoc.Mapping:
			ids[i], labels[i] = identifyMapping(value, rule)
		case yamldoc.Scalar:
			previous := ""
			if i > 0 {
				previous = items[i-1].Value.Value
			}
			ids[i], labels[i] = identifyWord(value.Value, previous), labelWord(value.Value, previous)
		}
	}
	for i, id := range ids {
		// --no-cache is --cache with a value, but "--no-proxy HOST" is a flag of its own.
		if flag, isNegated := strings.CutPrefix(id.Name, "-no-"); isNegated && !id.HoldsValue && !id.IsArgument &&
			(i+1 == len(ids) || !ids[i+1].IsArgument) {
			ids[i].Name, ids[i].HoldsValue = "-"+flag, true
		}
	}
	const name, key, nameLabel, keyLabel = 0, 1, 2, 3
	counts := make(map[string][4]int32, len(items))
	for i, id := range ids {
		for role, text := range [...]string{id.Name, id.Key, labels[i].name, labels[i].key} {
			if text != "" {
				count := counts[text]
				count[role]++
				counts[text] = count
			}
		}
	}
	for i, id := range ids {
		ids[i].UniqueName, ids[i].UniqueKey = counts[id.Name][name] == 1, counts[id.Key][key] == 1
		if counts[labels[i].name][nameLabel] == 1 {
			ids[i].label = labels[i].name
		} else if counts[labels[i].key][keyLabel] == 1 {
			ids[i].label = labels[i].key
		}
	}
	return ids
}

// labelParts are what may name an item in a field path: the first that is unique in the list.
// Paths go into stored conflict ids, so labels must not change when the rules of identity do.
type labelParts struct{ name, key string }

func identifyMapping(item *yamldoc.Node, rule Rule) (Identity, labelParts) {
	name := nameOf(item)
	if name == "" && len(rule.Keys) == 0 && item.Text("metadata", "name") != "" {
		// A template of a resource, such as a StatefulSet's claim, need not have a kind.
		return Identity{Name: "metadata.name=" + item.Text("metadata", "name")}, labelParts{}
	}
	switch rule.Origin {
	case FromPipeline:
		image, program := ImageRepository(item.Text("image")), item.Text("exec")
		if image != "" {
			// A function that moved to another registry is still that function.
			return Identity{Name: name, Key: image[strings.LastIndexByte(image, '/')+1:]}, labelParts{name, "image=" + image}
		}
		if program != "" {
			return Identity{Name: name, Key: "exec=" + program}, labelParts{name, "exec=" + program}
		}
	case FromEmbedding:
		if item.Get(rule.Keys[0].Field) != nil {
			return Identity{Name: name, Key: keyOf(item, rule.Keys)}, labelParts{name: name}
		}
	default:
		key := keyOf(item, rule.Keys)
		return Identity{Name: name, Key: key}, labelParts{name, key}
	}
	return Identity{Name: name}, labelParts{name: name}
}

var (
	labelledFlag = regexp.MustCompile(`^--?[A-Za-z][\w.-]*(=|$)`)
	// valuedFlag finds the name of a flag that holds its own value: --level=2, -Xmx512m, -j4, -XX:MaxRAM=1g,
	// -XX:+UseG1GC, or "--level 2" as one word.
	valuedFlag = regexp.MustCompile(`^(?:-?(-[A-Za-z][\w.:-]*)[= ]|(-X[a-z]+|-[A-Za-z])\d[\w.]*$|-XX:[+-](\w+)$)`)
	assignment = regexp.MustCompile(`^\w[\w./-]*=`)
)

func isFlag(word string) bool { return strings.HasPrefix(word, "-") && labelledFlag.MatchString(word) }

func labelWord(word, previous string) labelParts {
	if isFlag(word) {
		name, _, _ := strings.Cut(word, "=")
		return labelParts{name: name}
	}
	if isFlag(previous) && !strings.Contains(previous, "=") {
		return labelParts{name: previous + " value"}
	}
	return labelParts{}
}

// identifyWord reads a scalar as a word of a command line, or as KEY=VALUE.
func identifyWord(word, previous string) Identity {
	if strings.HasPrefix(word, "-") {
		if match := valuedFlag.FindStringSubmatch(word); match != nil {
			flag := cmp.Or(match[1], match[2], "-XX:"+match[3])
			return Identity{Name: flag, Key: assignedKey(flag, word[len(match[0]):]), HoldsValue: true}
		}
		if isFlag(word) {
			return Identity{Name: withOneDash(word)}
		}
	}
	if isFlag(previous) && !valuedFlag.MatchString(previous) {
		flag := withOneDash(previous)
		return Identity{Name: flag + " value", Key: assignedKey(flag, word), IsArgument: true}
	}
	return Identity{Key: assignedKey("", word)}
}

// withOneDash spells -v and --v alike, since Go programs read them as one flag.
func withOneDash(flag string) string {
	if strings.HasPrefix(flag, "--") {
		return flag[1:]
	}
	return flag
}

// assignedKey returns the key of a text such as "TZ=UTC" that is the value of a flag, or of none.
func assignedKey(flag, text string) string {
	if !strings.Contains(text, "=") || !assignment.MatchString(text) {
		return ""
	}
	return flag + " " + assignment.FindString(text)
}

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
	parts := make([]string, 0, len(keys))
	for _, key := range keys {
		if value := cmp.Or(item.Text(key.Field), key.Default); value != "" {
			parts = append(parts, key.Field+"="+value)
		}
	}
	return strings.Join(parts, ",")
}

// ImageRepository returns an image reference without its tag and digest.
func ImageRepository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndexByte(image, ':'); colon > strings.LastIndexByte(image, '/') {
		return image[:colon]
	}
	return image
}
