package document

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"
)

// column is one column on its way from what people wrote to plain values.
type column struct {
	name   string
	rows   []row
	at     int
	values []string
}

// notation is one way to write numbers or dates. It returns the plain form of a text.
type notation struct {
	name string
	read func(text string) (plain string, ok bool)
}

// dilemma is two notations between which a file may not decide, and the option that does.
type dilemma struct {
	option    string
	chosen    string
	notations [2]notation
}

// missing reports the usual marks for no value, in a column of numbers or dates.
func missing(text string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "na", "n/a", "#n/a", "null", "none", "nan"}, strings.ToLower(text))
}

// readAs returns the column's values, or nil if one of them is not in that notation.
func (c *column) readAs(n notation) []string {
	values, read := make([]string, len(c.rows)), false
	for i, r := range c.rows {
		switch written := r.at(c.at); {
		case written.exact:
			values[i], read = written.text, true
		case !missing(written.text):
			if values[i], read = n.read(written.text); !read {
				return nil
			}
		}
	}
	if !read {
		return nil
	}
	return values
}

func (c *column) asWritten() []string {
	values := make([]string, len(c.rows))
	for i, r := range c.rows {
		values[i] = r.at(c.at).text
	}
	return values
}

// interpret gives each column its values. A column that one notation alone can read decides
// for those that two can. Where none does, it refuses rather than guess.
func (t *Table) interpret(columns []*column, options TableOptions, delimiter rune) error {
	numbers := dilemma{"decimalMark", options.DecimalMark, [2]notation{numberNotation("point", ".", ","), numberNotation("comma", ",", ".")}}
	if delimiter == ',' {
		numbers.chosen = cmp.Or(numbers.chosen, usual)
	}
	dates := dilemma{"dateOrder", options.DateOrder, [2]notation{dateNotation("dmy"), dateNotation("mdy")}}
	for _, name := range options.TextColumns {
		at := slices.Index(t.Columns, name)
		if at < 0 {
			return unreadable("it has no column %.60q to keep as text, only %.500q", name, strings.Join(t.Columns, ", "))
		}
		columns[at].values = columns[at].asWritten()
	}
	if err := t.settle(columns, dates); err != nil {
		return err
	}
	t.keepLookalikes(columns, numbers)
	if err := t.settle(columns, numbers); err != nil {
		return err
	}
	for _, c := range columns {
		if c.values == nil {
			c.values = c.readAs(notation{read: truthValue})
		}
		if c.values == nil {
			c.values = c.asWritten()
			t.noteStray(c, numbers.notations[0])
		}
	}
	return nil
}

// usual chooses a dilemma's first notation, unless the file shows that it uses the other.
const usual = "usual"

func (t *Table) settle(columns []*column, d dilemma) error {
	var (
		proven   [2]bool
		doubtful []*column
		readings = map[*column][2][]string{}
	)
	for _, c := range columns {
		if c.values != nil {
			continue
		}
		switch a, b := c.readAs(d.notations[0]), c.readAs(d.notations[1]); {
		case slices.Equal(a, b):
			c.values = a
		case b == nil:
			c.values, proven[0] = a, true
		case a == nil:
			c.values, proven[1] = b, true
		default:
			doubtful, readings[c] = append(doubtful, c), [2][]string{a, b}
		}
	}
	for _, c := range doubtful {
		a, b := readings[c][0], readings[c][1]
		i := 0
		for a[i] == b[i] {
			i++
		}
		const assumed = "In %q, %s was read as %s; %s %q would make it %s."
		written := c.rows[i].at(c.at).text
		switch open := d.chosen == "" || d.chosen == usual; {
		case d.chosen == d.notations[0].name || open && proven[0] && !proven[1]:
			c.values = a
		case d.chosen == d.notations[1].name || open && proven[1] && !proven[0]:
			if c.values = b; d.chosen == usual {
				t.note(assumed, c.name, written, b[i], d.option, d.notations[0].name, a[i])
			}
		case d.chosen == usual:
			c.values = a
			t.note(assumed, c.name, written, a[i], d.option, d.notations[1].name, b[i])
		default:
			return unreadable("row %d has %s under %q, which could be %s or %s: give %s as %q or %q",
				c.rows[i].line, written, c.name, a[i], b[i], d.option, d.notations[0].name, d.notations[1].name)
		}
	}
	return nil
}

