package kubecel

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

func lists() []cel.EnvOption {
	item := cel.TypeParamType("A")
	opts := []cel.EnvOption{
		method("indexOf", cel.IntType, indexOf, cel.ListType(item), item),
		method("lastIndexOf", cel.IntType, lastIndexOf, cel.ListType(item), item),
	}
	for _, zero := range []ref.Val{types.IntZero, types.Uint(0), types.Double(0), types.Duration{}} {
		t := zero.Type().(*cel.Type)
		opts = append(opts, method("sum", t, func(args ...ref.Val) ref.Val { return sum(zero, itemsOf(args[0])) }, cel.ListType(t)))
	}
	for _, t := range []*cel.Type{
		cel.IntType, cel.UintType, cel.DoubleType, cel.BoolType, cel.DurationType, cel.TimestampType, cel.StringType, cel.BytesType,
	} {
		opts = append(opts,
			method("isSorted", cel.BoolType, isSorted, cel.ListType(t)),
			method("min", t, func(args ...ref.Val) ref.Val { return extreme(itemsOf(args[0]), types.IntOne) }, cel.ListType(t)),
			method("max", t, func(args ...ref.Val) ref.Val { return extreme(itemsOf(args[0]), types.IntNegOne) }, cel.ListType(t)),
		)
	}
	return opts
}

func itemsOf(list ref.Val) (items []ref.Val) {
	for iterator := list.(traits.Iterable).Iterator(); iterator.HasNext() == types.True; {
		items = append(items, iterator.Next())
	}
	return items
}

func indexOf(args ...ref.Val) ref.Val {
	return types.Int(slices.IndexFunc(itemsOf(args[0]), func(item ref.Val) bool { return item.Equal(args[1]) == types.True }))
}

func lastIndexOf(args ...ref.Val) ref.Val {
	for i, item := range slices.Backward(itemsOf(args[0])) {
		if item.Equal(args[1]) == types.True {
			return types.Int(i)
		}
	}
	return types.IntNegOne
}

func sum(total ref.Val, items []ref.Val) ref.Val {
	for _, item := range items {
		adder, ok := total.(traits.Adder)
		if !ok {
			break // total is an error
		}
		total = adder.Add(item)
	}
	return total
}

// compare returns -1, 0, 1 or an error.
func compare(a, b ref.Val) ref.Val {
	if comparer, ok := a.(traits.Comparer); ok {
		return comparer.Compare(b)
	}
	return types.MaybeNoSuchOverloadErr(a)
}

func isSorted(args ...ref.Val) ref.Val {
	items := itemsOf(args[0])
	for i := 1; i < len(items); i++ {
		if compare(items[i-1], items[i]) == types.IntOne {
			return types.False
		}
	}
	return types.True
}

// extreme returns the least item if worse is 1, and the greatest if it is -1.
func extreme(items []ref.Val, worse types.Int) ref.Val {
	if len(items) == 0 {
		return types.NewErr("an empty list has no least or greatest item")
	}
	best := items[0]
	for _, item := range items[1:] {
		if compare(best, item) == worse {
			best = item
		}
	}
	return best
}
