package model

import (
	"cmp"
	"strconv"

	"github.com/nightlearn/nightlearn/client/wire"
)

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
