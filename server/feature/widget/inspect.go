package widget

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"clark/auth"
	"clark/server/core/run"
	"clark/server/feature/widget/internal/store"
	"clark/server/wire"
)

// What a model reads of widgets is bounded, so that none can crowd out a conversation.
const (
	inspectedWidgets = 20
	notedWidgets     = 5
	maxSummaryLength = 1500
	maxReadingLength = 20_000
)

// Get returns one of the caller's widgets with its forms in words.
func (s *Service) Get(ctx context.Context, caller auth.Caller, in wire.WidgetRef) (wire.WidgetReading, error) {
	w, err := load(ctx, s.config.DB.As(caller.UserID), in.ConversationID, in.InstanceID)
	if err != nil {
		return wire.WidgetReading{}, err
	}
	return s.reading(ctx, caller.UserID, w)
}

func (s *Service) reading(ctx context.Context, userID string, w instance) (wire.WidgetReading, error) {
	text, summary, err := w.kind.words(w.RawView)
	if summary = shorten(summary, maxSummaryLength); w.Run.Outcome != "" {
		summary += "\nIts last action: " + w.Run.Outcome + "."
	}
	if w.PinID != "" {
		summary += "\nIt is pinned."
	}
	tiles, tilesErr := s.tilesNote(ctx, userID, w)
	return wire.WidgetReading{WidgetInstance: w.WidgetInstance, TextAlternative: shorten(text, maxReadingLength), Summary: summary + tiles}, cmp.Or(err, tilesErr)
}

// Inspect tells a run of one widget in full, or with no id, of the latest and of the datasets.
func (s *Service) Inspect(ctx context.Context, r run.Run, instanceID string) (string, error) {
	conversation := wire.ConversationRef{ConversationID: r.Home()}
	if instanceID != "" {
		reading, err := s.Get(ctx, r.Caller, wire.WidgetRef{ConversationRef: conversation, InstanceID: instanceID})
		return reading.Summary + "\n\nIt shows:\n" + reading.TextAlternative, err
	}
	text, err := s.summaries(ctx, r, store.RecentWidgetsParams{Size: inspectedWidgets})
	if err != nil {
		return "", err
	}
	if text == "" {
		text = "This conversation has no widgets.\n"
	}
	held, err := s.Datasets(ctx, r.Caller, conversation)
	for _, dataset := range held.Datasets[:min(len(held.Datasets), inspectedWidgets)] {
		text += "\n" + shorten(DescribeDataset(dataset), maxSummaryLength)
	}
	return text, err
}

// Note tells a turn how the widgets that the person last used now stand, if they used any.
func (s *Service) Note(ctx context.Context, r run.Run) (string, error) {
	text, err := s.summaries(ctx, r, store.RecentWidgetsParams{OnlyUsed: true, Size: notedWidgets})
	if text == "" {
		return "", err
	}
	return "The widgets that the person has used, as they now stand:\n" + text, err
}

func (s *Service) summaries(ctx context.Context, r run.Run, which store.RecentWidgetsParams) (string, error) {
	which.ConversationID = r.Home()
	rows, err := store.New(s.config.DB.As(r.Caller.UserID)).RecentWidgets(ctx, which)
	var out strings.Builder
	for _, row := range rows {
		// One that cannot be read is left out, since failing would fail every later turn too.
		if w, err := instanceOf(store.WidgetsRow(row)); err == nil && w.kind != nil {
			if w.Run.TaskID == r.ID { // Or the model might wait for the very work that it is asked to do.
				w.Run = wire.WidgetRun{}
			}
			if reading, err := s.reading(ctx, r.Caller.UserID, w); err == nil {
				fmt.Fprintf(&out, "[%s %s] %s\n", w.row.Kind, w.InstanceID, reading.Summary)
			}
		}
	}
	return out.String(), err
}

// shorten cuts a text to a limit, and shows that it did.
func shorten(text string, limit int) string {
	if wire.Cut(text, limit) == text {
		return text
	}
	return wire.Cut(text, limit-1) + "…"
}

// joined leaves out the texts that are empty.
func joined(separator string, texts ...string) string {
	var out strings.Builder
	for _, text := range texts {
		if text != "" && out.Len() > 0 {
			out.WriteString(separator)
		}
		out.WriteString(text)
	}
	return out.String()
}

// labelled words a fact, or nothing if it has no value.
func labelled(label string, values ...string) string {
	if value := joined(", ", values...); value != "" {
		return label + ": " + value + "."
	}
	return ""
}

// bracketed words an id, or nothing for none.
func bracketed(id string) string {
	if id == "" {
		return ""
	}
	return "(id " + id + ")"
}
