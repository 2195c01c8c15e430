package importer

import (
	"encoding/json"
	"fmt"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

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

	var context client.RunContext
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
