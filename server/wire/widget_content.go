package wire

// The widgets that only show what they are given.
type (
	// StatusView is one labelled condition.
	StatusView = View[StatusProps, None, None]
	// ProgressView is a bar or steps.
	ProgressView = View[ProgressProps, None, None]
	// DetailsView is labelled values.
	DetailsView = View[DetailsProps, None, None]
	// CodeView is numbered lines of a file.
	CodeView = View[CodeProps, None, None]
	// DiffView is changes to files.
	DiffView = View[DiffProps, None, None]
)

// StatusProps describe a condition.
type StatusProps struct {
	Title  string `json:"title,omitempty" maxLength:"200"`
	Label  string `json:"label" maxLength:"120"`
	Tone   string `json:"tone" enum:"neutral,info,success,warning,danger"`
	Detail string `json:"detail,omitempty" maxLength:"500" format:"multiline"`
	AsOf   string `json:"asOf,omitempty" maxLength:"40" doc:"In ISO 8601."`
}

// ProgressProps hold either value and max, or steps.
type ProgressProps struct {
	Title string         `json:"title,omitempty" maxLength:"200"`
	Value *float64       `json:"value,omitempty" minimum:"0"`
	Max   *float64       `json:"max,omitempty" minimum:"0"`
	Steps []ProgressStep `json:"steps,omitempty" minItems:"1" maxItems:"12" doc:"Instead of value and max."`
}

// ProgressStep is one stage of some work.
type ProgressStep struct {
	Label  string `json:"label" maxLength:"120"`
	Status string `json:"status" enum:"done,current,pending,failed,skipped"`
}

// DetailsProps are labelled values.
type DetailsProps struct {
	Title string       `json:"title,omitempty" maxLength:"200"`
	Items []DetailItem `json:"items" minItems:"1" maxItems:"24"`
}

// DetailItem is a labelled value.
type DetailItem struct {
	Label string `json:"label" maxLength:"80"`
	Value string `json:"value" maxLength:"300" format:"multiline"`
}

// CodeProps are some lines of a file.
type CodeProps struct {
	Title     string `json:"title,omitempty" maxLength:"200"`
	Code      string `json:"code" maxLength:"20000" format:"verbatim" doc:"At most 400 lines."`
	Path      string `json:"path,omitempty" maxLength:"300"`
	Language  string `json:"language,omitempty" maxLength:"30"`
	StartLine int    `json:"startLine,omitempty" minimum:"1" maximum:"100000000"`
	Truncated bool   `json:"truncated,omitempty" doc:"The file goes on."`
}

// DiffProps are changes to files.
type DiffProps struct {
	Title string     `json:"title,omitempty" maxLength:"200"`
	Files []DiffFile `json:"files" minItems:"1" maxItems:"20" doc:"At most 600 lines in all."`
}

// DiffFile is the changes to one file.
type DiffFile struct {
	Path  string     `json:"path" maxLength:"300"`
	Hunks []DiffHunk `json:"hunks" minItems:"1" maxItems:"20"`
}

// Count returns how many of the file's lines are of a kind.
func (f DiffFile) Count(kind string) (count int) {
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			if line.Kind == kind {
				count++
			}
		}
	}
	return count
}

// DiffHunk is neighbouring changes.
type DiffHunk struct {
	OldStart int        `json:"oldStart" minimum:"0" maximum:"100000000"`
	NewStart int        `json:"newStart" minimum:"0" maximum:"100000000"`
	Lines    []DiffLine `json:"lines" minItems:"1"`
}

// The kinds of line that a diff changes.
const (
	LineAdded   = "add"
	LineRemoved = "remove"
)

// DiffLine is one line of a hunk.
type DiffLine struct {
	Kind string `json:"kind" enum:"add,remove,context"`
	Text string `json:"text" minLength:"0" maxLength:"2000" format:"verbatim"`
}

// Sign is the line's first character in a unified diff.
func (l DiffLine) Sign() string {
	switch l.Kind {
	case LineAdded:
		return "+"
	case LineRemoved:
		return "-"
	}
	return " "
}
