package widget

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/chat"
	"clark/server/feature/widget/internal/store"
	"clark/server/wire"
)

// MaxDatasetBytes bounds a dataset's cells, as they are stored.
const MaxDatasetBytes = 8 << 20

const (
	maxRows       = 50_000
	maxColumns    = 200
	maxCells      = 1_000_000
	maxColumnName = 200
	maxDatasets   = 200 // In one conversation.
)

// CreateDataset stores rows that came as JSON.
func (s *Service) CreateDataset(ctx context.Context, caller auth.Caller, in wire.CreateDataset) (wire.Dataset, error) {
	parsed, err := parseDataset(in.Body)
	if err != nil {
		return wire.Dataset{}, err
	}
	return s.AddDataset(ctx, caller, in.ConversationID, parsed)
}

// AddDataset stores a name, columns and rows with a conversation, for any of the caller's
// widgets to show. A column without a type gets the one that all of its cells have.
func (s *Service) AddDataset(ctx context.Context, caller auth.Caller, conversationID string, d wire.Dataset) (wire.Dataset, error) {
	if err := completeDataset(&d); err != nil {
		return wire.Dataset{}, err
	}
	cells := encode(append([][]string{}, d.Rows...))
	if len(cells) > MaxDatasetBytes {
		return wire.Dataset{}, tooLarge("%d MiB", MaxDatasetBytes>>20)
	}
	d.DatasetRef = db.NewID("data")
	err := s.config.DB.LockedTx(ctx, caller.UserID, conversationID, func(tx *db.Tx) error {
		if err := s.occupy(ctx, tx, conversationID, len(cells)); err != nil {
			return err
		}
		counts, err := store.New(tx).Counts(ctx, conversationID)
		if err != nil {
			return err
		}
		if counts.Datasets >= maxDatasets {
			return wire.Conflict(wire.CodeLimitReached, "a conversation holds at most %d datasets", maxDatasets)
		}
		return store.New(tx).InsertDataset(ctx, store.InsertDatasetParams{
			DatasetID: d.DatasetRef, ConversationID: conversationID, Name: d.Name, Columns: encode(d.Columns), RowCount: int32(d.RowCount), Cells: cells,
		})
	})
	return d, err
}

// Datasets lists those of a conversation, without their rows.
func (s *Service) Datasets(ctx context.Context, caller auth.Caller, in wire.ConversationRef) (wire.Datasets, error) {
	q := s.config.DB.As(caller.UserID)
	if _, err := chat.ReadHeader(ctx, q, in.ConversationID); err != nil {
		return wire.Datasets{}, err
	}
	rows, err := store.New(q).Datasets(ctx, in.ConversationID)
	held := db.Map(rows, func(row store.DatasetsRow) wire.Dataset {
		d := wire.Dataset{DatasetRef: row.DatasetID, Name: row.Name, RowCount: int(row.RowCount)}
		err = cmp.Or(err, json.Unmarshal(row.Columns, &d.Columns))
		return d
	})
	return wire.Datasets{Datasets: held}, err
}

// DescribeDataset tells a model what it needs to show a dataset.
func DescribeDataset(d wire.Dataset) string {
	columns := db.Map(d.Columns, func(c wire.Column) string { return fmt.Sprintf("%q (%s)", c.Key, c.Type) })
	return fmt.Sprintf("The datasetRef %s is %q: %d rows, with the columns %s.", d.DatasetRef, d.Name, d.RowCount, strings.Join(columns, ", "))
}

func tooLarge(limit string, args ...any) error {
	return wire.Refuse(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, "a dataset holds at most "+limit+", so nothing was stored", args...)
}

func checkShape(rows, columns int) error {
	if rows > maxRows || columns > maxColumns || rows*columns > maxCells {
		return tooLarge("%d rows, %d columns and %d cells", maxRows, maxColumns, maxCells)
	}
	return nil
}

func parseDataset(in wire.NewDataset) (wire.Dataset, error) {
	d, keys := wire.Dataset{Name: in.Name}, slices.Clone(in.Columns)
	for i, row := range in.Rows {
		if err := checkShape(len(in.Rows), len(keys)); err != nil {
			return d, err
		}
		cells, err := parseRow(row, &keys)
		if err != nil {
			return d, refuse("rows[%d] %v", i, err)
		}
		d.Rows = append(d.Rows, cells)
	}
	d.Columns = db.Map(keys, func(key string) wire.Column { return wire.Column{Key: key} })
	return d, completeDataset(&d)
}

