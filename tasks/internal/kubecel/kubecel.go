// Package kubecel evaluates CEL as a Kubernetes API server does.
//
// It declares the functions that Kubernetes adds to CEL, on the parsers that Kubernetes uses for them.
// Their home, k8s.io/apiserver/pkg/cel/library, links the API types, the feature gates and a metrics
// registry, which would make the command start half again as slowly. A test in package guardrail holds
// these functions to a real API server.
package kubecel

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
)

// CostLimit is what an API server allows one evaluation to cost.
const CostLimit = 1_000_000

// NewEnv returns the environment of Kubernetes 1.33 without the authorizer, extended by opts.
func NewEnv(opts ...cel.EnvOption) (*cel.Env, error) {
	return cel.NewEnv(slices.Concat([]cel.EnvOption{
		cel.HomogeneousAggregateLiterals(),
		cel.DefaultUTCTimeZone(true),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
		ext.Strings(ext.StringsVersion(2)),
		ext.Sets(),
		ext.TwoVarComprehensions(),
	}, quantities(), versions(), addresses(), urls(), lists(), regexps(), formats(), opts)...)
}

// CompileCondition compiles an expression that must be true or false.
func CompileCondition(env *cel.Env, expression string, costLimit uint64) (cel.Program, error) {
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if kind := ast.OutputType(); !kind.IsExactType(cel.BoolType) && !kind.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression gives %s; make it a condition that is true or false", kind)
	}
	return env.Program(ast, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(100))
}

// opaqueType is a CEL type whose values are Go values of type T.
type opaqueType[T any] struct {
	*cel.Type
	equal func(a, b T) bool
}

func newOpaqueType[T any](name string, equal func(a, b T) bool) opaqueType[T] {
	return opaqueType[T]{cel.OpaqueType(name), equal}
}

// wrap returns a value of the type, or err as a CEL error.
func (t opaqueType[T]) wrap(value T, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return opaqueValue[T]{t, value}
}

// parsers declares the function that converts a string to the type, and the one that tells whether it could.
func (t opaqueType[T]) parsers(convert, test string, parse func(string) (T, error)) []cel.EnvOption {
	return []cel.EnvOption{
		function(convert, t.Type, func(args ...ref.Val) ref.Val { return t.wrap(parse(as[string](args[0]))) }, cel.StringType),
		function(test, cel.BoolType, func(args ...ref.Val) ref.Val {
			_, err := parse(as[string](args[0]))
			return types.Bool(err == nil)
		}, cel.StringType),
	}
}

// getter declares a method without arguments. get returns a Go value that CEL knows, or a CEL value.
func getter[T, R any](t opaqueType[T], name string, result *cel.Type, get func(T) R) cel.EnvOption {
	return method(name, result, func(args ...ref.Val) ref.Val {
		return types.DefaultTypeAdapter.NativeToValue(get(as[T](args[0])))
	}, t.Type)
}

// comparisons declares the methods of an ordered type.
func (t opaqueType[T]) comparisons(compare func(a, b T) int) []cel.EnvOption {
	order := func(args []ref.Val) int { return compare(as[T](args[0]), as[T](args[1])) }
	return []cel.EnvOption{
		method("compareTo", cel.IntType, func(args ...ref.Val) ref.Val { return types.Int(order(args)) }, t.Type, t.Type),
		method("isLessThan", cel.BoolType, func(args ...ref.Val) ref.Val { return types.Bool(order(args) < 0) }, t.Type, t.Type),
		method("isGreaterThan", cel.BoolType, func(args ...ref.Val) ref.Val { return types.Bool(order(args) > 0) }, t.Type, t.Type),
	}
}

type opaqueValue[T any] struct {
	of    opaqueType[T]
	value T
}

func (v opaqueValue[T]) Type() ref.Type { return v.of.Type }
func (v opaqueValue[T]) Value() any     { return v.value }

func (v opaqueValue[T]) Equal(other ref.Val) ref.Val {
	same, ok := other.(opaqueValue[T])
	if !ok {
		return types.MaybeNoSuchOverloadErr(other)
	}
	return types.Bool(v.of.equal(v.value, same.value))
}

func (v opaqueValue[T]) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("a %s cannot be converted to %s", v.of.Type, to)
}

func (v opaqueValue[T]) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return v.of.Type
	}
	return types.NewErr("a %s cannot be converted to %s", v.of.Type, to.TypeName())
}

// as returns the Go value of an argument. CEL has checked the argument's type against the declaration.
func as[T any](arg ref.Val) T { return arg.Value().(T) }

func function(name string, result *cel.Type, call func(...ref.Val) ref.Val, args ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload(fmt.Sprint(name, args), args, result, cel.FunctionBinding(call)))
}

// method declares a function that is called on its first argument.
func method(name string, result *cel.Type, call func(...ref.Val) ref.Val, args ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.MemberOverload(fmt.Sprint(".", name, args), args, result, cel.FunctionBinding(call)))
}
