package kubecel

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/util/validation"
)

func regexps() []cel.EnvOption {
	findAll := func(args ...ref.Val) ref.Val {
		expression, err := regexp.Compile(as[string](args[1]))
		if err != nil {
			return types.WrapErr(err)
		}
		limit := -1
		if len(args) > 2 {
			limit = int(as[int64](args[2]))
		}
		return types.NewStringList(types.DefaultTypeAdapter, expression.FindAllString(as[string](args[0]), limit))
	}
	return []cel.EnvOption{
		method("find", cel.StringType, func(args ...ref.Val) ref.Val {
			expression, err := regexp.Compile(as[string](args[1]))
			if err != nil {
				return types.WrapErr(err)
			}
			return types.String(expression.FindString(as[string](args[0])))
		}, cel.StringType, cel.StringType),
		method("findAll", cel.ListType(cel.StringType), findAll, cel.StringType, cel.StringType),
		method("findAll", cel.ListType(cel.StringType), findAll, cel.StringType, cel.StringType, cel.IntType),
	}
}

// format checks the syntax of a string.
type format struct {
	name     string
	problems func(string) []string
}

func knownFormats() []format {
	// The server appends characters to a prefix, so one may end in a dash.
	asPrefix := func(problems func(string) []string) func(string) []string {
		return func(text string) []string {
			if len(text) > 1 && strings.HasSuffix(text, "-") {
				text = text[:len(text)-2] + "a"
			}
			return problems(text)
		}
	}
	parsedBy := func(problem string, parses func(string) bool) func(string) []string {
		return func(text string) []string {
			if parses(text) {
				return nil
			}
			return []string{problem}
		}
	}
	uuid := regexp.MustCompile(`(?i)^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)
	return []format{
		{"dns1123Label", validation.IsDNS1123Label},
		{"dns1123Subdomain", validation.IsDNS1123Subdomain},
		{"dns1035Label", validation.IsDNS1035Label},
		{"dns1123LabelPrefix", asPrefix(validation.IsDNS1123Label)},
		{"dns1123SubdomainPrefix", asPrefix(validation.IsDNS1123Subdomain)},
		{"dns1035LabelPrefix", asPrefix(validation.IsDNS1035Label)},
		{"qualifiedName", validation.IsQualifiedName},
		{"labelValue", validation.IsValidLabelValue},
		{"uuid", parsedBy("does not match the UUID format", uuid.MatchString)},
		{"uri", parsedBy("invalid URI", func(text string) bool { return succeeds(url.ParseRequestURI(text)) })},
		{"byte", parsedBy("invalid base64", func(text string) bool {
			return text != "" && !strings.ContainsAny(text, "\r\n") && succeeds(base64.StdEncoding.DecodeString(text))
		})},
		{"date", parsedBy("invalid date", func(text string) bool { return succeeds(time.Parse(time.DateOnly, text)) })},
		{"datetime", parsedBy("invalid datetime", func(text string) bool { return succeeds(time.Parse(time.RFC3339, strings.ToUpper(text))) })},
	}
}

func succeeds[T any](_ T, err error) bool { return err == nil }

func formats() []cel.EnvOption {
	t := newOpaqueType("kubernetes.NamedFormat", func(a, b format) bool { return a.name == b.name })
	byName := map[string]ref.Val{}
	opts := []cel.EnvOption{
		function("format.named", cel.OptionalType(t.Type), func(args ...ref.Val) ref.Val {
			if found, ok := byName[as[string](args[0])]; ok {
				return types.OptionalOf(found)
			}
			return types.OptionalNone
		}, cel.StringType),
		method("validate", cel.OptionalType(cel.ListType(cel.StringType)), func(args ...ref.Val) ref.Val {
			if problems := as[format](args[0]).problems(as[string](args[1])); len(problems) > 0 {
				return types.OptionalOf(types.NewStringList(types.DefaultTypeAdapter, problems))
			}
			return types.OptionalNone
		}, t.Type, cel.StringType),
	}
	for _, f := range knownFormats() {
		byName[f.name] = t.wrap(f, nil)
		opts = append(opts, function("format."+f.name, t.Type, func(...ref.Val) ref.Val { return byName[f.name] }))
	}
	return opts
}
