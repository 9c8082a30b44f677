package wire

import "encoding/json"

// The types of a dataset's column.
const (
	ColumnText    = "text"
	ColumnNumber  = "number"  // In decimal, as JSON writes it.
	ColumnDate    = "date"    // In ISO 8601, with or without a time.
	ColumnBoolean = "boolean" // "true" or "false".
)

// Column is one field of a dataset's rows.
type Column struct {
	Key  string `json:"key"`
	Type string `json:"type" doc:"text, number, date or boolean"`
}

// Dataset is rows that the host holds for widgets to show.
type Dataset struct {
	DatasetRef string     `json:"datasetRef"`
	Name       string     `json:"name"`
	Columns    []Column   `json:"columns"`
	RowCount   int        `json:"rowCount"`
	Rows       [][]string `json:"-"` // A missing value is empty.
}

// NewDataset is rows as a script or a model gives them.
type NewDataset struct {
	Name    string            `json:"name" maxLength:"200"`
	Columns []string          `json:"columns,omitempty" doc:"Their names. The type of each is inferred."`
	Rows    []json.RawMessage `json:"rows" doc:"Each an array in the order of columns, or an object. Write dates in ISO 8601."`
}

// CreateDataset stores rows with a conversation.
type CreateDataset struct {
	ConversationRef
	Body NewDataset
}

// Datasets are those of a conversation, newest first.
type Datasets struct {
	Datasets []Dataset `json:"datasets"`
}
