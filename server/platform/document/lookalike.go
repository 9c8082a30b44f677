package document

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"
)

// keepLookalikes leaves as text the columns that read as numbers, but would lose meaning by it.
func (t *Table) keepLookalikes(columns []*column, numbers dilemma) {
	codeName := regexp.MustCompile(`(?i)(^|[ _])((tele)?phone|tel|fax|version|zip|sku|isbn|telefone|versão|cpf|cep|điện thoại|phiên bản)([ _](number|no|code))?\.?$`)
	units := regexp.MustCompile(unit)
	for _, c := range columns {
		if c.values != nil {
			continue
		}
		reason, written := "", slices.DeleteFunc(c.asWritten(), missing)
		switch {
		case !slices.ContainsFunc(written, func(text string) bool { return !isAddress(text) }):
			reason = "it holds IP addresses"
		case codeName.MatchString(c.name) && strings.ContainsAny(strings.Join(written, ""), ". "):
			reason = "its name says that it holds codes"
		default:
			reason = mixedUnits(written, units)
		}
		if reason != "" && len(written) > 0 && (c.readAs(numbers.notations[0]) != nil || c.readAs(numbers.notations[1]) != nil) {
			c.values = c.asWritten()
			t.note("The column %q is text, because %s.", c.name, reason)
		}
	}
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// mixedUnits names two values that cannot be added up, if there are any. A bare number goes
// with a currency, whose sign people often write once, but not with a percentage.
func mixedUnits(written []string, units *regexp.Regexp) string {
	var first, firstUnit, bare string
	for _, text := range written {
		switch found := units.FindString(width.Fold.String(text)); {
		case found == "" && text != "0":
			bare = text
		case found == "":
		case first == "":
			first, firstUnit = text, found
		case found != firstUnit:
			return fmt.Sprintf("it mixes %.30q with %.30q", first, text)
		}
	}
	if firstUnit == "%" && bare != "" {
		return fmt.Sprintf("it mixes %.30q with %.30q", first, bare)
	}
	return ""
}
