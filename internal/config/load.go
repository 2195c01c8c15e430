package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Containers often lack a time zone database.

	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"

	"go.yaml.in/yaml/v3"
)

// Load reads the named file, else $NIGHTLEARN_CONFIG, else the user's nightlearn/config.yaml if there is one.
// The environment overrides the file.
func Load(path string) (Config, error) {
	c := Default()
	if err := c.readFile(path); err != nil {
		return c, err
	}

	for _, s := range c.settings() {
		if text := os.Getenv(s.env); text != "" {
			if err := s.setText(text); err != nil {
				return c, fmt.Errorf("%s: %w", s.env, err)
			}
		}
	}
	c.Plans.File = cmp.Or(c.Plans.File, defaultPlansFile())
	return c, errors.Join(c.check(), c.Capture.check())
}

// fileOf returns the file of settings, and whether that is the usual one, which need not exist. A user with no home has none.
func fileOf(named string) (path string, isUsual bool) {
	if path = cmp.Or(named, os.Getenv("NIGHTLEARN_CONFIG")); path != "" {
		return path, false
	}

	dir, err := os.UserConfigDir()
	if err != nil {
		return "", true
	}
	return filepath.Join(dir, "nightlearn", "config.yaml"), true
}

// Append adds a setting to the end of the file that Load reads, as a document of its own, and returns the file's path.
func Append(named, key, value string) (string, error) {
	path, _ := fileOf(named)
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return path, fmt.Errorf("read settings: %w", err)
	}

	if len(before) > 0 {
		before = append(bytes.TrimRight(before, "\r\n"), "\n---\n"...)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return path, fmt.Errorf("write settings: %w", err)
	}
	return path, atomicfile.Write(path, 0o600, fmt.Appendf(before, "%s: %s\n", key, value))
}

func (c *Config) readFile(path string) error {
	path, optional := fileOf(path)
	if path == "" {
		return nil
	}

	text, err := os.ReadFile(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read settings: %w", err)
	}

	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := c.apply(document.Content[0], "", map[string]bool{}); err != nil {
			return fmt.Errorf("%s:%w", path, err)
		}
	}
}

// apply takes the settings under a node, whose keys may be nested or dotted.
func (c *Config) apply(node *yaml.Node, key string, seen map[string]bool) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	all := c.settings()
	empty := node.ShortTag() == "!!null"
	if i := slices.IndexFunc(all, func(s setting) bool { return s.key == key }); i >= 0 {
		if seen[key] {
			return fmt.Errorf("%d: %s is set twice", node.Line, key)
		}
		seen[key] = true
		if empty {
			return nil
		}
		if err := all[i].set(node); err != nil {
			return fmt.Errorf("%d: %s: %w", node.Line, key, err)
		}
		return nil
	}

	if key != "" && !slices.ContainsFunc(all, func(s setting) bool { return strings.HasPrefix(s.key, key+".") }) {
		return fmt.Errorf("%d: unknown key %s; `nightlearn config show` lists the keys", node.Line, key)
	}
	if node.Kind != yaml.MappingNode && !empty {
		return fmt.Errorf("%d: expected keys and values under %q", node.Line, key)
	}

	for pair := range slices.Chunk(node.Content, 2) {
		if err := c.apply(pair[1], strings.TrimPrefix(key+"."+pair[0].Value, "."), seen); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) check() error {
	if _, err := c.Schedule.Clock(); err != nil {
		return err
	}
	if _, err := c.Schedule.Location(); err != nil {
		return err
	}
	if len(c.Schedule.Days) == 0 || slices.Min(c.Schedule.Days) < 0 || slices.Max(c.Schedule.Days) > 6 {
		return fmt.Errorf("schedule.days: %v must list days from 0 (Sunday) to 6", c.Schedule.Days)
	}

	if c.Temporal.TaskQueue == "" {
		return errors.New("temporal.taskQueue: must not be empty")
	}
	if (len(c.Sandbox.Command) == 0) != (c.Sandbox.Scenarios == "") {
		return errors.New("sandbox.command and sandbox.scenarios: set both or neither")
	}

	for key, address := range map[string]string{
		"languageModel.url": c.LanguageModel.URL, "languageModel.fallbackUrl": c.LanguageModel.FallbackURL,
		"monitor.webhook": c.Monitor.Webhook, "temporal.ui": c.Temporal.UI,
	} {
		if u, err := url.Parse(address); address != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
			return fmt.Errorf("%s: must be an http or https URL", key)
		}
	}
	return nil
}

// Clock returns the time of day at which the night starts.
func (s Schedule) Clock() (time.Time, error) {
	clock, err := time.Parse("15:04", s.At)
	if err != nil {
		return clock, fmt.Errorf("schedule.at: %q is not a time such as 02:00", s.At)
	}
	return clock, nil
}

// Location returns the schedule's time zone, always under its IANA name, which Temporal needs.
func (s Schedule) Location() (*time.Location, error) {
	if s.TimeZone == "" || s.TimeZone == "Local" {
		return machineZone(), nil
	}
	location, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("schedule.timeZone: %q is not a zone such as Europe/Berlin", s.TimeZone)
	}
	return location, nil
}

// machineZone falls back to UTC when neither TZ nor /etc/localtime names a zone. `schedule show` prints the result.
func machineZone() *time.Location {
	names := []string{strings.TrimPrefix(os.Getenv("TZ"), ":")}
	if target, err := os.Readlink("/etc/localtime"); err == nil {
		_, name, _ := strings.Cut(target, "zoneinfo/")
		names = append(names, name)
	}

	for _, name := range names {
		if location, err := time.LoadLocation(name); name != "" && err == nil {
			return location
		}
	}
	return time.UTC
}
