package widget

import (
	"fmt"
	"slices"
	"strings"

	"clark/server/platform/locale"
	"clark/server/wire"
)

const feedQuery = "query"

// narrowing is what a composed view's feeds ask a part to keep.
type narrowing struct {
	query   string
	filters []filter
}

// filter keeps what has one of some values in a field, or else what passes a test.
type filter struct {
	field  string
	values []string
	test   func(value string) bool
}

func (n *narrowing) add(feed wire.Feed, value any) {
	if values := texts(value); feed.Op == feedQuery {
		n.query = joined(" ", n.query, plain(value))
	} else if len(values) > 0 {
		n.filters = append(n.filters, filter{field: feed.Field, values: values})
	}
}

func (f filter) keeps(value string) bool {
	if f.test != nil {
		return f.test(value)
	}
	return slices.ContainsFunc(f.values, func(wanted string) bool {
		a, aIsNumber := number(wanted)
		b, bIsNumber := number(value)
		// 2.50 is 2.5, but two long ids may be one float.
		return wanted == value || aIsNumber && bIsNumber && a == b && strings.Contains(wanted+value, ".")
	})
}

// matcher reports whether some texts hold every word of a query, whatever their case and tone marks.
func matcher(query string) func(texts ...string) bool {
	words := strings.Fields(locale.Fold(query))
	return func(texts ...string) bool {
		if len(words) == 0 {
			return true
		}
		text := locale.Fold(strings.Join(texts, " "))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
}

// pageOf returns a page of the items that match, out of a total. It moves a page that is past the end.
func pageOf[T any](matched []T, total, size int, page *int) ([]T, wire.Paging) {
	pages := max(1, (len(matched)+size-1)/size)
	*page = min(*page, pages-1)
	from, to := *page*size, min((*page+1)*size, len(matched))
	return matched[from:to], wire.Paging{Page: *page, Pages: pages, First: min(from+1, to), Last: to, Matched: len(matched), Total: total}
}

// turning is the event that turns a page.
type turning struct {
	Page int `json:"page" minimum:"0" doc:"From 0."`
}

func (t turning) within(paging wire.Paging, page *int) error {
	if t.Page >= paging.Pages {
		return refuse("there is no page %d: the last is %d", t.Page, paging.Pages-1)
	}
	*page = t.Page
	return nil
}

func wordPaging(p wire.Paging, noun string) string {
	if p.Matched == p.Total {
		return fmt.Sprintf("Showing %s %d to %d of %d.", noun, p.First, p.Last, p.Total)
	}
	return fmt.Sprintf("Showing %s %d to %d of the %d that match, out of %d.", noun, p.First, p.Last, p.Matched, p.Total)
}
