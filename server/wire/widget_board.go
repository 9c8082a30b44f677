package wire

// Board is cards in columns.
type Board = View[BoardProps, BoardState, None]

// BoardProps describe a board. Its columns and cards share one space of ids.
type BoardProps struct {
	Title   string        `json:"title,omitempty" maxLength:"160"`
	Columns []BoardColumn `json:"columns" minItems:"1" maxItems:"12"`
	Cards   []BoardCard   `json:"cards" maxItems:"120"`
	Action  *BoundAction  `json:"action,omitempty" doc:"invoke or workflow, with the inputs cardId, fromColumnId, toColumnId and position. A move stands only if it succeeds."`
}

// BoardColumn is a column of a board.
type BoardColumn struct {
	ID    string `json:"id" maxLength:"64"`
	Title string `json:"title" maxLength:"160"`
	Limit *int   `json:"limit,omitempty" minimum:"0" maximum:"120"`
}

// BoardCard is a card of a board.
type BoardCard struct {
	ID          string      `json:"id" maxLength:"64"`
	ColumnID    string      `json:"columnId" maxLength:"64"`
	Title       string      `json:"title" maxLength:"160"`
	Description string      `json:"description,omitempty" maxLength:"500" format:"multiline"`
	Assignee    string      `json:"assignee,omitempty" maxLength:"100"`
	Labels      []CardLabel `json:"labels,omitempty" maxItems:"8"`
}

// CardLabel is a tag on a card.
type CardLabel struct {
	Text string `json:"text" maxLength:"60"`
	Tone string `json:"tone,omitempty" enum:"neutral,accent,success,warning,danger"`
}

// BoardState is where the cards are.
type BoardState struct {
	Order          map[string][]string `json:"order"` // Card ids by column, with any pending move made.
	SelectedCardID string              `json:"selectedCardId,omitempty"`
	PendingMove    *PendingMove        `json:"pendingMove,omitempty"`
}

// BoardMove is the event board.move.
type BoardMove struct {
	CardID       string `json:"cardId" maxLength:"64"`
	FromColumnID string `json:"fromColumnId" maxLength:"64"`
	ToColumnID   string `json:"toColumnId" maxLength:"64"`
	Position     int    `json:"position" minimum:"0" doc:"From 0, among the column's other cards."`
}

// PendingMove is a move whose action has not ended.
type PendingMove struct {
	BoardMove
	FromPosition int  `json:"fromPosition"`
	Uncertain    bool `json:"uncertain,omitempty"`
}
