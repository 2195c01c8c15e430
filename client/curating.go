package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
)

// PatternFilter narrows a list of patterns. Empty fields match all.
type PatternFilter struct {
	Statuses            []Status
	Source              Source
	AgentType, TaskType string
	// Search has words that must all occur in a pattern, in any order and case.
	Search string
}

// Patterns lists patterns, newest first.
func (c *Client) Patterns(ctx context.Context, f PatternFilter) iter.Seq2[Pattern, error] {
	statuses := make([]string, len(f.Statuses))
	for i, status := range f.Statuses {
		statuses[i] = string(status)
	}
	return list[Pattern](ctx, c, "patterns",
		"status", strings.Join(statuses, ","), "source", string(f.Source), "agentType", f.AgentType, "taskType", f.TaskType, "search", f.Search)
}

// Pattern returns a pattern.
func (c *Client) Pattern(ctx context.Context, id string) (Pattern, error) {
	return call[Pattern](ctx, c, get(item("patterns", id), nil))
}

// Versions lists a pattern as it was at each version, newest first.
func (c *Client) Versions(ctx context.Context, id string) iter.Seq2[Pattern, error] {
	return list[Pattern](ctx, c, item("patterns", id)+"/versions")
}

// AddPattern puts a person's advice on trial.
func (c *Client) AddPattern(ctx context.Context, p NewPattern) (Pattern, error) {
	return call[Pattern](ctx, c, post("patterns", p))
}

// Decide makes a new version of a pattern.
func (c *Client) Decide(ctx context.Context, id string, ruling Ruling, d Decision) (Pattern, error) {
	return call[Pattern](ctx, c, post(item("patterns", id)+"/"+string(ruling), d))
}

// EditPattern makes a new version of a pattern. If its advice changes, its trial starts again.
func (c *Client) EditPattern(ctx context.Context, id string, edit PatternEdit) (Pattern, error) {
	return call[Pattern](ctx, c, post(item("patterns", id)+"/edit", edit))
}

// Validate runs the worker's sandbox scenarios with and without a pattern.
func (c *Client) Validate(ctx context.Context, id string, wait bool) (SandboxRun, error) {
	r := post(item("patterns", id)+"/validate", nil)
	if wait {
		r.query = params("wait", "true")
	}
	return call[SandboxRun](ctx, c, r)
}

// Dream starts a cycle that dreams even without new runs.
func (c *Client) Dream(ctx context.Context, r DreamRequest) (Cycle, error) {
	return call[Cycle](ctx, c, post("dreams", r))
}

// Dreams lists dreams, newest first.
func (c *Client) Dreams(ctx context.Context) iter.Seq2[Dream, error] {
	return list[Dream](ctx, c, "dreams")
}

// Insights lists insights of one type or, given "", of all.
func (c *Client) Insights(ctx context.Context, only InsightType) iter.Seq2[Insight, error] {
	return list[Insight](ctx, c, "insights", "type", string(only))
}

// ApplyInsight keeps an insight for good, and puts an untested one on trial.
func (c *Client) ApplyInsight(ctx context.Context, id, note string) (Insight, error) {
	return call[Insight](ctx, c, post(item("insights", id)+"/apply", Decision{Reason: note}))
}

// RejectInsight retires an insight's pattern.
func (c *Client) RejectInsight(ctx context.Context, id, reason string) (Insight, error) {
	return call[Insight](ctx, c, post(item("insights", id)+"/reject", Decision{Reason: reason}))
}

// Neighbourhood finds a concept by its id or a part of its content.
func (c *Client) Neighbourhood(ctx context.Context, concept string) (Neighbourhood, error) {
	return call[Neighbourhood](ctx, c, get("graph", params("concept", concept)))
}

// Transfer offers patterns to other agent types, and reports on each offer.
func (c *Client) Transfer(ctx context.Context, r TransferRequest) ([]Transfer, error) {
	page, err := call[Page[Transfer]](ctx, c, post("transfers", r))
	return page.Items, err
}

// Transfers lists the copies made. An empty name matches every agent type.
func (c *Client) Transfers(ctx context.Context, from, to string) iter.Seq2[Transfer, error] {
	return list[Transfer](ctx, c, "transfers", "from", from, "to", to)
}

// TransferStatus counts transfers by result.
func (c *Client) TransferStatus(ctx context.Context) (TransferStatus, error) {
	return call[TransferStatus](ctx, c, get("transfers/status", nil))
}

