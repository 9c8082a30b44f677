package widget

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"clark/db"
	"clark/server/wire"
)

func board() kind {
	return define(definition[wire.BoardProps, wire.BoardState, wire.None]{
		about: about{name: "board", family: familyStructure, use: "kanban cards that the person moves", sample: `{
			"title": "This week",
			"columns": [{"id": "todo", "title": "To do"}, {"id": "doing", "title": "Doing", "limit": 2}, {"id": "done", "title": "Done"}],
			"cards": [
				{"id": "tea", "columnId": "todo", "title": "Order tea", "labels": [{"text": "Urgent", "tone": "danger"}]},
				{"id": "menu", "columnId": "todo", "title": "Print the menu", "description": "With the spring prices."},
				{"id": "sign", "columnId": "doing", "title": "Paint the sign", "assignee": "Workshop", "labels": [{"text": "Outside", "tone": "accent"}]},
				{"id": "lease", "columnId": "done", "title": "Sign the lease"}]}`},
		check:   checkBoard,
		restore: restoreBoard,
		events: []event[wire.Board]{
			onFully("board.move", moveCard).boundIf(func(b *wire.Board) bool { return b.Props.Action != nil }),
			on("board.select", func(b *wire.Board, in wire.Selection) error {
				err := selectOne(&in, in, idsOf(b.Props.Cards, cardID))
				b.State.SelectedCardID = in.SelectedID
				return err
			}),
		},
		conclude: concludeMove,
		text: func(b *wire.Board) string {
			return wordColumns(b, "\n- ", func(card wire.BoardCard) string {
				labels := db.Map(card.Labels, func(label wire.CardLabel) string { return label.Text })
				return joined(" · ", card.Title, card.Assignee, strings.Join(labels, ", "), card.Description)
			})
		},
		summary: func(b *wire.Board) string {
			var pending string
			if move := b.State.PendingMove; move != nil {
				pending = fmt.Sprintf("The move of %s from %s to %s is not confirmed.", move.CardID, move.FromColumnID, move.ToColumnID)
			}
			named := func(card wire.BoardCard) string { return joined(" ", card.Title, bracketed(card.ID)) }
			return joined("\n", labelled("Selected", named(cardOf(b, b.State.SelectedCardID))), pending, wordColumns(b, " | ", named))
		},
	})
}

func cardID(card wire.BoardCard) string { return card.ID }

func cardOf(b *wire.Board, id string) wire.BoardCard {
	return first(b.Props.Cards, func(card wire.BoardCard) bool { return card.ID == id })
}

func columnOf(props wire.BoardProps, id string) wire.BoardColumn {
	return first(props.Columns, func(column wire.BoardColumn) bool { return column.ID == id })
}

func wordColumns(b *wire.Board, separator string, word func(wire.BoardCard) string) string {
	return strings.Join(db.Map(b.Props.Columns, func(column wire.BoardColumn) string {
		ids := b.State.Order[column.ID]
		cards := db.Map(ids, func(id string) string { return separator + word(cardOf(b, id)) })
		return fmt.Sprintf("%s (%d)%s", column.Title, len(ids), strings.Join(cards, ""))
	}), "\n")
}

func checkBoard(_ context.Context, h *holdings, props *wire.BoardProps) error {
	columns := db.Map(props.Columns, func(column wire.BoardColumn) string { return column.ID })
	if err := distinct(append(db.Map(props.Cards, cardID), columns...)); err != nil {
		return err
	}
	held := map[string]int{}
	for _, card := range props.Cards {
		column := columnOf(*props, card.ColumnID)
		switch held[column.ID]++; {
		case column.ID == "":
			return refuse("the card %s is in the column %s, which the board does not have", quoted(card.ID), quoted(card.ColumnID))
		case column.Limit != nil && held[column.ID] > *column.Limit:
			return refuse("the column %s has more cards than its limit of %d", quoted(column.ID), *column.Limit)
		}
	}
	switch {
	case props.Action == nil:
		return nil
	case props.Action.Kind == wire.BoundView || props.Action.Kind == wire.BoundAgent:
		return refuse("a board's action must be invoke or workflow, so that a move can be known to have failed")
	}
	return h.checkAction(props.Action, "cardId", "fromColumnId", "toColumnId", "position")
}

// restoreBoard puts cards where new props say, since those are Clark's latest word on them.
func restoreBoard(b *wire.Board) {
	b.State = wire.BoardState{Order: map[string][]string{}, SelectedCardID: cardOf(b, b.State.SelectedCardID).ID}
	for _, column := range b.Props.Columns {
		b.State.Order[column.ID] = []string{}
	}
	for _, card := range b.Props.Cards {
		b.State.Order[card.ColumnID] = append(b.State.Order[card.ColumnID], card.ID)
	}
}

func moveCard(_ context.Context, _ *holdings, b *wire.Board, move wire.BoardMove) (effect, error) {
	from, to := slices.Index(b.State.Order[move.FromColumnID], move.CardID), columnOf(b.Props, move.ToColumnID)
	others := len(b.State.Order[to.ID])
	if move.FromColumnID == to.ID {
		others--
	}
	switch {
	case b.State.PendingMove != nil:
		return effect{}, refuse("the last move is still pending")
	case from < 0:
		return effect{}, refuse("the card %s is not in the column %s", quoted(move.CardID), quoted(move.FromColumnID))
	case to.ID == "":
		return effect{}, refuse("the board has no column %s", quoted(move.ToColumnID))
	case to.Limit != nil && others >= *to.Limit:
		return effect{}, refuse("the column %s is full: its limit is %d", quoted(to.Title), *to.Limit)
	case move.Position > others:
		return effect{}, refuse("position %d is past the end of %s, which is %d", move.Position, quoted(to.Title), others)
	case move.FromColumnID == to.ID && move.Position == from:
		return effect{}, nil
	}
	shift(b.State.Order, move.FromColumnID, from, to.ID, move.Position)
	if b.Props.Action == nil {
		return effect{}, nil
	}
	b.State.PendingMove = &wire.PendingMove{BoardMove: move, FromPosition: from}
	return effect{
		action: b.Props.Action, says: cardOf(b, move.CardID).Title + " → " + to.Title,
		inputs: map[string]any{"cardId": move.CardID, "fromColumnId": move.FromColumnID, "toColumnId": to.ID, "position": move.Position},
	}, nil
}

func shift(order map[string][]string, fromColumn string, from int, toColumn string, to int) {
	id := order[fromColumn][from]
	order[fromColumn] = slices.Delete(order[fromColumn], from, from+1)
	order[toColumn] = slices.Insert(order[toColumn], to, id)
}

func concludeMove(b *wire.Board, run wire.WidgetRun) {
	switch move := b.State.PendingMove; {
	case move == nil:
	case run.Pending():
		move.Uncertain = run.Outcome == wire.OutcomeUncertain
	case run.Outcome == wire.OutcomeFailed:
		shift(b.State.Order, move.ToColumnID, move.Position, move.FromColumnID, move.FromPosition)
		fallthrough
	default:
		b.State.PendingMove = nil
	}
}
