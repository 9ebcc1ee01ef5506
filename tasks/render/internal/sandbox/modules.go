package sandbox

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"

	"go.starlark.net/lib/json"
	"go.starlark.net/lib/math"
	"go.starlark.net/lib/time"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// load serves the modules of the makers' function, by the same names.
func (s Script) load(_ *starlark.Thread, file string) (starlark.StringDict, error) {
	var module *starlarkstruct.Module
	switch file {
	case "krmfn.star":
		module = s.krmfnModule()
	case "encoding/json.star":
		module = json.Module
	case "encoding/yaml.star":
		module = newModule("yaml", functions{"loads": loadYAML, "dumps": dumpYAML})
	case "encoding/base64.star":
		module = newModule("base64", functions{"encode": encodeBase64, "decode": decodeBase64})
	case "encoding/csv.star":
		module = newModule("csv", functions{"read_all": readCSV, "write_all": writeCSV})
	case "hash.star":
		module = newModule("hash", functions{"md5": digest(md5.New), "sha1": digest(sha1.New), "sha256": digest(sha256.New)})
	case "re.star":
		module = regexpModule()
	case "math.star":
		module = math.Module
	case "time.star":
		module = time.Module
	case "bsoup.star", "geo.star", "html.star", "http.star", "xlsx.star":
		return starlark.StringDict{strings.TrimSuffix(file, ".star"): unavailable(file)}, nil
	case "zipfile.star":
		return starlark.StringDict{"ZipFile": unavailable(file)}, nil
	default:
		return nil, errors.New("there is no such module, and a script cannot read files; put the code in its source")
	}
	return starlark.StringDict{module.Name: module}, nil
}

// call holds the arguments of a function of a module.
type call struct {
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

// unpack takes pairs of a parameter's name and a pointer, as [starlark.UnpackArgs] does.
func (c call) unpack(parameters ...any) error {
	return starlark.UnpackArgs(c.name, c.args, c.kwargs, parameters...)
}

type (
	function  = func(call) (starlark.Value, error)
	functions = map[string]function
)

func newModule(name string, members functions) *starlarkstruct.Module {
	module := &starlarkstruct.Module{Name: name, Members: starlark.StringDict{}}
	for name, run := range members {
		module.Members[name] = starlark.NewBuiltin(name,
			func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
				return run(call{name, args, kwargs})
			})
	}
	return module
}

func digest(newHash func() hash.Hash) function {
	return func(c call) (starlark.Value, error) {
		var text string
		if err := c.unpack("data", &text); err != nil {
			return nil, err
		}
		sum := newHash()
		_, _ = io.WriteString(sum, text)
		return starlark.String(hex.EncodeToString(sum.Sum(nil))), nil
	}
}

func (s Script) krmfnModule() *starlarkstruct.Module {
	matchMetadata := func(key string) function {
		return func(c call) (starlark.Value, error) {
			var (
				resource *starlark.Dict
				want     string
			)
			if err := c.unpack("resource", &resource, key, &want); err != nil {
				return nil, err
			}
			return starlark.Bool(textAt(resource, "metadata", key) == want), nil
		}
	}
	return newModule("krmfn", functions{
		"match_gvk":       s.matchType,
		"match_name":      matchMetadata("name"),
		"match_namespace": matchMetadata("namespace"),
	})
}

func (s Script) matchType(c call) (starlark.Value, error) {
	var (
		resource         *starlark.Dict
		apiVersion, kind string
	)
	if err := c.unpack("resource", &resource, "apiVersion", &apiVersion, "kind", &kind); err != nil {
		return nil, err
	}
	own := textAt(resource, "apiVersion")
	sameVersion := apiVersion == "" || apiVersion == own ||
		s.LooseGroups && (strings.HasSuffix(own, "/"+apiVersion) || strings.HasSuffix(apiVersion, "/"+own))
	return starlark.Bool(apiVersion+kind != "" && sameVersion && (kind == "" || kind == textAt(resource, "kind"))), nil
}

func textAt(value starlark.Value, keys ...string) string {
	for _, key := range keys {
		dict, ok := value.(*starlark.Dict)
		if !ok {
			return ""
		}
		value, _, _ = dict.Get(starlark.String(key))
	}
	text, _ := value.(starlark.String)
	return string(text)
}
