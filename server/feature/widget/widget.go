// Package widget shows answers that people can see and touch.
//
// Each kind of widget fills one contract, a definition: a schema and a check for its
// props, reducers for its events, a text alternative and a summary. A message holds
// only a snapshot. The instance is a row here, with its state and all that is drawn
// of it, and a timeline joins the two when it is read.
package widget

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/artifact"
	"clark/server/core/chat"
	"clark/server/core/run"
	"clark/server/core/usage"
	"clark/server/feature/widget/internal/store"
	"clark/server/wire"
)

const (
	maxPropsBytes = 256 << 10
	maxDataBytes  = 1 << 20
	maxWidgets    = 1000 // In one conversation.
	maxTextLength = 4000

	definitionVersion = "1"
)

// Config is what the service stands on. A kind of widget reaches it through its holdings.
type Config struct {
	DB        *db.DB
	Chat      *chat.Service
	Quotas    *usage.Quotas
	Artifacts *artifact.Service
	// Tiles says what a person's maps are drawn over.
	Tiles func(ctx context.Context, userID string) (wire.MapTiles, error)
}

// Service holds widgets, their pins and their datasets.
type Service struct {
	config Config
	desks  desks
}

// New returns the service.
func New(config Config) *Service { return &Service{config, newDesks()} }

// Showing is what a model asks to show.
type Showing struct {
	Widget string
	Props  map[string]any
	// InstanceID, if set, names an earlier widget that takes these props.
	InstanceID string
	// CanCall reports whether an action may be bound to a tool.
	CanCall func(tool string) bool
}

// Show stores a widget for a turn, and returns the block that places it in the reply.
// A refusal stores nothing, and comes with the schema.
func (s *Service) Show(ctx context.Context, attempt *run.Attempt, in Showing) (wire.Block, error) {
	k, err := catalogue().find(in.Widget)
	if err != nil {
		return wire.Block{}, err
	}
	h := s.holdings(attempt.Caller, attempt.ConversationID)
	defer h.close()
	h.canCall = in.CanCall
	var shown wire.WidgetInstance
	err = untilSaved(func() (err error) {
		shown, err = s.place(ctx, h, attempt, k, in)
		return err
	})
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.CodeInvalidInput {
		help, _ := Describe(in.Widget) // It has been found.
		return wire.Block{}, refuse("Nothing was shown: %s.\n%s", refusal.Message, help)
	}
	if err != nil {
		return wire.Block{}, err
	}
	text, _, err := k.words(shown.RawView)
	id := wire.WidgetID(k.describe().name)
	return wire.Block{
		Type: wire.BlockSurface, DefinitionRef: &wire.DefinitionRef{ID: id, Version: definitionVersion},
		Snapshot: &wire.WidgetSnapshot{
			SnapshotID: db.NewID("snap"), InstanceID: shown.InstanceID, CapturedRevision: shown.Revision,
			CapturedAt: time.Now().UTC(), PresentationRef: id, TextAlternative: shorten(text, maxTextLength),
		},
	}, err
}

func (s *Service) place(ctx context.Context, h *holdings, attempt *run.Attempt, k kind, in Showing) (shown wire.WidgetInstance, err error) {
	name, author := k.describe().name, attempt.Caller
	shown = wire.WidgetInstance{InstanceID: db.NewID("wgt"), Revision: 1}
	if in.InstanceID != "" {
		earlier, err := load(ctx, h.querier, h.conversationID, in.InstanceID)
		if err != nil {
			return shown, err
		}
		if shown = earlier.WidgetInstance; earlier.kind != k {
			return shown, refuse("%s is a %s, not a %s", in.InstanceID, earlier.row.Kind, name)
		}
	}
	if shown.RawView, err = prepare(ctx, h, k, in.Props, shown.State); err != nil {
		return shown, err
	}
	err = attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		if err := s.occupy(ctx, tx, h.conversationID, len(shown.Props)+len(shown.Data)); err != nil {
			return err
		}
		if in.InstanceID != "" {
			shown.Revision, err = store.New(tx).ReplaceProps(ctx, store.ReplacePropsParams{
				InstanceID: shown.InstanceID, Props: shown.Props, State: shown.State, Data: shown.Data, StateRevision: shown.StateRevision,
				Origin: string(author.Origin), Scopes: auth.ScopeNames(author.Scopes), TokenID: author.TokenID,
			})
			if db.NoRows(err) {
				return errOvertaken
			}
			return err
		}
		counts, err := store.New(tx).Counts(ctx, h.conversationID)
		if err != nil {
			return err
		}
		if counts.Widgets >= maxWidgets {
			return wire.Conflict(wire.CodeLimitReached, "a conversation holds at most %d widgets", maxWidgets)
		}
		return store.New(tx).InsertWidget(ctx, store.InsertWidgetParams{
			InstanceID: shown.InstanceID, ConversationID: h.conversationID, Kind: name, Props: shown.Props, State: shown.State, Data: shown.Data,
			Origin: string(author.Origin), Scopes: auth.ScopeNames(author.Scopes), TokenID: author.TokenID,
		})
	})
	return shown, err
}

