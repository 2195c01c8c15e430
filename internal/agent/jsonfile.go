package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/sys/text"
)

// Settings are edited in their syntax tree, so that comments, order and spacing stay as their owner wrote them.
// The library's own patches would either put a new value on one line, or lay out the whole file anew.

// EditJSON makes an edit of a JSON file, which may have comments.
func (s Setup) EditJSON(path string, change func(Setup, JSONObject) error) Edit {
	return Edit{Path: path, Apply: func(before string) (string, error) {
		text := before
		if strings.TrimSpace(text) == "" {
			text = "{}\n"
		}

		document, err := hujson.Parse([]byte(text))
		if err != nil {
			return "", err
		}
		root, isObject := document.Value.(*hujson.Object)
		if !isObject {
			return "", errors.New("it is not a JSON object")
		}

		if err := change(s, JSONObject{root, layoutOf(root)}); err != nil {
			return "", err
		}
		if document.String() == text {
			return before, nil
		}
		return document.String(), nil
	}}
}

// ReadSettings reads a JSON file that may have comments, or may not exist.
func ReadSettings(path string) (gjson.Result, error) {
	content, err := ReadWhole(path)
	if err != nil || len(bytes.TrimSpace(content)) == 0 {
		return gjson.Result{}, err
	}

	plain, err := hujson.Standardize([]byte(text.Decode(content)))
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", path, err)
	}
	return gjson.ParseBytes(plain), nil
}

// layout is the indentation of a container's own line, and what each level adds.
type layout struct{ indent, unit string }

func layoutOf(root *hujson.Object) layout {
	l := layout{unit: "  "}
	if len(root.Members) > 0 {
		if before := string(root.Members[0].Name.BeforeExtra); strings.Contains(before, "\n") {
			l.unit = cmp.Or(before[len(strings.TrimRight(before, " \t")):], l.unit)
		}
	}
	return l
}

func (l layout) inner() layout { return layout{indent: l.indent + l.unit, unit: l.unit} }

// encode writes a value for a place inside the container.
func (l layout) encode(value any) (hujson.ValueTrimmed, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(l.inner().indent, l.unit)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}

	parsed, err := hujson.Parse(text.Bytes())
	return parsed.Value, err
}

// openLine makes room for one more entry, and returns what goes before it. Comments at the container's end stay where they were.
func (l layout) openLine(end *hujson.Extra, isEmpty bool) hujson.Extra {
	comments := strings.TrimRight(string(*end), " \t\n")

	// Where it can, the closing bracket stays as its owner placed it, so that removing the entry gives the old text back.
	if isEmpty || comments != "" {
		*end = hujson.Extra("\n" + l.indent)
	}

	return hujson.Extra(comments + "\n" + l.inner().indent)
}

// closeLine hands the comments before a removed entry on to what follows it.
func closeLine(removed hujson.Extra, next *hujson.Extra, isEmpty bool) {
	comments := strings.TrimRight(string(removed), " \t\n")
	if comments != "" && !bytes.HasPrefix(*next, []byte("\n")) {
		comments += "\n"
	}

	*next = hujson.Extra(comments + string(*next))
	if isEmpty && len(bytes.TrimSpace(*next)) == 0 {
		*next = nil
	}
}

// JSONObject is an object in a settings file that is being edited.
type JSONObject struct {
	*hujson.Object
	layout
}

func (o JSONObject) index(name string) int {
	if o.Object == nil {
		return -1
	}
	return slices.IndexFunc(o.Members, func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == name })
}

func (o JSONObject) get(name string) hujson.ValueTrimmed {
	if i := o.index(name); i >= 0 {
		return o.Members[i].Value.Value
	}
	return nil
}

func (o JSONObject) text(name string) string {
	if literal, isLiteral := o.get(name).(hujson.Literal); isLiteral {
		return literal.String()
	}
	return ""
}

func (o JSONObject) list(name string) JSONList {
	array, _ := o.get(name).(*hujson.Array)
	return JSONList{array, o.inner()}
}

func (o JSONObject) set(name string, value any) error {
	encoded, err := o.encode(value)
	if err != nil {
		return err
	}

	if old := o.get(name); old == nil || !sameJSON(old, encoded) {
		o.put(name, encoded)
	}
	return nil
}

