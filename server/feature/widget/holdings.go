package widget

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/prefs"
	"clark/server/feature/widget/internal/store"
	"clark/server/wire"
)

// holdings are what a kind of widget can look up for one request: the things that the person owns.
type holdings struct {
	Config
	caller         auth.Caller
	conversationID string
	querier        db.Querier // Sees only the caller's rows.

	// samples stand in for all of the above in the library, which has no person.
	samples map[string]wire.NewDataset

	// While props are checked.
	canCall    func(tool string) bool
	composing  bool     // They are those of a composed view's part.
	sharedKeys []string // Of that view.

	datasets map[string]*dataset
	desk     chan struct{} // Taken while datasets is not nil.
}

// desks bound the memory that datasets take on a node. A request sits at its person's desk
// while it holds any, so one person's burst of events is served one at a time.
type desks [32]chan struct{}

func newDesks() (all desks) {
	for i := range all {
		all[i] = make(chan struct{}, 1)
	}
	return all
}

// holdings must be closed.
func (s *Service) holdings(caller auth.Caller, conversationID string) *holdings {
	return &holdings{
		Config: s.config, caller: caller, conversationID: conversationID, querier: s.config.DB.As(caller.UserID),
		desk: s.desks[int(crc32.ChecksumIEEE([]byte(caller.UserID))>>1)%len(s.desks)],
	}
}

func (h *holdings) close() {
	if h.datasets != nil {
		<-h.desk
	}
}

// dataset reads each one once.
func (h *holdings) dataset(ctx context.Context, ref string) (*dataset, error) {
	if h.datasets == nil {
		select {
		case h.desk <- struct{}{}:
			h.datasets = map[string]*dataset{}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if h.datasets[ref] == nil {
		found, err := h.readDataset(ctx, ref)
		if err != nil {
			return nil, err
		}
		h.datasets[ref] = &dataset{found}
	}
	return h.datasets[ref], nil
}

func (h *holdings) readDataset(ctx context.Context, ref string) (found wire.Dataset, err error) {
	if h.samples != nil {
		return parseDataset(h.samples[ref])
	}
	row, err := store.New(h.querier).Dataset(ctx, ref)
	if db.NoRows(err) {
		return found, refuse("there is no dataset %s: store its rows with create_dataset", quoted(ref))
	}
	if err == nil {
		found.Name, err = row.Name, json.Unmarshal(row.Columns, &found.Columns)
	}
	if err == nil {
		err = json.Unmarshal(row.Cells, &found.Rows)
	}
	return found, err
}

// checkZone refuses the name of a time zone, or sets it to the person's if it is empty.
func (h *holdings) checkZone(ctx context.Context, name *string) (err error) {
	if *name == "" && h.samples == nil {
		*name, err = prefs.TimeZone.Get(ctx, h.querier)
		return err
	}
	if _, err := time.LoadLocation(*name); err != nil || strings.EqualFold(*name, "Local") {
		return refuse("timezone is %s, and must be a name such as Europe/Lisbon", quoted(*name))
	}
	return nil
}