// Compatibility scores pairs of agent types. An empty name matches every one.
func (c *Client) Compatibility(ctx context.Context, from, to string) iter.Seq2[Compatibility, error] {
	return list[Compatibility](ctx, c, "compatibility", "from", from, "to", to)
}

// Forget deletes something and what was derived from it, and keeps it from being stored again.
func (c *Client) Forget(ctx context.Context, r ForgetRequest) (Forgotten, error) {
	return call[Forgotten](ctx, c, post("forget", r))
}

// Inbox returns what waits for a person.
func (c *Client) Inbox(ctx context.Context) (Inbox, error) {
	return call[Inbox](ctx, c, get("inbox", nil))
}

// Dismiss sets an item of the inbox aside.
func (c *Client) Dismiss(ctx context.Context, id string) (InboxItem, error) {
	return call[InboxItem](ctx, c, post(item("inbox", id)+"/dismiss", nil).safe())
}

// Undismiss brings it back.
func (c *Client) Undismiss(ctx context.Context, id string) (InboxItem, error) {
	return call[InboxItem](ctx, c, post(item("inbox", id)+"/undismiss", nil).safe())
}

// ImportPatterns adds candidates.
func (c *Client) ImportPatterns(ctx context.Context, patterns []ImportedPattern) (Receipt, error) {
	return call[Receipt](ctx, c, post("imported-patterns", patterns).safe())
}

// ImportTraces sends one OTLP/JSON document. The receipt counts runs, of which a trace is one.
func (c *Client) ImportTraces(ctx context.Context, document []byte) (Receipt, error) {
	return call[Receipt](ctx, c, post("traces", document).safe())
}

// Snapshot returns the served patterns in the binary form that the hook reads while the server is away.
func (c *Client) Snapshot(ctx context.Context) ([]byte, error) {
	body, err := c.send(ctx, get("snapshot", nil), nil)
	if err != nil {
		return nil, err
	}
	snapshot, err := io.ReadAll(body)
	return snapshot, errors.Join(err, body.Close())
}

// ImportRules makes each rule of a file a pattern, and follows what has changed since the last import.
func (c *Client) ImportRules(ctx context.Context, file RuleImport) (RulesImported, error) {
	return call[RulesImported](ctx, c, post("rules", file).safe())
}

// Rules reports on each rule.
func (c *Client) Rules(ctx context.Context) iter.Seq2[RuleReport, error] {
	return list[RuleReport](ctx, c, "rules")
}

// InstructionFiles lists the files that rules were imported from.
func (c *Client) InstructionFiles(ctx context.Context) iter.Seq2[InstructionFile, error] {
	return list[InstructionFile](ctx, c, "rules/files")
}

// Backtest judges all stored runs against a check, and stores nothing.
func (c *Client) Backtest(ctx context.Context, r BacktestRequest) (CheckBacktest, error) {
	return call[CheckBacktest](ctx, c, post("backtest", r).safe())
}

// BacktestPattern judges all stored runs against a pattern's checks.
func (c *Client) BacktestPattern(ctx context.Context, id string) (CheckBacktest, error) {
	return call[CheckBacktest](ctx, c, get(item("patterns", id)+"/backtest", nil))
}

// Enforce says what the hooks do about a pattern's checks.
func (c *Client) Enforce(ctx context.Context, id string, r EnforceRequest) (Pattern, error) {
	return call[Pattern](ctx, c, post(item("patterns", id)+"/enforce", r))
}

// MoveRule has recall serve an imported rule on trial. The caller then takes it out of its file.
func (c *Client) MoveRule(ctx context.Context, id string) (Pattern, error) {
	return call[Pattern](ctx, c, post(item("rules", id)+"/move", nil))
}

// SharedLessons returns what the repository's file should hold, given what it holds now.
func (c *Client) SharedLessons(ctx context.Context, present SharedLessons) (SharedLessons, error) {
	return call[SharedLessons](ctx, c, post("shared-lessons/draft", present).safe())
}

// LoadSharedLessons makes the project follow the repository's file.
func (c *Client) LoadSharedLessons(ctx context.Context, file SharedLessons) (SharedLoaded, error) {
	return call[SharedLoaded](ctx, c, post("shared-lessons", file).safe())
}

// StateRule records a rule as the user states it.
func (c *Client) StateRule(ctx context.Context, r StatedRule) (Pattern, error) {
	return call[Pattern](ctx, c, post("preferences", r).safe())
}

// Reading says what the reader has used, and what it has yet to read.
func (c *Client) Reading(ctx context.Context) (Reading, error) {
	return call[Reading](ctx, c, get("reading", nil))
}
