package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// jsonTable reads a list of objects or of lists, by itself, one to a line, or as the longest list in an object.
func jsonTable(text string, options TableOptions) (table Table, _ error) {
	records, err := jsonRecords(text)
	if err != nil {
		return table, err
	}
	var (
		g      grid
		header row
		places = map[string]int{}
	)
	for i, record := range records {
		r := row{line: i + 1}
		flatten("", record, func(key string, value cell) {
			at, known := places[key]
			if !known {
				at, places[key], header.cells = len(places), len(places), append(header.cells, cell{text: key})
			}
			r.cells = append(r.cells, make([]cell, max(0, at+1-len(r.cells)))...)
			r.cells[at] = value
		})
		if err := g.add(r); err != nil {
			return table, err
		}
	}
	if records[0].IsArray() {
		return g.table(options)
	}
	return table, table.fill(header, g.rows, len(header.cells), options, 0)
}

func jsonRecords(text string) (records []gjson.Result, _ error) {
	values, err := jsonValues(text)
	if err != nil {
		return nil, err
	}
	switch records = values; {
	case len(values) == 1 && values[0].IsArray():
		records = values[0].Array()
	case len(values) == 1:
		for _, value := range values[0].ForEach {
			if list := value.Array(); value.IsArray() && len(list) > 0 && list[0].Type == gjson.JSON && len(list) >= len(records) {
				records = list
			}
		}
	}
	if len(records) == 0 || records[0].Type != gjson.JSON {
		return nil, unreadable("it holds no list of objects")
	}
	return records, nil
}

// flatten names a nested object's values by their path. A nested list stays JSON.
func flatten(prefix string, record gjson.Result, use func(key string, value cell)) {
	for key, value := range record.ForEach {
		switch name := prefix + key.String(); {
		case value.IsObject():
			flatten(name+".", value, use)
		case value.Type == gjson.String || value.Type == gjson.Null:
			use(name, cell{text: value.Str})
		default:
			use(name, cell{cmp.Or(value.Get("@ugly").Raw, value.Raw), true})
		}
	}
}

// jsonValues checks the syntax, which gjson does not. gjson keeps the order of keys.
func jsonValues(text string) (values []gjson.Result, _ error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, unreadable("line %d is not JSON: %v", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
		} else if err != nil {
			return nil, unreadable("its JSON breaks off")
		}
		values = append(values, gjson.ParseBytes(value))
	}
}
