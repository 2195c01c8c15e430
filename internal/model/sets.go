package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Overlap reports whether two short lists share an item.
func Overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}

// Admits reports whether a scope holds the name. An empty scope holds every name.
func Admits(scope []string, name string) bool {
	return len(scope) == 0 || slices.Contains(scope, name)
}

func intersect(a, b []string) bool { return len(a) == 0 || len(b) == 0 || Overlap(a, b) }

func includes(outer, inner []string) bool {
	return len(outer) == 0 ||
		len(inner) > 0 && !slices.ContainsFunc(inner, func(name string) bool { return !slices.Contains(outer, name) })
}

// Set returns the distinct items, sorted, in a new slice.
func Set(items ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// Without returns the items less the given ones, in a new slice.
func Without(items []string, dropped ...string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(dropped, item) })
}

// SortedKeys returns a map's keys in order, for results that do not depend on map iteration.
func SortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// Filter returns the items that pass, in a new slice.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// GroupBy splits items by a key, keeping their order.
func GroupBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// NotNil makes a nil slice empty, so that JSON shows [] and not null.
func NotNil[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// PageOf cuts a page from a list that is computed whole. Its cursor is a place in that list.
func PageOf[T any](items []T, cursor string, limit int) (wire.Page[T], error) {
	start, err := strconv.Atoi(cmp.Or(cursor, "0"))
	if err != nil || start < 0 {
		return wire.Page[T]{}, Errorf(ErrInvalid, "cursor %q is not one that a list gave", cursor)
	}

	rest := NotNil(items[min(start, len(items)):])
	if len(rest) <= limit {
		return wire.Page[T]{Items: rest}, nil
	}
	return wire.Page[T]{Items: rest[:limit], Next: strconv.Itoa(start + limit)}, nil
}
