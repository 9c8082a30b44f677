package document

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

const sampleRows = 200

// splitText reads delimited text, whose delimiter it finds.
func splitText(text string) (*grid, error) {
	g := &grid{}
	// Excel writes, and obeys, a first line such as sep=;
	first, _, _ := strings.Cut(text, "\n")
	if named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `"`)), "sep="); ok && named != "" {
		g.delimiter, _ = utf8.DecodeRuneInString(named)
		text = text[len(first):]
	} else {
		g.delimiter = delimiterOf(text)
	}
	err := eachRecord(text, g.delimiter, false, g.add)
	if _, ok := errors.AsType[*csv.ParseError](err); !ok {
		return g, err
	}
	// People write 5" disks, and spaces after a closing quote. But a quote that is never closed would swallow the rows after it.
	g = &grid{delimiter: g.delimiter}
	return g, eachRecord(text, g.delimiter, true, func(r row) error {
		for _, c := range r.cells {
			if strings.Contains(c.text, string(g.delimiter)) && (strings.Contains(c.text, "\n") || errors.Is(err, csv.ErrQuote) && strings.Contains(c.text, `"`)) {
				return unreadable("line %d has a stray quote: close it, or write a quote inside a value as two", r.line)
			}
		}
		return g.add(r)
	})
}

func eachRecord(text string, delimiter rune, lazy bool, use func(row) error) error {
	records := csv.NewReader(strings.NewReader(text))
	records.Comma, records.FieldsPerRecord, records.LazyQuotes, records.TrimLeadingSpace = delimiter, -1, lazy, delimiter != '\t'
	for {
		record, err := records.Read()
		if err == nil {
			r := row{cells: make([]cell, len(record))}
			r.line, _ = records.FieldPos(0)
			for i, field := range record {
				r.cells[i].text = field
			}
			err = use(r)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// delimiterOf takes the one that gives the most rows the same width. On a tie a comma
// loses, since it is also found in numbers and in sentences.
func delimiterOf(text string) rune {
	best, most := ',', 0
	for _, delimiter := range "\t;|," {
		widths, rows := map[int]int{}, 0
		_ = eachRecord(text, delimiter, true, func(r row) error { // What was read until a fault will do.
			if len(r.cells) > 1 {
				if widths[len(r.cells)]++; widths[len(r.cells)] > most {
					best, most = delimiter, widths[len(r.cells)]
				}
			}
			if rows++; rows == sampleRows {
				return io.EOF
			}
			return nil
		})
	}
	return best
}
