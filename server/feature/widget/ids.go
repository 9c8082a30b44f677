package widget

import (
	"slices"

	"clark/server/wire"
)

// idSet is the ids that a widget has.
type idSet map[string]bool

func idsOf[T any](items []T, id func(T) string) idSet {
	ids := make(idSet, len(items))
	for _, item := range items {
		ids[id(item)] = true
	}
	return ids
}

// distinct refuses an id that is twice in one list.
func distinct(lists ...[]string) error {
	for _, ids := range lists {
		seen := make(idSet, len(ids))
		for _, id := range ids {
			if seen[id] {
				return refuse("%s is used twice, and must be unique", quoted(id))
			}
			seen[id] = true
		}
	}
	return nil
}

// first returns the first item that fits, or the zero one.
func first[T any](items []T, fits func(T) bool) (item T) {
	if i := slices.IndexFunc(items, fits); i >= 0 {
		return items[i]
	}
	return item
}

// checkPicks refuses a selection that its mode does not allow, or that names what is not there.
func checkPicks(mode string, ids []string, known idSet) error {
	switch {
	case mode != wire.SelectSingle && mode != wire.SelectMulti && len(ids) > 0:
		return refuse("nothing can be selected here")
	case mode == wire.SelectSingle && len(ids) > 1:
		return refuse("only one can be selected here")
	}
	for _, id := range ids {
		if !known[id] {
			return refuse("there is nothing with the id %s", quoted(id))
		}
	}
	return distinct(ids)
}

// keepPicks is what still stands of an earlier selection.
func keepPicks(mode string, ids []string, known idSet) []string {
	ids = slices.DeleteFunc(ids, func(id string) bool { return !known[id] })
	if checkPicks(mode, ids, known) != nil {
		return nil
	}
	return ids
}

// selectOne is the reducer of a wire.Selection.
func selectOne(state *wire.Selection, in wire.Selection, known idSet) error {
	if in.SelectedID != "" && !known[in.SelectedID] {
		return refuse("there is nothing with the id %s", quoted(in.SelectedID))
	}
	*state = in
	return nil
}
