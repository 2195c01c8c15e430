package mcp

import (
	"context"
	"reflect"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// What a tool does to the world. Some agents ask their user before every call of a tool that does not say.
var (
	reads    = &sdk.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)}
	adds     = &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	replaces = &sdk.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)}
	runs     = &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
)

// tool adds a tool whose result is JSON. An error from it goes to the model, which may correct its call.
func tool[In, Out any](server *sdk.Server, name string, effect *sdk.ToolAnnotations, description string, call func(context.Context, In) (Out, error)) {
	described := &sdk.Tool{Name: name, Description: description, Annotations: effect, InputSchema: schemaOf[In]()}

	sdk.AddTool(server, described, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		out, err := call(ctx, in)
		return nil, out, err
	})
}

// inputSchemas holds a schema for each type of arguments, since every HTTP request gets a server of its own.
var inputSchemas sync.Map

func schemaOf[In any]() *jsonschema.Schema {
	if known, found := inputSchemas.Load(reflect.TypeFor[In]()); found {
		return known.(*jsonschema.Schema)
	}

	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err) // The types are fixed, and every test of the server passes through here.
	}
	describeAnyValues(schema)

	inputSchemas.Store(reflect.TypeFor[In](), schema)
	return schema
}

// describeAnyValues keeps an empty schema from being written as `true`, for which Gemini CLI and opencode reject a whole server.
func describeAnyValues(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if reflect.ValueOf(*schema).IsZero() {
		schema.Description = "Any JSON value."
		return
	}

	for _, property := range schema.Properties {
		describeAnyValues(property)
	}
	describeAnyValues(schema.Items)
	describeAnyValues(schema.AdditionalProperties)
}
