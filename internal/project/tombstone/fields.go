package tombstone

import (
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/nightlearn/nightlearn/internal/model"
)

// toolArguments are the names that the coding agents' own tools give their arguments.
const toolArguments = "task command cmd workdir file_path filePath path files pattern description prompt offset limit query url"

// fieldNames lists the names that Nightlearn itself writes into runs and lessons. They are nobody's text.
var fieldNames = sync.OnceValue(func() []string {
	names := strings.Fields(toolArguments)
	seen := map[reflect.Type]bool{}

	var visit func(t reflect.Type)
	visit = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true

		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
					names = append(names, name)
				}
				visit(field.Type)
			}
		default:
		}
	}

	visit(reflect.TypeFor[model.Record]())
	visit(reflect.TypeFor[model.Run]())
	visit(reflect.TypeFor[model.Lesson]())
	return model.Set(names...)
})

// FieldsLike returns a regular expression for the field names that have a text in them, as they stand in JSON that is
// in small letters. It is empty if there are none. PostgreSQL reads it as Go does.
func FieldsLike(text string) string {
	var like []string
	for _, name := range fieldNames() {
		if name = strings.ToLower(name); strings.Contains(name, strings.ToLower(text)) {
			like = append(like, regexp.QuoteMeta(name))
		}
	}

	if len(like) == 0 {
		return ""
	}
	return `"(` + strings.Join(like, "|") + `)\\?":`
}

var anyField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(FieldsLike("")) })
