// Package junit reads JUnit XML reports, in the dialects of the common test runners.
package junit

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// Result is how a test case ended. A case with several results has the worst.
type Result string

// The results.
const (
	Passed  Result = "passed"
	Skipped Result = "skipped"
	Failed  Result = "failed"
	Errored Result = "error"
)

// Case is one <testcase>. The counts in a report's header are often wrong, and are not read.
type Case struct {
	Suite, Class, Name string
	// Started is the suite's timestamp, as written.
	Started string
	Seconds *float64
	Result  Result
	Message string
	Line    int `json:"-"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type testcase struct {
	Class    string    `xml:"classname,attr"`
	Name     string    `xml:"name,attr"`
	Time     string    `xml:"time,attr"`
	Status   string    `xml:"status,attr"`
	Errors   []problem `xml:"error"`
	Failures []problem `xml:"failure"`
	Skipped  []problem `xml:"skipped"`
}

// Read returns a report's cases. With an error it also returns those before the damage.
func Read(r io.Reader) (cases []Case, err error) {
	source := newTokens(r)
	decoder := xml.NewTokenDecoder(source)
	kept := 0
	var suites []Case
	for rooted := false; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && rooted {
			return cases, nil
		} else if err != nil {
			return cases, fmt.Errorf("not a whole JUnit report: %w", err)
		}

		switch element := token.(type) {
		case xml.StartElement:
			name := element.Name.Local
			if !rooted && name != "testsuites" && name != "testsuite" {
				return nil, fmt.Errorf("not a JUnit report: the root is <%s>, not <testsuites> or <testsuite>", name)
			}

			rooted = true
			c := Case{}
			if len(suites) > 0 {
				c = suites[len(suites)-1]
			}
			if name == "testcase" {
				c.Line, _ = source.InputPos()
				if err := c.read(decoder, element); err != nil {
					return cases, fmt.Errorf("not a whole JUnit report: %w", err)
				}

				kept += c.size()
				if len(cases) == maxCases || kept > maxKeptBytes {
					return nil, fmt.Errorf("line %d: the report has more than %d cases, or %d MiB of names and messages", c.Line, maxCases, maxKeptBytes>>20)
				}
				cases = append(cases, c)
			} else if strings.HasPrefix(name, "testsuite") {
				suites = append(suites, Case{Suite: attribute(element, "name"), Started: cmp.Or(attribute(element, "timestamp"), c.Started)})
			}
		case xml.EndElement:
			if strings.HasPrefix(element.Name.Local, "testsuite") {
				suites = suites[:len(suites)-1]
			}
		}
	}
}

// charset takes UTF-16 as already decoded: the declaration could not have been read otherwise.
func charset(label string, r io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(label), "utf") {
		return r, nil
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder().Reader(r), nil
}

func attribute(element xml.StartElement, name string) string {
	if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return uncoloured(element.Attr[i].Value)
	}
	return ""
}

func (c *Case) read(decoder *xml.Decoder, start xml.StartElement) error {
	var t testcase
	if err := decoder.DecodeElement(&t, &start); err != nil {
		return err
	}

	c.Class = uncoloured(t.Class)
	c.Name = uncoloured(t.Name)
	c.Result = Passed

	// Surefire writes 1,234.5, and runners in some locales 0,5.
	comma := map[bool]string{true: "", false: "."}[strings.Contains(t.Time, ".")]
	if seconds, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(t.Time), ",", comma), 64); err == nil && seconds >= 0 && seconds < 1e9 {
		c.Seconds = &seconds
	}

	switch {
	case len(t.Errors) > 0:
		c.Result = Errored
	case len(t.Failures) > 0:
		c.Result = Failed
	case len(t.Skipped) > 0 || slices.Contains([]string{"skipped", "disabled", "notrun"}, t.Status):
		c.Result = Skipped
	}

	if problems := slices.Concat(t.Errors, t.Failures); len(problems) > 0 {
		c.Message = cmp.Or(strings.TrimSpace(uncoloured(problems[0].Message+"\n"+strings.TrimSpace(problems[0].Text))), string(c.Result))
	}
	return nil
}

// Tally counts the cases that ran, and those of them that passed.
func Tally(cases []Case) (ran, passed int) {
	for _, c := range cases {
		if c.Result != Skipped {
			ran++
		}
		if c.Result == Passed {
			passed++
		}
	}
	return ran, passed
}