// parseRow reads tokens, which keeps the order of an object's keys and the digits of a
// number. It adds the keys that are new.
func parseRow(row json.RawMessage, keys *[]string) (cells []string, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(row))
	decoder.UseNumber()
	start, _ := decoder.Token()
	if start != json.Delim('[') && start != json.Delim('{') {
		return nil, fmt.Errorf("is %s, and must be an array or an object", wire.Cut(string(row), 40))
	}
	for at := 0; decoder.More() && len(*keys) <= maxColumns; at++ {
		if start == json.Delim('{') {
			key, _ := decoder.Token()
			if at = slices.Index(*keys, plain(key)); at < 0 {
				at, *keys = len(*keys), append(*keys, plain(key))
			}
		}
		if at >= len(*keys) {
			return nil, fmt.Errorf("has more cells than the %d names in columns", len(*keys))
		}
		value, err := decoder.Token()
		if _, nested := value.(json.Delim); nested || err != nil {
			return nil, fmt.Errorf("must hold text, a number, true, false or null under %s", quoted((*keys)[at]))
		}
		cells = append(cells, make([]string, max(0, at+1-len(cells)))...)
		cells[at] = plain(value)
	}
	return cells, nil
}

// completeDataset fills short rows, the types of columns and the count.
func completeDataset(d *wire.Dataset) error {
	if err := checkShape(len(d.Rows), len(d.Columns)); err != nil {
		return err
	}
	if len(d.Columns) == 0 {
		return refuse("a dataset needs at least one column")
	}
	for i, row := range d.Rows {
		if len(row) > len(d.Columns) {
			return refuse("rows[%d] has more cells than the %d columns", i, len(d.Columns))
		}
		d.Rows[i] = append(row, make([]string, len(d.Columns)-len(row))...)
	}
	d.Name, d.RowCount = wire.Reveal(d.Name), len(d.Rows)
	seen := map[string]bool{}
	for i := range d.Columns {
		column := &d.Columns[i]
		column.Key = strings.Join(strings.Fields(wire.Reveal(column.Key)), " ")
		if column.Key == "" || seen[column.Key] || wire.Cut(column.Key, maxColumnName) != column.Key {
			return refuse("column %d is named %s: each needs a name of its own, of at most %d characters", i+1, quoted(column.Key), maxColumnName)
		}
		if seen[column.Key] = true; column.Type == "" {
			column.Type = inferType(d.Rows, i)
		}
	}
	return nil
}

// decimal leaves out such as 007, which is a code and would lose its zeros.
var decimal = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// maxNumber leaves room to add all of a column.
const maxNumber = 1e300

func number(cell string) (float64, bool) {
	value, err := strconv.ParseFloat(cell, 64)
	return value, err == nil && math.Abs(value) <= maxNumber
}

func inferType(rows [][]string, at int) string {
	all := func(fits func(string) bool) bool {
		return !slices.ContainsFunc(rows, func(row []string) bool { return row[at] != "" && !fits(row[at]) })
	}
	switch {
	case all(func(string) bool { return false }):
		return wire.ColumnText
	case all(func(cell string) bool { _, ok := number(cell); return ok && decimal.MatchString(cell) }):
		return wire.ColumnNumber
	case all(func(cell string) bool { _, _, ok := wire.ParseMoment(cell, time.UTC); return ok }):
		return wire.ColumnDate
	case all(func(cell string) bool { return cell == "true" || cell == "false" }):
		return wire.ColumnBoolean
	}
	return wire.ColumnText
}

// dataset is one that has been read, with its rows.
type dataset struct{ wire.Dataset }

// index returns a column's place, or -1.
func (d *dataset) index(key string) int {
	return slices.IndexFunc(d.Columns, func(c wire.Column) bool { return c.Key == key })
}

// named is index for a name that a widget looks for by itself, in any case.
func (d *dataset) named(name string) int {
	return slices.IndexFunc(d.Columns, func(c wire.Column) bool { return strings.EqualFold(c.Key, name) })
}

// keysWhere lists the columns whose type fits.
func (d *dataset) keysWhere(fits func(columnType string) bool) (keys []string) {
	for _, column := range d.Columns {
		if fits(column.Type) {
			keys = append(keys, column.Key)
		}
	}
	return keys
}

func isNumber(columnType string) bool { return columnType == wire.ColumnNumber }

// require refuses a key that is no column.
func (d *dataset) require(keys ...string) error {
	for _, key := range keys {
		if d.index(key) < 0 {
			return refuse("the dataset has no column %s: it has %s", quoted(key), shorten(string(encode(d.keysWhere(func(string) bool { return true }))), 1000))
		}
	}
	return nil
}

// requireNumbers refuses a key that is no column of numbers.
func (d *dataset) requireNumbers(keys ...string) error {
	if err := d.require(keys...); err != nil {
		return err
	}
	for _, key := range keys {
		at := d.index(key)
		if i := slices.IndexFunc(d.Rows, func(row []string) bool { _, ok := number(row[at]); return !ok && row[at] != "" }); i >= 0 {
			return refuse("the column %s must be numbers, but row %d holds %s", quoted(key), i+1, quoted(d.Rows[i][at]))
		}
	}
	return nil
}
