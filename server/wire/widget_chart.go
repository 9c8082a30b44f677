package wire

// The charts.
type (
	// SeriesChart is a line, bar or donut chart.
	SeriesChart = View[SeriesProps, None, Plot]
	// AreaChart is filled lines.
	AreaChart = View[AreaProps, None, Plot]
	// ScatterChart is points by two numbers.
	ScatterChart = View[ScatterProps, None, Plot]
	// Metrics is a few large figures.
	Metrics = View[MetricsProps, None, []Metric]
)

// SeriesProps describe a line, bar or donut chart.
type SeriesProps struct {
	Title      string   `json:"title,omitempty" maxLength:"200"`
	DatasetRef string   `json:"datasetRef" maxLength:"100"`
	X          string   `json:"x,omitempty" maxLength:"200" doc:"The column that names each row. The default is the first that is not numbers."`
	Series     []string `json:"series,omitempty" maxItems:"8" maxLength:"200" doc:"Columns of numbers. The default is the first 8. A donut draws one."`
	Unit       string   `json:"unit,omitempty" maxLength:"40"`
}

// AxesProps are what area and scatter charts share.
type AxesProps struct {
	Title      string            `json:"title,omitempty" maxLength:"200"`
	DatasetRef string            `json:"datasetRef" maxLength:"100"`
	X          string            `json:"x" maxLength:"200"`
	Y          []string          `json:"y" minItems:"1" maxItems:"8" maxLength:"200" doc:"Columns of numbers."`
	Labels     map[string]string `json:"labels,omitempty" maxLength:"200" doc:"What to call a column, by its key."`
	Unit       string            `json:"unit,omitempty" maxLength:"40"`
}

// AreaProps describe an area chart.
type AreaProps struct {
	AxesProps
	Stacked bool `json:"stacked,omitempty"`
}

// ScatterProps describe a scatter chart, whose x is numbers too.
type ScatterProps struct {
	AxesProps
	XUnit      string `json:"xUnit,omitempty" maxLength:"40"`
	PointLabel string `json:"pointLabel,omitempty" maxLength:"200" doc:"The column that names each point."`
}

// Plot is the values that a chart draws.
type Plot struct {
	XLabel string    `json:"xLabel"`
	Names  []string  `json:"names"`       // Of each row.
	X      []float64 `json:"x,omitempty"` // Of each row of a scatter chart.
	Series []Series  `json:"series"`
	Total  int       `json:"total"`          // The dataset's rows, of which some may be left out.
	Rest   bool      `json:"rest,omitempty"` // The last row sums the smallest slices of a donut.
}

// Series is one column of a plot.
type Series struct {
	Label  string     `json:"label"`
	Colour int        `json:"colour"` // Its place before any were filtered out.
	Values []*float64 `json:"values"` // Nil where a row has none.
}

// MetricsProps describe figures.
type MetricsProps struct {
	Title      string `json:"title,omitempty" maxLength:"200"`
	DatasetRef string `json:"datasetRef" maxLength:"100" doc:"Up to 24 rows with the columns label and value, and optionally unit and change (in percent)."`
	Unit       string `json:"unit,omitempty" maxLength:"40"`
}

// Metric is one figure.
type Metric struct {
	Label  string `json:"label"`
	Value  string `json:"value"`
	Unit   string `json:"unit,omitempty"`
	Change string `json:"change,omitempty"`
}
