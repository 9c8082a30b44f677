package wire

// The widgets that take something from the person.
type (
	// ListView is items to pick from.
	ListView = View[ListProps, ListState, ListPage]
	// Form is fields that are sent together.
	Form = View[FormProps, FormState, None]
	// Choice is one field of options, or a switch.
	Choice = View[ChoiceProps, FieldState, None]
	// Input is one field to fill in.
	Input = View[InputProps, FieldState, None]
	// SearchBox is a query for the other parts of a composed view.
	SearchBox = View[SearchProps, Search, None]
	// Button is an action.
	Button = View[ButtonProps, ButtonState, None]
)

// ListProps describe a list.
type ListProps struct {
	Title           string       `json:"title,omitempty" maxLength:"200"`
	Items           []ListItem   `json:"items" maxItems:"200"`
	Selection       string       `json:"selection,omitempty" enum:"none,single,multi"`
	PageSize        int          `json:"pageSize,omitempty" minimum:"5" maximum:"50" default:"10"`
	ItemActionLabel string       `json:"itemActionLabel,omitempty" maxLength:"80" doc:"Puts a button on each item."`
	Action          *BoundAction `json:"action,omitempty" doc:"Of that button, with the inputs itemId and title. The default sends them to you."`
}

// ListItem is an item of a list.
type ListItem struct {
	ID       string `json:"id" maxLength:"120"`
	Title    string `json:"title" maxLength:"200"`
	Subtitle string `json:"subtitle,omitempty" maxLength:"300"`
	Meta     string `json:"meta,omitempty" maxLength:"100"`
}

// ListState is the page and the selection.
type ListState struct {
	Page     int      `json:"page"`
	Selected []string `json:"selected,omitempty"`
}

// ListPage is the items that are shown.
type ListPage struct {
	Paging
	Items []ListItem `json:"items"`
}

// FormProps describe a form.
type FormProps struct {
	Title       string      `json:"title,omitempty" maxLength:"200"`
	SubmitLabel string      `json:"submitLabel" maxLength:"80"`
	Fields      []FormField `json:"fields" minItems:"1" maxItems:"20" doc:"Never for a password, key or other secret."`
	Action      BoundAction `json:"action" doc:"Its inputs are the fields, by name."`
}

// FormField is one thing to ask for. Its value is a number for number and slider, a
// boolean for checkbox and toggle, a list for multiselect and date-range, and else text.
type FormField struct {
	Name     string `json:"name" maxLength:"64"`
	Label    string `json:"label" maxLength:"200"`
	Kind     string `json:"kind" enum:"text,textarea,number,date,date-range,time,slider,chips,select,multiselect,radio,checkbox,toggle"`
	Required bool   `json:"required,omitempty"`
	FieldOptions
	FieldRange
	Value any `json:"value,omitempty" doc:"To begin with."`
}

// FieldOptions are what a field offers.
type FieldOptions struct {
	Options []FieldOption `json:"options,omitempty" maxItems:"50" doc:"For chips, select, multiselect and radio."`
}

// FieldOption is one of them.
type FieldOption struct {
	Value string `json:"value" maxLength:"200"`
	Label string `json:"label" maxLength:"200"`
}

// FieldRange bounds a number. A slider goes from 0 to 100 unless it is told otherwise.
type FieldRange struct {
	Min  *float64 `json:"min,omitempty"`
	Max  *float64 `json:"max,omitempty"`
	Step *float64 `json:"step,omitempty" minimum:"0"`
}

// FormState is what has been filled in.
type FormState struct {
	Values    map[string]any `json:"values"`
	Submitted bool           `json:"submitted,omitempty"` // With these very values.
}

// ChoiceProps describe a choice.
type ChoiceProps struct {
	Title string `json:"title,omitempty" maxLength:"200"`
	Label string `json:"label" maxLength:"200"`
	Kind  string `json:"kind" enum:"chips,select,multiselect,radio,checkbox,toggle"`
	FieldOptions
	Value any `json:"value,omitempty" doc:"To begin with."`
}

// Field is the choice as a form would have it.
func (p ChoiceProps) Field() FormField {
	return FormField{Name: "value", Label: p.Label, Kind: p.Kind, FieldOptions: p.FieldOptions, Value: p.Value}
}

// InputProps describe an input.
type InputProps struct {
	Title string `json:"title,omitempty" maxLength:"200"`
	Label string `json:"label" maxLength:"200" doc:"Never for a password, key or other secret."`
	Kind  string `json:"kind" enum:"text,number,date,date-range,time,slider"`
	FieldRange
	Value any `json:"value,omitempty" doc:"To begin with."`
}

// Field is the input as a form would have it.
func (p InputProps) Field() FormField {
	return FormField{Name: "value", Label: p.Label, Kind: p.Kind, FieldRange: p.FieldRange, Value: p.Value}
}

// FieldState is the state of a choice or an input, and its event.
type FieldState struct {
	Value any `json:"value,omitempty"`
}

// SearchProps describe a search box.
type SearchProps struct {
	Title string `json:"title,omitempty" maxLength:"200"`
	Label string `json:"label" maxLength:"200"`
	Search
}

// Search is the event query.change.
type Search struct {
	Query string `json:"query,omitempty" maxLength:"200"`
}

// ButtonProps describe an action.
type ButtonProps struct {
	Title    string      `json:"title,omitempty" maxLength:"200"`
	Label    string      `json:"label" maxLength:"80"`
	Emphasis string      `json:"emphasis,omitempty" enum:"primary,secondary,danger"`
	Icon     string      `json:"icon,omitempty" enum:"check,close,down,edit,pin,plus,retry,send,trash"`
	Action   BoundAction `json:"action" doc:"In a composed view, its inputs are the view's state."`
}

// ButtonState counts presses.
type ButtonState struct {
	Presses int `json:"presses"`
}
