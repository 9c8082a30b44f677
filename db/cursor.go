package db

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"clark/server/wire"
)

// Cursor is a place in a list that is ordered by time and id, newest first.
type Cursor struct {
	At time.Time
	ID string
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// List reads one page. fetch returns at most limit rows that come after the
// cursor, and place gives a row's own cursor. next is empty on the last page.
func List[Row any](page wire.Page, fetch func(after Cursor, limit int32) ([]Row, error), place func(Row) Cursor) (rows []Row, next string, err error) {
	after, ok := parseCursor(page.Cursor)
	if !ok {
		return nil, "", wire.Invalid("cursor is not one that this list gave out")
	}
	size := page.Size()
	rows, err = fetch(after, int32(size)+1)
	if err != nil || len(rows) <= size {
		return rows, "", err
	}
	last := place(rows[size-1])
	text := strconv.FormatInt(last.At.UnixMicro(), 10) + " " + last.ID
	return rows[:size], base64.RawURLEncoding.EncodeToString([]byte(text)), nil
}

func parseCursor(cursor string) (Cursor, bool) {
	if cursor == "" {
		return Cursor{At: endOfTime}, true
	}
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil {
		return Cursor{}, false
	}
	at, id, _ := strings.Cut(string(text), " ")
	micros, err := strconv.ParseInt(at, 10, 64)
	return Cursor{At: time.UnixMicro(micros), ID: id}, err == nil && micros >= 0 && micros < endOfTime.UnixMicro() && ValidID(id)
}

// Map converts rows. The result is never nil, so it is a list in JSON.
func Map[Row, Item any](rows []Row, convert func(Row) Item) []Item {
	items := make([]Item, len(rows))
	for i, row := range rows {
		items[i] = convert(row)
	}
	return items
}
