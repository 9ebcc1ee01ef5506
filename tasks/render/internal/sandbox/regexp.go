package sandbox

import (
	"cmp"
	"regexp"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// regexpModule has the results of the makers' module, which are not Python's: match finds every
// match anywhere, search gives a start and an end, and flags and count are ignored.
func regexpModule() *starlarkstruct.Module {
	members := regexpFunctions(nil)
	members["compile"] = func(c call) (starlark.Value, error) {
		compiled, err := unpackRegexp(c, nil)
		if err != nil {
			return nil, err
		}
		return newModule("regexp", regexpFunctions(compiled)), nil
	}
	return newModule("re", members)
}

// regexpFunctions returns the methods of a compiled pattern, or for nil the functions that take one first.
func regexpFunctions(compiled *regexp.Regexp) functions {
	onText := func(run func(*regexp.Regexp, string) starlark.Value) function {
		return func(c call) (starlark.Value, error) {
			var text string
			pattern, err := unpackRegexp(c, compiled, "string", &text)
			if err != nil {
				return nil, err
			}
			return run(pattern, text), nil
		}
	}
	return functions{
		"search": onText(func(pattern *regexp.Regexp, text string) starlark.Value {
			if span := pattern.FindStringIndex(text); span != nil {
				return starlark.NewList([]starlark.Value{starlark.MakeInt(span[0]), starlark.MakeInt(span[1])})
			}
			return starlark.None
		}),
		"match": onText(func(pattern *regexp.Regexp, text string) starlark.Value {
			var matches []starlark.Value
			for _, groups := range pattern.FindAllStringSubmatch(text, -1) {
				matches = append(matches, toTuple(groups))
			}
			return starlark.NewList(matches)
		}),
		"findall": onText(func(pattern *regexp.Regexp, text string) starlark.Value {
			return toTuple(pattern.FindAllString(text, -1))
		}),
		"split": func(c call) (starlark.Value, error) {
			text, limit := "", 0
			pattern, err := unpackRegexp(c, compiled, "string", &text, "maxsplit?", &limit)
			if err != nil {
				return nil, err
			}
			return toTuple(pattern.Split(text, cmp.Or(limit, -1))), nil
		},
		"sub": func(c call) (starlark.Value, error) {
			var replacement, text string
			pattern, err := unpackRegexp(c, compiled, "repl", &replacement, "string", &text, "count?", new(int))
			if err != nil {
				return nil, err
			}
			return starlark.String(pattern.ReplaceAllString(text, replacement)), nil
		},
	}
}

func unpackRegexp(c call, compiled *regexp.Regexp, parameters ...any) (*regexp.Regexp, error) {
	parameters = append(parameters, "flags?", new(int))
	if compiled != nil {
		return compiled, c.unpack(parameters...)
	}
	var pattern string
	if err := c.unpack(slices.Insert(parameters, 0, any("pattern"), any(&pattern))...); err != nil {
		return nil, err
	}
	return regexp.Compile(pattern)
}
