package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
)

// CluesOfLog reads a transcript for what it shows, beyond its turns, about the repository in each of its folders.
func CluesOfLog(path string) (map[string]*clues.Clues, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	in, err := Open(file)
	if err != nil || bytes.HasPrefix(head(in, len(sqliteMagic)), []byte(sqliteMagic)) {
		return nil, err
	}
	return clues.OfLog(in)
}

// InCheckout returns a turn's item with the top of its working tree and its repository's lasting checkout, which no log names.
func (item Item) InCheckout(root, main string) Item {
	if item.Record == nil || root == "" && main == "" {
		return item
	}

	record, err := withCheckout(item.Record, root, main)
	if err != nil {
		item.Err = fmt.Errorf("add the repository's folder to the turn: %w", err)
	}
	item.Record = record
	return item
}

func withCheckout(record []byte, root, main string) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(record, &fields); err != nil {
		return nil, err
	}

	var context wire.RunContext
	if stated, found := fields["context"]; found {
		if err := json.Unmarshal(stated, &context); err != nil {
			return nil, err
		}
	}
	context.RepositoryRoot, context.MainCheckout = root, main

	var err error
	if fields["context"], err = capture.Encode(context); err != nil {
		return nil, err
	}
	return capture.Encode(fields)
}
