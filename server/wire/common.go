package wire

// None is the request of an operation that takes no input.
type None struct{}

// Page selects one page of a list.
type Page struct {
	Cursor string `query:"cursor" maxLength:"200" doc:"The nextCursor of the previous page."`
	Limit  int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
}

// Size is the number of items that the page holds at most.
func (p Page) Size() int {
	if p.Limit == 0 {
		return 50
	}
	return p.Limit
}

// Removed is the reply of an operation that deletes or revokes.
type Removed struct {
	Removed bool `json:"removed"`
}

// Cut returns the first limit characters of text.
func Cut(text string, limit int) string {
	for i := range text {
		if limit == 0 {
			return text[:i]
		}
		limit--
	}
	return text
}