// prepare checks props, and returns their view with what still fits of an earlier state.
func prepare(ctx context.Context, h *holdings, k kind, props map[string]any, state json.RawMessage) (view wire.RawView, err error) {
	if size := len(encode(props)); size > maxPropsBytes {
		return view, refuse("props take %d KiB, and the limit is %d KiB", size>>10, maxPropsBytes>>10)
	}
	if view.Props, err = k.accept(ctx, h, props); err != nil {
		return view, err
	}
	view.State = state
	if err := k.renew(&view); err != nil {
		return view, err
	}
	return view, derive(ctx, h, k, &view)
}

// react gives a view an event.
func react(ctx context.Context, h *holdings, k kind, view *wire.RawView, event string, payload json.RawMessage) (effect, error) {
	input, err := decodeObject("input", payload)
	if err != nil {
		return effect{}, err
	}
	result, err := k.apply(ctx, h, view, event, input)
	if err != nil || !result.heavy {
		return result, err
	}
	return result, derive(ctx, h, k, view)
}

func derive(ctx context.Context, h *holdings, k kind, view *wire.RawView) error {
	err := k.refresh(ctx, h, view, narrowing{})
	if err == nil && len(view.Data) > maxDataBytes {
		return refuse("it would draw %d KiB of data at once, and the limit is %d KiB: show fewer rows or columns", len(view.Data)>>10, maxDataBytes>>10)
	}
	return err
}

// errOvertaken means that a widget changed between reading it and saving it. New state is
// worked out without a lock, since a large dataset would hold up the conversation's reply.
var errOvertaken = wire.Conflict(wire.CodeRevisionMismatch, "the widget keeps changing: try again")

func untilSaved(attempt func() error) (err error) {
	for range 5 {
		if err = attempt(); !errors.Is(err, errOvertaken) {
			break
		}
	}
	return err
}

// occupy counts bytes against the person's storage.
func (s *Service) occupy(ctx context.Context, tx *db.Tx, conversationID string, bytes int) error {
	if err := chat.Tally(ctx, tx, conversationID, bytes, 0); err != nil {
		return err
	}
	limits, err := s.config.Quotas.Limits(ctx, tx, tx.UserID)
	if err != nil || limits.StorageMiB == 0 {
		return err
	}
	stored, err := chat.StoredBytes(ctx, tx)
	if err != nil || stored <= limits.StorageMiB<<20 {
		return err
	}
	return wire.Refuse(http.StatusTooManyRequests, wire.CodeQuotaExceeded,
		"your quota of %d MiB has no room for this: it does not reset with time, so delete conversations", limits.StorageMiB).After(time.Hour)
}

// instance is a stored widget, with what its last action has come to.
type instance struct {
	wire.WidgetInstance
	row  store.Widget
	kind kind // Nil if only a later release knows it.
}

