package kubecel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
)

func quantities() []cel.EnvOption {
	t := newOpaqueType("kubernetes.Quantity", resource.Quantity.Equal)
	opts := slices.Concat(
		t.parsers("quantity", "isQuantity", resource.ParseQuantity),
		t.comparisons(func(a, b resource.Quantity) int { return a.Cmp(b) }),
	)
	// A server has turned "cpu: 1" into text by the time that a policy sees it. A package still has the number.
	for _, number := range []*cel.Type{cel.IntType, cel.DoubleType} {
		opts = append(opts,
			function("quantity", t.Type, func(args ...ref.Val) ref.Val {
				return t.wrap(resource.ParseQuantity(fmt.Sprint(args[0].Value())))
			}, number),
			function("isQuantity", cel.BoolType, func(...ref.Val) ref.Val { return types.True }, number),
		)
	}
	for name, apply := range map[string]func(*resource.Quantity, resource.Quantity){
		"add": (*resource.Quantity).Add, "sub": (*resource.Quantity).Sub,
	} {
		call := func(args ...ref.Val) ref.Val {
			result := as[resource.Quantity](args[0]).DeepCopy()
			if number, isInt := args[1].(types.Int); isInt {
				apply(&result, *resource.NewQuantity(int64(number), resource.DecimalExponent))
			} else {
				apply(&result, as[resource.Quantity](args[1]))
			}
			return t.wrap(result, nil)
		}
		opts = append(opts, method(name, t.Type, call, t.Type, t.Type), method(name, t.Type, call, t.Type, cel.IntType))
	}
	return append(opts,
		function("sign", cel.IntType, func(args ...ref.Val) ref.Val {
			quantity := as[resource.Quantity](args[0])
			return types.Int(quantity.Sign())
		}, t.Type),
		getter(t, "asApproximateFloat", cel.DoubleType, func(q resource.Quantity) float64 { return q.AsApproximateFloat64() }),
		getter(t, "isInteger", cel.BoolType, func(q resource.Quantity) bool {
			_, isInteger := q.AsInt64()
			return isInteger
		}),
		getter(t, "asInteger", cel.IntType, func(q resource.Quantity) ref.Val {
			if number, isInteger := q.AsInt64(); isInteger {
				return types.Int(number)
			}
			return types.NewErr("the quantity is not an integer")
		}),
	)
}

func versions() []cel.EnvOption {
	t := newOpaqueType("kubernetes.Semver", (*semver.Version).Equal)
	parse := func(args []ref.Val) (*semver.Version, error) {
		if as[bool](args[1]) {
			return parseLooseVersion(as[string](args[0]))
		}
		return semver.StrictNewVersion(as[string](args[0]))
	}
	return slices.Concat(t.parsers("semver", "isSemver", semver.StrictNewVersion), t.comparisons((*semver.Version).Compare), []cel.EnvOption{
		function("semver", t.Type, func(args ...ref.Val) ref.Val { return t.wrap(parse(args)) }, cel.StringType, cel.BoolType),
		function("isSemver", cel.BoolType, func(args ...ref.Val) ref.Val {
			_, err := parse(args)
			return types.Bool(err == nil)
		}, cel.StringType, cel.BoolType),
		getter(t, "major", cel.IntType, func(v *semver.Version) types.Int { return types.Int(v.Major()) }),
		getter(t, "minor", cel.IntType, func(v *semver.Version) types.Int { return types.Int(v.Minor()) }),
		getter(t, "patch", cel.IntType, func(v *semver.Version) types.Int { return types.Int(v.Patch()) }),
	})
}

// parseLooseVersion allows a leading v, leading zeros, and a missing minor or patch number.
func parseLooseVersion(text string) (*semver.Version, error) {
	text = strings.TrimPrefix(text, "v")
	core := text
	if end := strings.IndexAny(text, "-+"); end >= 0 {
		core = text[:end]
	}
	numbers := strings.Split(core, ".")
	if slices.Contains(numbers, "") || len(numbers) < 3 && core != text {
		return nil, errors.New("it is not a version, or a short one with a suffix")
	}
	for i, number := range numbers {
		numbers[i] = cmp.Or(strings.TrimLeft(number, "0"), "0")
	}
	return semver.StrictNewVersion(strings.Join(numbers, ".") + strings.Repeat(".0", max(0, 3-len(numbers))) + text[len(core):])
}