// noteStray names the value that keeps a column of mostly numbers from being one.
func (t *Table) noteStray(c *column, n notation) {
	numbers, stray := 0, -1
	for i, text := range c.values {
		if _, ok := n.read(text); ok {
			numbers++
		} else if stray < 0 && !missing(text) {
			stray = i
		}
	}
	if stray >= 0 && 2*numbers > len(c.values) {
		t.note("The column %q is text, because row %d holds %.60q.", c.name, c.rows[stray].line, c.values[stray])
	}
}

func truthValue(text string) (string, bool) {
	text = strings.ToLower(text)
	return text, text == "true" || text == "false"
}

const unit = `(?:R\$|US\$|\p{Sc}|%|USD|EUR|GBP|BRL|VND|CHF)`

// numberNotation reads numbers with separators, one currency or percent sign, and an
// accountant's minus. A leading zero marks a code, which stays text.
func numberNotation(name, point, group string) notation {
	pattern := regexp.MustCompile(`^(\()?([-+])? ?(` + unit + `)? ?(-)?` +
		`(0|[1-9]\d*|[1-9]\d{0,2}(?:[` + group + ` '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})?(?:[` + point + `](\d+))?([eE][-+]?\d{1,3})?(-)? ?(` + unit + `)?(\))?$`)
	spaces, separators := strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "−", "-"), strings.NewReplacer(".", "", ",", "", " ", "", "'", "", "’", "")
	return notation{name, func(text string) (string, bool) {
		match := pattern.FindStringSubmatch(spaces.Replace(width.Fold.String(text)))
		if match == nil {
			return "", false
		}
		opened, sign, whole, fraction, exponent, closed := match[1], match[2]+match[4]+match[8], match[5], match[6], match[7], match[10]
		telephone := sign == "+" && len(whole) > 8
		if whole+fraction == "" || len(opened) != len(closed) || len(opened+sign) > 1 || telephone || strings.Contains(whole, point) {
			return "", false
		}
		plain := cmp.Or(separators.Replace(whole), "0")
		if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
			plain += "." + fraction
		}
		if exponent != "" {
			if number, err := strconv.ParseFloat(plain+exponent, 64); err == nil && number < 1e15 && number > 1e-9 {
				plain, exponent = strconv.FormatFloat(number, 'f', -1, 64), ""
			}
		}
		if sign == "-" || opened != "" {
			plain = "-" + plain
		}
		return plain + exponent, true
	}}
}

func dateNotation(order string) notation {
	days := []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006"}
	if order == "dmy" {
		days = append(days, "2/1/2006", "2-1-2006", "2/1/06")
	} else {
		days = append(days, "1/2/2006", "1-2-2006", "1/2/06")
	}
	var layouts []string
	for _, clock := range []string{"", " 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM"} {
		for _, day := range days {
			layouts = append(layouts, day+clock)
		}
	}
	return notation{order, func(text string) (string, bool) {
		if _, err := time.Parse(time.RFC3339, text); err == nil {
			return text, true
		}
		for i, layout := range layouts {
			if moment, err := time.Parse(layout, text); err == nil {
				layouts[0], layouts[i] = layout, layouts[0] // The next cell is likely to be the same.
				return isoMoment(moment), true
			}
		}
		return "", false
	}}
}

func isoMoment(moment time.Time) string {
	return strings.TrimSuffix(moment.Format("2006-01-02T15:04:05.999"), "T00:00:00")
}
