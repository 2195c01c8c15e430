package db

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Conditions builds a WHERE clause of only the filters in use, so that each combination gets a plan of its own.
type Conditions struct {
	SQL  string
	Args []any
}

// Arg returns the placeholder of a new parameter. The first is $2, after the project.
func (c *Conditions) Arg(value any) string {
	c.Args = append(c.Args, value)
	return "$" + strconv.Itoa(len(c.Args)+1)
}

// Add puts a placeholder for each value into a condition.
func (c *Conditions) Add(format string, values ...any) {
	c.SQL += " AND " + fmt.Sprintf(format, Column(values, func(value any) any { return c.Arg(value) })...)
}

// AddIfSet is Add for a filter that is off when its value is empty.
func (c *Conditions) AddIfSet(format, value string) {
	if value != "" {
		c.Add(format, value)
	}
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// Containing returns a LIKE pattern for each word, and nil for no words.
func Containing(words []string) []string {
	var patterns []string
	for _, word := range words {
		patterns = append(patterns, "%"+likeEscapes.Replace(word)+"%")
	}
	return patterns
}

// MaxSearchBytes bounds a search, whose time grows with its words.
const MaxSearchBytes = 4000

// CheckSearch refuses a search that is too long.
func CheckSearch(text string) error {
	if len(text) > MaxSearchBytes {
		return model.Errorf(model.ErrInvalid, "search: must have at most %d bytes", MaxSearchBytes)
	}
	return nil
}