func instanceOf(found store.WidgetsRow) (w instance, err error) {
	row := found.Widget
	w = instance{row: row, WidgetInstance: wire.WidgetInstance{
		InstanceID: row.InstanceID, ConversationID: row.ConversationID, DefinitionID: wire.WidgetID(row.Kind), DefinitionVersion: definitionVersion,
		Lifecycle: "ready", Revision: row.Revision, PropsRevision: row.PropsRevision, StateRevision: row.StateRevision, PinID: row.PinID,
		RawView: wire.RawView{Props: row.Props, State: row.State, Data: row.Data}, Actions: []wire.WidgetBinding{},
	}}
	if w.kind, _ = catalogue().find(row.Kind); w.kind == nil {
		return w, nil
	}
	if found.Outcome != "" {
		w.Run = wire.WidgetRun{TaskID: row.RunID, Part: row.RunPart, Outcome: found.Outcome}
		if err := w.kind.follow(&w.RawView, w.Run); err != nil {
			return w, err
		}
	}
	w.Actions, err = w.kind.bindings(w.RawView)
	for i, binding := range w.Actions {
		w.Actions[i].BindingDigest = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, row.InstanceID, binding.ActionBindingID, row.PropsRevision)))
		w.Actions[i].Available = binding.ViewOperation != "" || !w.Run.Pending()
	}
	return w, err
}

func load(ctx context.Context, q db.Querier, conversationID, instanceID string) (instance, error) {
	rows, err := store.New(q).Widgets(ctx, store.WidgetsParams{ConversationID: conversationID, Ids: []string{instanceID}})
	if err != nil {
		return instance{}, err
	}
	if len(rows) > 0 {
		if w, err := instanceOf(rows[0]); err != nil || w.kind != nil {
			return w, err
		}
	}
	if _, err := chat.ReadHeader(ctx, q, conversationID); err != nil {
		return instance{}, err
	}
	return instance{}, wire.Refuse(http.StatusNotFound, wire.CodeInstanceUnknown, "this conversation has no such widget")
}

// Instance returns one of the caller's widgets as it now stands.
func (s *Service) Instance(ctx context.Context, caller auth.Caller, in wire.WidgetRef) (wire.WidgetInstance, error) {
	w, err := load(ctx, s.config.DB.As(caller.UserID), in.ConversationID, in.InstanceID)
	return w.WidgetInstance, err
}

// PatchState refuses, since every widget is built in.
func (s *Service) PatchState(ctx context.Context, caller auth.Caller, in wire.PatchWidgetState) (wire.None, error) {
	if _, err := s.Instance(ctx, caller, in.WidgetRef); err != nil {
		return wire.None{}, err
	}
	return wire.None{}, wire.Conflict(wire.CodeNotAnIsolatedApp, "only its events change the state of a built-in widget: send one to its actions route")
}

// Join adds to a page the widgets that it shows and those that are pinned, in one query.
// With neither it makes none.
func Join(ctx context.Context, q db.Querier, page *wire.Timeline, pinned bool) error {
	var blocks []*wire.Block
	for _, message := range page.Messages {
		for i, block := range message.Blocks {
			if block.Snapshot != nil {
				block.Snapshot.MessageID, blocks = message.MessageID, append(blocks, &message.Blocks[i])
			}
		}
	}
	if len(blocks) == 0 && !pinned {
		return nil
	}
	ids := db.Map(blocks, func(block *wire.Block) string { return block.Snapshot.InstanceID })
	rows, err := store.New(q).Widgets(ctx, store.WidgetsParams{ConversationID: page.ConversationID, Ids: ids, Pinned: pinned})
	if err != nil {
		return err
	}
	for _, row := range rows {
		w, err := instanceOf(row)
		if err != nil {
			return fmt.Errorf("read widget %s: %w", w.InstanceID, err)
		}
		if page.Instances = append(page.Instances, w.WidgetInstance); w.PinID != "" {
			page.Pins = append(page.Pins, wire.Pin{PinID: w.PinID, InstanceID: w.InstanceID, DisplayMode: w.row.PinMode, Position: len(page.Pins), RefreshPolicy: "live"})
		}
	}
	for _, block := range blocks {
		if i := slices.IndexFunc(page.Instances, func(w wire.WidgetInstance) bool { return w.InstanceID == block.Snapshot.InstanceID }); i >= 0 {
			block.Instance = &page.Instances[i]
			block.Snapshot.Stale = block.Instance.Revision > block.Snapshot.CapturedRevision
		}
		page.Snapshots = append(page.Snapshots, *block.Snapshot)
	}
	return nil
}