func sameJSON(a, b hujson.ValueTrimmed) bool {
	x := hujson.Value{Value: a}.Clone()
	y := hujson.Value{Value: b}.Clone()
	x.Minimize()
	y.Minimize()
	return x.String() == y.String()
}

func (o JSONObject) put(name string, value hujson.ValueTrimmed) {
	if i := o.index(name); i >= 0 {
		o.Members[i].Value.Value = value
		return
	}

	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: o.openLine(&o.AfterExtra, len(o.Members) == 0), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	}

	// To the library, space after the last value means a trailing comma.
	if n := len(o.Members); n > 0 && o.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{}
	}
	o.Members = append(o.Members, member)
}

func (o JSONObject) remove(name string) {
	i := o.index(name)
	if i < 0 {
		return
	}

	removed := o.Members[i]
	o.Members = slices.Delete(o.Members, i, i+1)
	if i < len(o.Members) {
		closeLine(removed.Name.BeforeExtra, &o.Members[i].Name.BeforeExtra, false)
		return
	}

	closeLine(removed.Name.BeforeExtra, &o.AfterExtra, i == 0)
	if i > 0 {
		o.Members[i-1].Value.AfterExtra = removed.Value.AfterExtra
	}
}

// Within changes the object under a name. It is added if the change fills it, and removed if the change empties it.
func (o JSONObject) Within(name string, change func(JSONObject) error) error {
	inner, isObject := cmp.Or[hujson.ValueTrimmed](o.get(name), &hujson.Object{}).(*hujson.Object)
	if !isObject {
		return fmt.Errorf("%s is not an object", name)
	}

	before := len(inner.Members)
	err := change(JSONObject{inner, o.inner()})
	o.settle(name, inner, before, len(inner.Members), inner.AfterExtra)
	return err
}

// WithinList is within, for a list.
func (o JSONObject) WithinList(name string, change func(JSONList) error) error {
	inner, isList := cmp.Or[hujson.ValueTrimmed](o.get(name), &hujson.Array{}).(*hujson.Array)
	if !isList {
		return fmt.Errorf("%s is not a list", name)
	}

	before := len(inner.Elements)
	err := change(JSONList{inner, o.inner()})
	o.settle(name, inner, before, len(inner.Elements), inner.AfterExtra)
	return err
}

func (o JSONObject) settle(name string, container hujson.ValueTrimmed, entriesBefore, entries int, comments hujson.Extra) {
	switch {
	case entries > 0:
		o.put(name, container)
	case entriesBefore > 0 && len(comments) == 0:
		o.remove(name)
	}
}

// JSONList is a list in such a file.
type JSONList struct {
	*hujson.Array
	layout
}

// objects returns one for each element. That of an element which is no object has no members.
func (l JSONList) objects() []JSONObject {
	if l.Array == nil {
		return nil
	}

	objects := make([]JSONObject, len(l.Elements))
	for i, element := range l.Elements {
		object, _ := element.Value.(*hujson.Object)
		objects[i] = JSONObject{object, l.inner()}
	}
	return objects
}

// IndexOf returns the place of a text in the list, or -1.
func (l JSONList) IndexOf(text string) int {
	return slices.IndexFunc(l.Elements, func(element hujson.Value) bool {
		literal, isLiteral := element.Value.(hujson.Literal)
		return isLiteral && literal.String() == text
	})
}

// Add appends a value.
func (l JSONList) Add(value any) error {
	encoded, err := l.encode(value)
	if err != nil {
		return err
	}

	element := hujson.Value{BeforeExtra: l.openLine(&l.AfterExtra, len(l.Elements) == 0), Value: encoded}
	if n := len(l.Elements); n > 0 && l.Elements[n-1].AfterExtra != nil {
		element.AfterExtra = hujson.Extra{}
	}
	l.Elements = append(l.Elements, element)
	return nil
}

// Remove takes out one element, and keeps the comments around it.
func (l JSONList) Remove(i int) {
	removed := l.Elements[i]
	l.Elements = slices.Delete(l.Elements, i, i+1)
	if i < len(l.Elements) {
		closeLine(removed.BeforeExtra, &l.Elements[i].BeforeExtra, false)
		return
	}

	closeLine(removed.BeforeExtra, &l.AfterExtra, i == 0)
	if i > 0 {
		l.Elements[i-1].AfterExtra = removed.AfterExtra
	}
}
