package web

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"clark/server/surface/api"
	"clark/views"
)

// referenceOf flattens the OpenAPI document into what its page shows.
func referenceOf(document *huma.OpenAPI) views.Reference {
	registry := document.Components.Schemas
	byTag := map[string][]views.Operation{}
	for _, route := range slices.Sorted(maps.Keys(document.Paths)) {
		item := document.Paths[route]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil && len(op.Tags) > 0 {
				byTag[op.Tags[0]] = append(byTag[op.Tags[0]], operationOf(registry, op))
			}
		}
	}
	reference := views.Reference{Description: document.Info.Description}
	for _, tag := range document.Tags {
		reference.Groups = append(reference.Groups, views.OperationGroup{Name: tag.Name, Description: tag.Description, Operations: byTag[tag.Name]})
	}
	schemas := registry.Map()
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		reference.Schemas = append(reference.Schemas, views.Schema{Name: name, Properties: fieldsOf(registry, schemas[name])})
	}
	return reference
}

func operationOf(registry huma.Registry, op *huma.Operation) views.Operation {
	out := views.Operation{ID: op.OperationID, Method: op.Method, Path: op.Path, Summary: op.Summary, Access: fmt.Sprint(op.Extensions[api.AccessExtension])}
	for _, parameter := range op.Parameters {
		property := propertyOf(parameter.Name, parameter.Schema)
		property.Type, property.Required = property.Type+" ("+parameter.In+")", parameter.Required
		property.Description = cmp.Or(property.Description, parameter.Description)
		out.Parameters = append(out.Parameters, property)
	}
	if op.RequestBody != nil {
		for _, media := range op.RequestBody.Content {
			out.Body = fieldsOf(registry, media.Schema)
		}
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		response := op.Responses[status]
		property := views.Property{Name: status}
		for mediaType, media := range response.Content {
			if property = propertyOf(status, media.Schema); property.Schema == "" {
				property.Type = mediaType
			}
			out.Responses = append(out.Responses, eventsOf(media.Schema)...)
		}
		property.Description = response.Description
		out.Responses = append(out.Responses, property)
	}
	slices.SortStableFunc(out.Responses, func(a, b views.Property) int { return cmp.Compare(a.Name[0], b.Name[0]) })
	return out
}

// eventsOf lists the events of a stream's schema, and none of any other.
func eventsOf(schema *huma.Schema) (events []views.Property) {
	if schema != nil && schema.Items != nil {
		for _, event := range schema.Items.OneOf {
			events = append(events, propertyOf("event: "+event.Title, event.Properties["data"]))
		}
	}
	return events
}

func fieldsOf(registry huma.Registry, schema *huma.Schema) (fields []views.Property) {
	if schema != nil && schema.Ref != "" {
		schema = registry.SchemaFromRef(schema.Ref)
	}
	if schema == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := propertyOf(name, schema.Properties[name])
		field.Required = slices.Contains(schema.Required, name)
		fields = append(fields, field)
	}
	return fields
}

func propertyOf(name string, schema *huma.Schema) views.Property {
	if schema == nil {
		return views.Property{Name: name}
	}
	property := views.Property{Name: name, Type: cmp.Or(schema.Format, schema.Type, "JSON"), Description: schema.Description}
	switch {
	case schema.Ref != "":
		property.Type, property.Schema = path.Base(schema.Ref), path.Base(schema.Ref)
	case schema.Items != nil:
		item := propertyOf(name, schema.Items)
		property.Type, property.Schema = "["+item.Type+"]", item.Schema
	case len(schema.Enum) > 0:
		values := make([]string, len(schema.Enum))
		for i, value := range schema.Enum {
			values[i] = fmt.Sprint(value)
		}
		property.Type = strings.Join(values, " | ")
	}
	return property
}
