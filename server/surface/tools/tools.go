// Package tools is the model's surface: each tool adapts an operation by adding a
// description, a label for people and a text form of its result.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/platform/model"
	"clark/server/wire"
)

// spec describes a tool whose arguments are Args. Its schema comes from Args' tags.
type spec[Args any] struct {
	name, description string
	scope             wire.Scope
	label             func(Args) string
	call              func(context.Context, *agent.Call, Args) (gate.Outcome, error)
	// once marks a tool that acts outside the gate, and so cannot be resumed.
	once     bool
	attended bool
}

func define[Args any](s spec[Args]) agent.Tool {
	registry := huma.NewMapRegistry("", huma.DefaultSchemaNamer)
	schema := huma.SchemaFromType(registry, reflect.TypeFor[Args]())
	inline(registry, schema)
	encoded, err := json.Marshal(schema)
	if err != nil {
		panic(fmt.Sprintf("the schema of %s: %v", s.name, err))
	}
	return agent.Tool{
		Tool:  model.Tool{Name: s.name, Description: s.description, Schema: encoded},
		Scope: s.scope, Resumable: !s.once, Attended: s.attended,
		Label: func(raw json.RawMessage) string {
			var args Args
			_ = json.Unmarshal(raw, &args) // A faulty call still gets a label.
			return s.label(args)
		},
		Call: func(ctx context.Context, call *agent.Call) (gate.Outcome, error) {
			args, err := parse[Args](registry, schema, call.Args)
			if err != nil {
				return gate.Outcome{}, err
			}
			return s.call(ctx, call, args)
		},
	}
}

// inline rewrites a schema into the plain subset that every provider accepts. Extra
// arguments are ignored rather than refused, since models add them harmlessly.
func inline(registry huma.Registry, schema *huma.Schema) {
	if schema.Ref != "" {
		description := schema.Description
		*schema = *registry.SchemaFromRef(schema.Ref)
		schema.Description = description
	}
	schema.AdditionalProperties, schema.Nullable, schema.Format = nil, false, ""
	for _, property := range schema.Properties {
		inline(registry, property)
	}
	if schema.Items != nil {
		inline(registry, schema.Items)
	}
}

func parse[Args any](registry huma.Registry, schema *huma.Schema, raw json.RawMessage) (args Args, err error) {
	var loose any
	if err := json.Unmarshal(raw, &loose); err != nil {
		return args, wire.Invalid("the arguments are not JSON: %v", err)
	}
	var result huma.ValidateResult
	huma.Validate(registry, schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, loose, &result)
	var faults []string
	for _, fault := range result.Errors {
		if detail, ok := fault.(*huma.ErrorDetail); ok { //nolint:errorlint // Validate does not wrap.
			faults = append(faults, strings.TrimSpace(detail.Location+" "+detail.Message))
		}
	}
	if len(faults) > 0 {
		return args, wire.Invalid("the arguments are wrong, so nothing was run: %s", strings.Join(faults, "; "))
	}
	if err := json.Unmarshal(raw, &args); err != nil {
		return args, wire.Invalid("the arguments are wrong, so nothing was run: %v", err)
	}
	return args, nil
}
