// Package document reads a file that people write, in JSON or YAML, into a type with JSON tags.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"go.yaml.in/yaml/v3"
)

// ErrEmpty is the error for a file that holds nothing, or only comments.
var ErrEmpty = errors.New("the file is empty")

// Decode refuses unknown keys, since a misspelt precondition or limit would otherwise be dropped without a word.
func Decode(content []byte, into any) error {
	content, err := asJSON([]byte(text.Decode(content)))
	if err != nil {
		return fmt.Errorf("neither JSON nor YAML that JSON could hold: %w", err)
	}
	if string(content) == "null" {
		return ErrEmpty
	}

	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: a %s does not belong there", wrong.Field, wrong.Value)
	}
	return err
}

// asJSON does not use sigs.k8s.io/yaml, which follows YAML 1.1 and so turns a fact called "on" or "y" into "true".
func asJSON(content []byte) ([]byte, error) {
	if json.Valid(content) {
		return content, nil
	}

	var tree any
	if err := yaml.Unmarshal(content, &tree); err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}
