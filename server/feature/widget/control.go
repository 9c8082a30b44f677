package widget

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"clark/db"
	"clark/server/wire"
)

type formValues struct {
	Values map[string]any `json:"values" maxProperties:"20"`
}

func form() kind {
	return define(definition[wire.FormProps, wire.FormState, wire.None]{
		about: about{name: "form", family: familyControl, use: "fields that the person sends together", sample: `{
			"title": "Book a tasting", "submitLabel": "Book", "action": {"kind": "agent", "prompt": "Book this tasting."}, "fields": [
				{"name": "party", "label": "Name of the party", "kind": "text", "required": true},
				{"name": "day", "label": "Day", "kind": "date"},
				{"name": "guests", "label": "Guests", "kind": "slider", "min": 1, "max": 12, "value": 4},
				{"name": "drink", "label": "Drink", "kind": "select", "options": [{"value": "tea", "label": "Tea"}, {"value": "coffee", "label": "Coffee"}]},
				{"name": "remind", "label": "Send a reminder", "kind": "toggle"}]}`},
		check: func(_ context.Context, h *holdings, props *wire.FormProps) error {
			names := db.Map(props.Fields, func(f wire.FormField) string { return f.Name })
			return cmp.Or(cmp.Or(db.Map(props.Fields, checkField)...), distinct(names), h.checkAction(&props.Action, names...))
		},
		restore: func(f *wire.Form) {
			earlier := f.State.Values
			f.State = wire.FormState{Values: map[string]any{}}
			for _, field := range f.Props.Fields {
				f.State.Values[field.Name] = keptValue(field, earlier[field.Name])
			}
		},
		events: []event[wire.Form]{
			on("form.change", fillForm).lightly(),
			onFully("form.submit", submitForm).boundIf(func(f *wire.Form) bool { return beginsRun(&f.Props.Action) }),
		},
		text: func(f *wire.Form) string {
			return strings.Join(db.Map(f.Props.Fields, func(field wire.FormField) string {
				return joined(" ", "- "+wordField(field, f.State.Values[field.Name]), wordOptions(field))
			}), "\n") + "\n[" + f.Props.SubmitLabel + "]"
		},
		summary: func(f *wire.Form) string { return fmt.Sprintf("Submitted: %t.\n%s", f.State.Submitted, wordValues(f)) },
	})
}

func wordValues(f *wire.Form) string {
	return strings.Join(db.Map(f.Props.Fields, func(field wire.FormField) string { return wordField(field, f.State.Values[field.Name]) }), "\n")
}

// fillForm changes the fields that it is given, and leaves the others.
func fillForm(f *wire.Form, in formValues) error {
	for name, value := range in.Values {
		field := first(f.Props.Fields, func(field wire.FormField) bool { return field.Name == name })
		if field.Name == "" {
			return refuse("the form has no field %s", quoted(name))
		}
		if err := checkValue(field, value); err != nil {
			return err
		}
		f.State.Submitted = f.State.Submitted && plain(value) == plain(f.State.Values[name])
		f.State.Values[name] = value
	}
	return nil
}

func submitForm(_ context.Context, _ *holdings, f *wire.Form, in formValues) (effect, error) {
	if err := fillForm(f, in); err != nil {
		return effect{}, err
	}
	for _, field := range f.Props.Fields {
		if value := f.State.Values[field.Name]; field.Required && (value == false || strings.TrimSpace(plain(value)) == "") {
			return effect{}, refuse("%s is required", quoted(field.Label))
		}
	}
	f.State.Submitted = true
	return effect{action: &f.Props.Action, says: joined(": ", f.Props.Title, f.Props.SubmitLabel) + "\n" + wordValues(f), inputs: f.State.Values}, nil
}

func choice() kind {
	return oneField[wire.ChoiceProps](about{name: "choice", family: familyControl, use: "options or a switch, mostly to steer an overview", sample: `{
		"label": "Region", "kind": "chips", "value": "North",
		"options": [{"value": "North", "label": "North"}, {"value": "Central", "label": "Central"}, {"value": "South", "label": "South"}]}`})
}

func input() kind {
	return oneField[wire.InputProps](about{name: "input", family: familyControl, use: "text, a number, a date or a slider, likewise", sample: `{
		"label": "Boxes to order", "kind": "number", "min": 1, "max": 500, "value": 12}`})
}

// oneField defines a widget that is a field by itself, whose event is NAME.change.
func oneField[P interface{ Field() wire.FormField }](about about) kind {
	type view = wire.View[P, wire.FieldState, wire.None]
	return define(definition[P, wire.FieldState, wire.None]{
		about:   about,
		check:   func(_ context.Context, _ *holdings, props *P) error { return checkField((*props).Field()) },
		restore: func(v *view) { v.State.Value = keptValue(v.Props.Field(), v.State.Value) },
		events: []event[view]{on(about.name+".change", func(v *view, in wire.FieldState) error {
			v.State = in
			return checkValue(v.Props.Field(), in.Value)
		})},
		text: func(v *view) string {
			return joined("\n", wordField(v.Props.Field(), v.State.Value), wordOptions(v.Props.Field()))
		},
	})
}

func search() kind {
	return define(definition[wire.SearchProps, wire.Search, wire.None]{
		about:   about{name: "search", family: familyControl, use: "a query for an overview's tables and lists", sample: `{"label": "Find an order"}`},
		restore: func(s *wire.SearchBox) { s.State.Query = cmp.Or(s.Props.Query, s.State.Query) },
		events: []event[wire.SearchBox]{on("query.change", func(s *wire.SearchBox, in wire.Search) error {
			s.State = in
			return nil
		})},
		text: func(s *wire.SearchBox) string { return s.Props.Label + ": " + cmp.Or(s.State.Query, "(empty)") },
	})
}

func button() kind {
	press := func(_ context.Context, _ *holdings, b *wire.Button, _ wire.None) (effect, error) {
		b.State.Presses++
		return effect{action: &b.Props.Action, says: joined(": ", b.Props.Title, b.Props.Label)}, nil
	}
	return define(definition[wire.ButtonProps, wire.ButtonState, wire.None]{
		about: about{name: "action", family: familyControl, use: "a button that asks you something or calls a tool", sample: `{
			"label": "Run the tests", "emphasis": "primary", "icon": "check", "action": {"kind": "invoke", "tool": "run_command", "args": {"command": "make test"}}}`},
		check: func(_ context.Context, h *holdings, props *wire.ButtonProps) error {
			return h.checkAction(&props.Action)
		},
		events: []event[wire.Button]{onFully("action.press", press).boundIf(func(b *wire.Button) bool { return beginsRun(&b.Props.Action) })},
		text:   func(b *wire.Button) string { return "[" + b.Props.Label + "]" },
		summary: func(b *wire.Button) string {
			return fmt.Sprintf("The button %q. Presses: %d.", b.Props.Label, b.State.Presses)
		},
	})
}
