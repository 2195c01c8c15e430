package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// setting is one leaf of a Config.
type setting struct {
	key, env string
	tag      reflect.StructTag
	value    reflect.Value
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

func (c *Config) settings() []setting {
	var all []setting
	for section, sectionValue := range reflect.ValueOf(c).Elem().Fields() {
		for field, value := range sectionValue.Fields() {
			key := section.Tag.Get("yaml") + "." + field.Tag.Get("yaml")
			env := field.Tag.Get("env")
			if env == "" {
				env = "NIGHTLEARN_" + strings.ToUpper(strings.ReplaceAll(wordStart.ReplaceAllString(key, "${1}_$2"), ".", "_"))
			}
			all = append(all, setting{key: key, env: env, tag: field.Tag, value: value})
		}
	}

	return all
}

// setText takes a value from the environment. Strings are literal; a list may omit its brackets.
func (s setting) setText(text string) error {
	if s.value.Kind() == reflect.String {
		return s.set(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text})
	}
	if s.value.Kind() == reflect.Slice && !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}

	var node yaml.Node
	if yaml.Unmarshal([]byte(text), &node) != nil || len(node.Content) == 0 {
		return fmt.Errorf("%q is not %s", text, s.wanted())
	}
	return s.set(node.Content[0])
}

func (s setting) set(node *yaml.Node) error {
	// The YAML library would round 2.5 down to fit an int.
	fraction := s.value.Kind() == reflect.Int && node.ShortTag() == "!!float"
	if fraction || node.Decode(s.value.Addr().Interface()) != nil {
		return fmt.Errorf("%q is not %s", node.Value, s.wanted())
	}
	if options := strings.Fields(s.tag.Get("oneof")); len(options) > 0 && !slices.Contains(options, s.value.String()) {
		return fmt.Errorf("%q is not one of %s", node.Value, strings.Join(options, ", "))
	}
	if low, high, bounded := strings.Cut(s.tag.Get("range"), " "); bounded {
		return s.checkRange(low, high)
	}
	return nil
}

func (s setting) checkRange(low, high string) error {
	parse := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	if s.isDuration() {
		parse = func(text string) (float64, error) {
			d, err := time.ParseDuration(text)
			return float64(d), err
		}
	}

	least, errLow := parse(low)
	most, errHigh := parse(high)
	if value := s.value.Convert(reflect.TypeFor[float64]()).Float(); !(value >= least && value <= most) {
		return fmt.Errorf("%v is outside %s to %s", s.value, low, high)
	}
	return errors.Join(errLow, errHigh)
}

func (s setting) isDuration() bool { return s.value.Type() == reflect.TypeFor[time.Duration]() }

func (s setting) wanted() string {
	if s.isDuration() {
		return "a duration such as 90s or 1h"
	}
	return map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Float64: "a number",
		reflect.String: "text", reflect.Slice: "a list of the right type",
	}[s.value.Kind()]
}

// Value is a setting as `config show` prints it.
type Value struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
	Env   string `json:"env"`
}

// PlainVariables names the variables of the settings that are no secrets.
func (c *Config) PlainVariables() []string {
	var names []string
	for _, s := range c.settings() {
		if s.tag.Get("secret") == "" {
			names = append(names, s.env)
		}
	}
	return names
}

// Values lists the settings in force, with secrets hidden.
func (c *Config) Values() []Value {
	var values []Value
	for _, s := range c.settings() {
		value := s.value.Interface()
		switch {
		case s.tag.Get("secret") != "" && !s.value.IsZero():
			value = "(hidden)"
		case s.isDuration():
			value = fmt.Sprint(value)
		case s.value.Kind() == reflect.Slice && s.value.IsNil():
			value = []string{}
		}
		values = append(values, Value{Key: s.key, Value: value, Env: s.env})
	}

	return values
}
