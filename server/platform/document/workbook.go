package document

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxSheetColumns = 16384

type workbook struct {
	office
	sheets     []sheet
	shared     []string
	dateStyles []bool
	epoch      time.Time
}

type sheet struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	Part  string `xml:"id,attr"` // An id, until the workbook is open.
}

func (s sheet) hidden() bool { return s.State != "" && s.State != "visible" }

type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

func (r richText) String() string {
	return plainLines(strings.ReplaceAll(r.Text+strings.Join(r.Runs, ""), "_x000D_", "\r"))
}

func openWorkbook(data []byte) (*workbook, error) {
	file, err := openOffice(data)
	if err != nil {
		return nil, err
	}
	name, parts, err := file.main()
	if err != nil {
		return nil, err
	}
	type book struct {
		Settings struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheet `xml:"sheets>sheet"`
	}
	w := &workbook{office: file, epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	err = cmp.Or(
		each(file, name, "workbook", func(b book) error {
			if w.sheets = b.Sheets; b.Settings.From1904 {
				w.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
			}
			return nil
		}),
		each(file, parts["sharedStrings"], "si", func(text richText) error {
			w.shared = append(w.shared, text.String())
			return nil
		}),
		each(file, parts["styles"], "styleSheet", w.readStyles),
	)
	for i := range w.sheets {
		w.sheets[i].Part = parts[w.sheets[i].Part]
	}
	if err == nil && len(w.sheets) == 0 {
		err = unreadable("it has no sheets")
	}
	return w, err
}

type numberFormat struct {
	ID   int    `xml:"numFmtId,attr"`
	Code string `xml:"formatCode,attr"`
}

type styleSheet struct {
	Formats []numberFormat `xml:"numFmts>numFmt"`
	Styles  []numberFormat `xml:"cellXfs>xf"`
}

// readStyles finds the styles of dates, which are otherwise numbers like any other.
func (w *workbook) readStyles(styles styleSheet) error {
	literals, custom := regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`), map[int]bool{}
	for _, format := range styles.Formats {
		elapsed := strings.HasPrefix(format.Code, "[h")
		custom[format.ID] = !elapsed && strings.ContainsAny(literals.ReplaceAllString(format.Code, ""), "ymdhsYMDHS")
	}
	for _, style := range styles.Styles {
		isDate, isCustom := custom[style.ID]
		id := style.ID
		w.dateStyles = append(w.dateStyles, isDate || !isCustom && (id >= 14 && id <= 22 || id >= 27 && id <= 36 || id == 45 || id == 47 || id >= 50 && id <= 58))
	}
	return nil
}

type sheetCell struct {
	Place   string   `xml:"r,attr"`
	Type    string   `xml:"t,attr"`
	Style   uint     `xml:"s,attr"`
	Value   string   `xml:"v"`
	Formula *string  `xml:"f"`
	Inline  richText `xml:"is"`
}

// eachRow gives the rows of a sheet that the file holds, which leaves out most empty ones.
func (w *workbook) eachRow(s sheet, use func(row) error) error {
	type sheetRow struct {
		Number int         `xml:"r,attr"`
		Cells  []sheetCell `xml:"c"`
	}
	line := 0
	return each(w.office, s.Part, "row", func(stored sheetRow) error {
		line = cmp.Or(stored.Number, line+1)
		r, column := row{line: line}, 0
		for _, c := range stored.Cells {
			column = cmp.Or(columnNumber(c.Place), column+1)
			if value := w.value(c); value.text != "" && column > len(r.cells) && column <= maxSheetColumns {
				r.cells = append(append(r.cells, make([]cell, column-1-len(r.cells))...), value)
			}
		}
		return use(r)
	})
}

// columnNumber is 1 for A1, and 0 if there is no letter.
func columnNumber(place string) (number int) {
	for _, letter := range strings.TrimRight(place, "0123456789") {
		number = number*26 + int(letter-'A') + 1
	}
	return number
}

func (w *workbook) value(c sheetCell) cell {
	number, err := strconv.ParseFloat(c.Value, 64)
	switch {
	case c.Type == "s" && err == nil:
		return cell{text: w.shared[int(number)]}
	case c.Type == "inlineStr":
		return cell{text: c.Inline.String()}
	case c.Type == "b":
		return cell{strconv.FormatBool(c.Value == "1"), true}
	case c.Value == "" && c.Formula != nil && c.Type != "str":
		return cell{text: "=" + *c.Formula} // It was never calculated.
	case err != nil || c.Type != "" && c.Type != "n":
		return cell{text: c.Value}
	case c.Style < uint(len(w.dateStyles)) && w.dateStyles[c.Style] && number >= 0 && number < 3e6:
		days, part := math.Modf(number)
		moment := w.epoch.AddDate(0, 0, int(days)).Add(time.Duration(math.Round(part*86400)) * time.Second)
		if days == 0 {
			return cell{moment.Format(time.TimeOnly), true}
		}
		return cell{isoMoment(moment), true}
	case !strings.ContainsAny(c.Value, ".eE"):
		return cell{c.Value, true}
	}
	// Excel shows 15 digits, and stores 17.
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
	return cell{strconv.FormatFloat(number, 'f', -1, 64), true}
}

// workbookText writes each sheet as CSV under its name.
func workbookText(data []byte) (string, error) {
	w, err := openWorkbook(data)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, s := range w.sheets {
		if fmt.Fprintf(&text, "\n# Sheet %q", s.Name); s.hidden() {
			text.WriteString(" (hidden)")
		}
		text.WriteString("\n")
		lines := csv.NewWriter(&text)
		err := w.eachRow(s, func(r row) error {
			if text.Len() > maxTextBytes {
				return io.EOF
			}
			if len(r.cells) == 0 {
				return nil
			}
			return lines.Write(r.texts())
		})
		if lines.Flush(); err != nil {
			return "", err
		}
	}
	return text.String()[1:], nil
}

// workbookTable reads the sheet that is named, or else the visible one that holds the most.
func workbookTable(data []byte, options TableOptions) (Table, error) {
	w, err := openWorkbook(data)
	if err != nil {
		return Table{}, err
	}
	var (
		names      []string
		best       grid
		chosenName string
	)
	for _, s := range w.sheets {
		if names = append(names, s.Name); options.Sheet == "" && s.hidden() || options.Sheet != "" && !strings.EqualFold(s.Name, options.Sheet) {
			continue
		}
		var g grid
		if err := w.eachRow(s, g.add); err != nil {
			return Table{}, err
		}
		if chosenName == "" || g.cells > best.cells {
			best, chosenName = g, s.Name
		}
	}
	if chosenName == "" {
		return Table{}, unreadable("it has no visible sheet %q: its sheets are %q", options.Sheet, names)
	}
	table, err := best.table(options)
	if len(names) > 1 {
		table.note("This is the sheet %q, of %q.", chosenName, names)
	}
	return table, err
}
