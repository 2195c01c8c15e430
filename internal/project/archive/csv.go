package archive

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

// CSVHeader starts a CSV export. The last column holds the whole entry; the others are for people, and are not read back.
const CSVHeader = "table,id,agent,taskType,status,text,entry"

// ToCSV converts an export.
func ToCSV(out io.Writer, export io.Reader) error {
	w := csv.NewWriter(out)
	if err := w.Write(strings.Split(CSVHeader, ",")); err != nil {
		return err
	}

	for entry, err := range Read(export) {
		if err != nil {
			return err
		}
		cells, err := describe(entry)
		if err != nil {
			return err
		}

		for i, cell := range cells {
			cells[i] = Inert(cell)
		}
		if err := w.Write(cells); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}

// Inert keeps a spreadsheet from running a cell as a formula.
func Inert(cell string) string {
	if trimmed := strings.TrimLeft(cell, " \t\r\n"); strings.IndexAny(trimmed, "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

func describe(entry Entry) ([]string, error) {
	var row struct {
		ID, Status string
		Agent      string `json:"agent_type"`
		Body       model.Record
		Lesson     wire.Pattern
		Insight    model.Insight
	}

	text, err := capture.Encode(entry)
	if err == nil && (entry.Table == "experiences" || entry.Table == "patterns" || entry.Table == "insights") {
		err = json.Unmarshal(entry.Row, &row)
	}

	task, _ := row.Body.Execution.Input["task"].(string)
	if success := row.Body.Execution.Success; success != nil {
		row.Status = map[bool]string{true: "success", false: "failure"}[*success]
	}

	return []string{
		entry.Table, row.ID, cmp.Or(row.Agent, strings.Join(row.Lesson.AgentTypes, " ")),
		cmp.Or(row.Body.TaskType, strings.Join(row.Lesson.TaskTypes, " ")), cmp.Or(row.Status, string(row.Insight.Status)),
		model.Shorten(cmp.Or(task, row.Insight.Description, row.Lesson.Description), 1000), string(text),
	}, err
}

// FromCSV writes the entries of a CSV export as JSON Lines, which Read takes.
func FromCSV(out io.Writer, in io.Reader) error {
	const maxRowBytes, maxCommas = 64 << 20, 1 << 20
	tooLarge := fmt.Errorf("a row of the export has more than %d MiB or %d commas; use an export in JSON", maxRowBytes>>20, maxCommas)
	limited := &bounded.Reader{In: in, MaxBytes: maxRowBytes, Mark: ',', MaxMarks: maxCommas, Err: tooLarge}
	rows := csv.NewReader(limited)

	for first := true; ; first = false {
		limited.NextPart()
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !first {
			if _, err := fmt.Fprintln(out, cells[len(cells)-1]); err != nil {
				return err
			}
		}
	}
}
