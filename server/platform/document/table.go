package document

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"clark/server/platform/media"
)

const (
	maxCells = 2_000_000
	// headerSearch is how many rows can stand above the header.
	headerSearch = 30
)

// TableOptions settle what a file leaves open.
type TableOptions struct {
	Sheet       string
	HeaderRow   int      // A line or row, from 1. Zero finds it.
	LastRow     int      // Of the data, likewise.
	DecimalMark string   // "point" or "comma".
	DateOrder   string   // "dmy" or "mdy".
	TextColumns []string // Are kept as written.
}

// Table is rows under distinct names. Numbers are as JSON writes them, and dates in ISO 8601.
type Table struct {
	Columns []string
	Rows    [][]string
	// Notes say what was left out or assumed.
	Notes []string
}

func (t *Table) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

type cell struct {
	text  string
	exact bool // The file gave its type, so it is not open to interpretation.
}

type row struct {
	line  int
	cells []cell
}

func (r row) texts() []string {
	texts := make([]string, len(r.cells))
	for i, c := range r.cells {
		texts[i] = c.text
	}
	return texts
}

func (r row) at(column int) cell {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return cell{}
}

func (r row) filled() []string {
	return slices.DeleteFunc(r.texts(), func(text string) bool { return text == "" })
}

// grid is the rows of a file that hold anything.
type grid struct {
	rows  []row
	cells int
	// delimiter is zero unless the file is delimited text.
	delimiter rune
}

func (g *grid) add(r row) error {
	for i := range r.cells {
		r.cells[i].text = norm.NFC.String(strings.Trim(strings.ReplaceAll(r.cells[i].text, "\u00A0", " "), " \t\n\x00\uFEFF\u200B\u3000"))
	}
	for len(r.cells) > 0 && r.cells[len(r.cells)-1].text == "" {
		r.cells = r.cells[:len(r.cells)-1]
	}
	if len(r.cells) > 0 {
		g.rows, g.cells = append(g.rows, r), g.cells+len(r.cells)
	}
	if g.cells > maxCells {
		return unreadable("it has over %d cells", maxCells)
	}
	return nil
}

func readTable(mediaType string, data []byte, options TableOptions) (Table, error) {
	if mediaType == Workbook {
		return workbookTable(data, options)
	}
	if !slices.Contains([]string{CSV, TSV, JSON, media.Text}, mediaType) {
		return Table{}, unreadable("only CSV, TSV, JSON and xlsx files hold a table")
	}
	text, err := decodeText(data)
	if err != nil {
		return Table{}, err
	}
	if fenced := strings.TrimSpace(text); strings.HasPrefix(fenced, "```") && strings.HasSuffix(fenced, "\n```") { // As copied from a chat.
		text = fenced[strings.Index(fenced, "\n") : len(fenced)-len("```")]
	}
	if start := strings.TrimSpace(text); mediaType == JSON || strings.HasPrefix(start, "[{") || strings.HasPrefix(start, `{"`) {
		return jsonTable(text, options)
	}
	g, err := splitText(text)
	if err != nil {
		return Table{}, err
	}
	return g.table(options)
}

// table finds the header, and leaves out what stands around the data.
func (g *grid) table(options TableOptions) (table Table, _ error) {
	start := g.headerIndex(options.HeaderRow)
	if start < 0 {
		return table, unreadable("it has no row to take as the header")
	}
	header, rows := g.rows[start], g.rows[start+1:]
	if start > 0 {
		table.note("The header is row %d; the rows above it were left out.", header.line)
	}
	if !slices.ContainsFunc(header.filled(), func(text string) bool { return strings.Trim(text, "0123456789.,-/:") != "" }) && options.HeaderRow == 0 {
		return table, unreadable("row %d holds values, not the names of columns: add a header, or give headerRow to take it as one", header.line)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return slices.Equal(r.cells, header.cells) }) // Joined files repeat it.
	if len(rows) > 1 && givesUnits(rows[0], rows[1]) {
		table.note("Row %d was left out, as the columns' units: %.200q.", rows[0].line, strings.Join(rows[0].filled(), ", "))
		rows = rows[1:]
	}
	if options.LastRow > 0 {
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.line > options.LastRow })
	} else {
		rows = table.withoutFooter(header, rows)
	}
	width := len(header.cells)
	for _, r := range rows {
		if g.delimiter != 0 && len(r.cells) > len(header.cells) {
			return table, unreadable("line %d has %d cells, and the header %d: put quotes around a value that holds %q, or name the column", r.line, len(r.cells), len(header.cells), g.delimiter)
		}
		width = max(width, len(r.cells))
	}
	return table, table.fill(header, rows, width, options, g.delimiter)
}

