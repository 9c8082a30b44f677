package wire

// Table is a dataset in rows and columns.
type Table = View[TableProps, TableState, TablePage]

// How many of a table's rows or a list's items can be selected.
const (
	SelectSingle = "single"
	SelectMulti  = "multi"
)

// TableProps describe a table.
type TableProps struct {
	Title      string        `json:"title,omitempty" maxLength:"200"`
	DatasetRef string        `json:"datasetRef" maxLength:"100"`
	Columns    []TableColumn `json:"columns,omitempty" maxItems:"40" doc:"A key alone will do. The default is the dataset's first 40."`
	PageSize   int           `json:"pageSize,omitempty" minimum:"5" maximum:"200" default:"25"`
	RowIDField string        `json:"rowIdField,omitempty" maxLength:"200" doc:"A column of unique values. The default is the row's number, from 1."`
	Selection  string        `json:"selection,omitempty" enum:"none,single,multi"`
	Totals     []TableTotal  `json:"totals,omitempty" maxItems:"40"`
	Searchable *bool         `json:"searchable,omitempty" doc:"The default is true if there is more than one page."`
}

// TableColumn is how a table shows a column of its dataset.
type TableColumn struct {
	Key    string `json:"key" maxLength:"200"`
	Label  string `json:"label,omitempty" maxLength:"200"`
	Type   string `json:"type,omitempty" enum:"text,number,date,boolean"`
	Format string `json:"format,omitempty" enum:"plain,integer,decimal,percent" doc:"Of numbers. percent shows 0.25 as 25%."`
	Align  string `json:"align,omitempty" enum:"left,center,right"`
}

// TableTotal is a figure over all the rows that match.
type TableTotal struct {
	Column string `json:"column" maxLength:"200"`
	Fn     string `json:"fn" enum:"sum,avg,min,max,count"`
	Value  string `json:"value,omitempty" readOnly:"true"`
}

// Descending is the direction of a sort that is not "asc".
const Descending = "desc"

// TableSort is an order of rows, and the event table.sort.
type TableSort struct {
	Column    string `json:"column,omitempty" maxLength:"200" doc:"Empty for the dataset's own order."`
	Direction string `json:"direction,omitempty" enum:"asc,desc"`
}

// TableState is how the person looks at a table.
type TableState struct {
	Sort        TableSort `json:"sort,omitzero"`
	Query       string    `json:"query,omitempty"`
	Page        int       `json:"page"`
	SelectedIDs []string  `json:"selectedIds,omitempty"`
	// SelectedIn is the dataset whose row numbers are the ids, if no column gives them.
	SelectedIn string `json:"selectedIn,omitempty"`
}

// Paging places one page among the items that match.
type Paging struct {
	Page    int `json:"page"` // From 0.
	Pages   int `json:"pages"`
	First   int `json:"first"` // From 1.
	Last    int `json:"last"`
	Matched int `json:"matched"`
	Total   int `json:"total"`
}

// TablePage is the rows that a table shows.
type TablePage struct {
	Paging
	Rows   []TableRow   `json:"rows"`
	Totals []TableTotal `json:"totals,omitempty"`
	// Selected are the first of the selected rows, on any page, cut short.
	Selected []TableRow `json:"selected,omitempty"`
}

// TableRow has a cell for each of a table's columns.
type TableRow struct {
	ID    string   `json:"id"`
	Cells []string `json:"cells"`
}

// ExportTable asks for all of a table's rows that match. What it leaves out is as the table stands.
type ExportTable struct {
	WidgetRef
	Body TableExport
}

// TableExport selects rows and columns.
type TableExport struct {
	Part    string         `json:"part,omitempty" maxLength:"100" doc:"In a composed view. The default is its first table."`
	Sort    *TableSort     `json:"sort,omitempty"`
	Query   *string        `json:"query,omitempty" maxLength:"200"`
	Filters map[string]any `json:"filters,omitempty" maxProperties:"40" doc:"By column, the value that a cell must equal, or a list of such."`
	Columns []string       `json:"columns,omitempty" maxItems:"40"`
}
