package diff

import (
	"slices"
	"sync"

	"github.com/regraft/regraft"
)

// PathIndex finds values by the fields that they are about, in time that does not grow with their number.
// It is safe for concurrent use. A nil *PathIndex is an empty one.
type PathIndex[T any] struct {
	values []T
	pathOf func(T) regraft.FieldPath

	once sync.Once
	// at and inside hold the positions of the values that are at a path, and of those below it.
	at, inside map[regraft.FieldPath][]int
}

// IndexPaths returns an index for each owner, such as a resource, that has any of the values.
func IndexPaths[Owner comparable, T any](values []T, ownerOf func(T) Owner, pathOf func(T) regraft.FieldPath) map[Owner]*PathIndex[T] {
	indexes := map[Owner]*PathIndex[T]{}
	for _, value := range values {
		owner := ownerOf(value)
		if indexes[owner] == nil {
			indexes[owner] = &PathIndex[T]{pathOf: pathOf}
		}
		indexes[owner].values = append(indexes[owner].values, value)
	}
	return indexes
}

// HolderOf returns the resource that a place is in, or else its file: the place without a line and a path.
func HolderOf(at regraft.Location) regraft.Location {
	return regraft.Location{File: at.File, Resource: at.Resource}
}

// LocationIndex finds values by their places. It has a [PathIndex] for each [HolderOf] those.
type LocationIndex[T any] map[regraft.Location]*PathIndex[T]

// IndexLocations returns the index of values that each have a place.
func IndexLocations[T any](values []T, locationOf func(T) regraft.Location) LocationIndex[T] {
	return IndexPaths(values,
		func(value T) regraft.Location { return HolderOf(locationOf(value)) },
		func(value T) regraft.FieldPath { return locationOf(value).Path })
}

// Overlapping is [PathIndex.Overlapping] in the resource or file of a place.
func (x LocationIndex[T]) Overlapping(at regraft.Location) []T {
	return x[HolderOf(at)].Overlapping(at.Path)
}

// Overlapping returns, in their order, the values at a field, at what holds the field, and at what it holds.
func (x *PathIndex[T]) Overlapping(path regraft.FieldPath) (found []T) {
	const few = 32
	if x == nil {
		return nil
	}
	if len(x.values) <= few {
		for _, value := range x.values {
			if own := x.pathOf(value); own.Contains(path) || path.Contains(own) {
				found = append(found, value)
			}
		}
		return found
	}
	x.once.Do(x.build)
	positions := slices.Concat(x.at[path], x.inside[path])
	for _, holder := range holdersOf(path) {
		positions = append(positions, x.at[holder]...)
	}
	slices.Sort(positions)
	for _, i := range positions {
		found = append(found, x.values[i])
	}
	return found
}

func (x *PathIndex[T]) build() {
	x.at, x.inside = map[regraft.FieldPath][]int{}, map[regraft.FieldPath][]int{}
	for i, value := range x.values {
		path := x.pathOf(value)
		x.at[path] = append(x.at[path], i)
		for _, holder := range holdersOf(path) {
			x.inside[holder] = append(x.inside[holder], i)
		}
	}
}

// holdersOf returns the other paths that contain a path.
func holdersOf(path regraft.FieldPath) (holders []regraft.FieldPath) {
	for end := range len(path) {
		if path[:end].Contains(path) {
			holders = append(holders, path[:end])
		}
	}
	return holders
}