// headerIndex takes the first row that is more than half as wide as the data. A title or a note is narrower.
func (g *grid) headerIndex(line int) int {
	if line > 0 {
		return slices.IndexFunc(g.rows, func(r row) bool { return r.line == line })
	}
	top, widest := g.rows[:min(len(g.rows), headerSearch)], 0
	for _, r := range top {
		widest = max(widest, len(r.filled()))
	}
	// A short row is no header if one under it names every column of the data.
	full := slices.IndexFunc(top, func(r row) bool { return len(r.filled()) == widest })
	named := full >= 0 && full+1 < len(top) && len(top[full+1].cells) >= widest && allNames(top[full])
	if i := afterPairs(top); widest == 2 && i > 0 {
		return i
	}
	for i, r := range top {
		filled := r.filled()
		if indexed := r.cells[0].text == "" && len(r.cells) == widest && len(filled) == widest-1; indexed && !named {
			return i // As data frames are saved: the first column has no name.
		}
		captioned := len(filled) < widest && (strings.HasSuffix(filled[0], ":") || strings.HasPrefix(filled[0], "#") || named && len(r.cells) < widest)
		if 2*len(filled) > widest && !captioned {
			return i
		}
	}
	return -1
}

// afterPairs finds the header of two columns under labelled values, which are as wide as it
// is: names after a blank line, in a file whose first row has a number.
func afterPairs(top []row) int {
	for i := 1; i+1 < len(top) && !allNames(top[0]); i++ {
		if top[i].line > top[i-1].line+1 && len(top[i].filled()) == 2 && allNames(top[i]) && !allNames(top[i+1]) {
			return i
		}
	}
	return -1
}

func allNames(r row) bool {
	return !slices.ContainsFunc(r.filled(), func(text string) bool { return text[0] >= '0' && text[0] <= '9' })
}

// givesUnits reports a row that has words only where the next has numbers.
func givesUnits(r, next row) bool {
	const digits = "0123456789"
	for i, c := range r.cells {
		if !missing(c.text) && (strings.ContainsAny(c.text, digits) || !strings.ContainsAny(next.at(i).text, digits)) {
			return false
		}
	}
	return missing(r.cells[0].text) || strings.ContainsAny(r.cells[0].text, "([")
}

// withoutFooter drops the notes and totals under the data, which would count twice in a sum.
// A row that may be data stays.
func (t *Table) withoutFooter(header row, rows []row) []row {
	const totals = `(?i)^((grand |sub)?totals?|total geral|sum|summe|gesamt|tổng( cộng)?)`
	total, likeTotal := regexp.MustCompile(totals+`:?$`), regexp.MustCompile(totals+` `)
	remark := regexp.MustCompile(`(?i)^([*#©(]|(sources?|notes?|fonte|nota|quelle|nguồn|ghi chú) ?:|(generated|exported|printed|created) (on|at|by)|end of |page \d|\d+ (rows?|records?)\b)`)
	for len(rows) > 1 {
		last := rows[len(rows)-1]
		filled := last.filled()
		alone := len(filled) == 1 && len(header.filled()) > 1
		if isNote := alone && (last.line > rows[len(rows)-2].line+1 || remark.MatchString(filled[0])); !isNote && !total.MatchString(filled[0]) {
			if alone || likeTotal.MatchString(filled[0]) {
				t.note("Row %d (%.60q) was kept. If it is a note or a total, give lastRow.", last.line, filled[0])
			}
			break
		}
		t.note("Row %d (%.60q) was left out, as a note or a total. If it is data, give lastRow.", last.line, filled[0])
		rows = rows[:len(rows)-1]
	}
	return rows
}

// fill names the columns that hold anything, and reads their values.
func (t *Table) fill(header row, rows []row, width int, options TableOptions, delimiter rune) error {
	if width*len(rows) > maxCells {
		return unreadable("it has over %d cells", maxCells)
	}
	var columns []*column
	taken := map[string]bool{}
	for at := range width {
		c := &column{name: strings.Join(strings.Fields(header.at(at).text), " "), rows: rows, at: at}
		if c.name == "" && !slices.ContainsFunc(rows, func(r row) bool { return r.at(at).text != "" }) {
			continue
		}
		base := cmp.Or(c.name, fmt.Sprintf("Column %d", at+1))
		c.name = base
		for n := 2; taken[c.name]; n++ {
			c.name = fmt.Sprintf("%s (%d)", base, n)
		}
		taken[c.name], columns, t.Columns = true, append(columns, c), append(t.Columns, c.name)
	}
	if err := t.interpret(columns, options, delimiter); err != nil {
		return err
	}
	t.Rows = make([][]string, len(rows))
	for i := range rows {
		for _, c := range columns {
			t.Rows[i] = append(t.Rows[i], c.values[i])
		}
	}
	return nil
}
