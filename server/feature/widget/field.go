package widget

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"clark/db"
	"clark/server/platform/locale"
	"clark/server/wire"
)

const (
	maxFieldLine = 200
	maxFieldText = 2000
)

var (
	fieldName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	wordBreak = regexp.MustCompile(`(\p{Ll})(\p{Lu})|[_-]`)
	// What is typed in a field is stored, and read by a model.
	secretWords = regexp.MustCompile(`\b(pass(word|wd|code|phrase)s?|secrets?|credentials?|token|otp|totp|2fa|cvv|cvc|pin (code|number)|` +
		`(api|access|private|ssh|signing) ?keys?|(credit )?card number|(seed|recovery) (phrase|codes?)|(verification|security|one time) code|` +
		`senhas?|segredo|chave (de api|privada)|numero do cartao|mat khau|ma (pin|otp|bi mat)|khoa (api|bi mat))\b|\byour pin\b|\bpin\W*$`)
	harmless = regexp.MustCompile(`\b(token (budget|limit|count|usage|cost|price)|per token|secret santa|map pin)\b`)
)

func asksForSecret(text string) bool {
	words := locale.Fold(strings.TrimSpace(wordBreak.ReplaceAllString(text, "$1 $2")))
	return secretWords.MatchString(harmless.ReplaceAllString(words, ""))
}

func hasOptions(kind string) bool {
	return slices.Contains([]string{"chips", "select", "multiselect", "radio"}, kind)
}

func checkField(f wire.FormField) error {
	numeric, name := f.Kind == "number" || f.Kind == "slider", quoted(f.Label)
	least, most := bounds(f)
	switch {
	case !fieldName.MatchString(f.Name):
		return refuse("the name %s must be letters, digits, _ and -, and start with a letter", quoted(f.Name))
	case asksForSecret(f.Name) || asksForSecret(f.Label):
		return refuse("the field %s asks for a secret, which a widget never may: the person stores secrets in Settings, under Machines", name)
	case hasOptions(f.Kind) && len(f.Options) == 0:
		return refuse("the field %s needs options", name)
	case !hasOptions(f.Kind) && len(f.Options) > 0:
		return refuse("the field %s is of the kind %s, which takes no options", name, f.Kind)
	case !numeric && f.FieldRange != wire.FieldRange{}:
		return refuse("the field %s is of the kind %s, which takes no min, max or step", name, f.Kind)
	case least != nil && most != nil && *least >= *most || f.Step != nil && *f.Step == 0:
		return refuse("the field %s needs min below max, and a step above 0", name)
	}
	return cmp.Or(distinct(optionValues(f)), checkValue(f, f.Value))
}

func bounds(f wire.FormField) (least, most *float64) {
	if f.Kind == "slider" {
		return cmp.Or(f.Min, new(0.0)), cmp.Or(f.Max, new(100.0))
	}
	return f.Min, f.Max
}

func optionValues(f wire.FormField) []string {
	return db.Map(f.Options, func(option wire.FieldOption) string { return option.Value })
}

// checkValue refuses what a field cannot hold. Any field can be empty.
func checkValue(f wire.FormField, value any) error {
	if value == nil || value == "" {
		return nil
	}
	name := quoted(f.Label)
	text, isText := value.(string)
	list, isList := value.([]any)
	offered := func(item any) bool { text, ok := item.(string); return ok && slices.Contains(optionValues(f), text) }
	parses := func(layout string, item any) bool { _, err := time.Parse(layout, plain(item)); return err == nil }
	var fits bool
	var want string
	switch f.Kind {
	case "text":
		if want = "text"; isText {
			return checkLine(name, text, maxFieldLine)
		}
	case "textarea":
		if want = "text"; isText {
			return checkText(name, &huma.Schema{MaxLength: new(maxFieldText), Format: "multiline"}, text)
		}
	case "number", "slider":
		number, isNumber := value.(float64)
		if want = "a number"; isNumber {
			least, most := bounds(f)
			return checkRange(name, number, least, most)
		}
	case "date":
		fits, want = isText && parses(time.DateOnly, text), "a date such as 2026-03-10"
	case "time":
		fits, want = isText && parses("15:04", text), "a time such as 09:30"
	case "date-range":
		fits = len(list) == 2 && parses(time.DateOnly, list[0]) && parses(time.DateOnly, list[1]) && plain(list[0]) <= plain(list[1])
		want = "two dates, the earlier first"
	case "checkbox", "toggle":
		_, fits = value.(bool)
		want = "true or false"
	case "multiselect":
		fits = isList && !slices.ContainsFunc(list, func(item any) bool { return !offered(item) }) && distinct(texts(list)) == nil
		want = "a list of its options' values"
	default:
		fits, want = offered(value), "the value of one of its options"
	}
	if !fits {
		return refuse("%s must be %s", name, want)
	}
	return nil
}

// keptValue is an earlier value if the field can still hold it, and else the one it begins with.
func keptValue(f wire.FormField, earlier any) any {
	switch {
	case earlier != nil && checkValue(f, earlier) == nil:
		return earlier
	case f.Value == nil && f.Kind == "slider": // A slider is always somewhere.
		least, _ := bounds(f)
		return *least
	}
	return f.Value
}

func wordField(f wire.FormField, value any) string {
	return f.Label + ": " + cmp.Or(plain(value), "(empty)")
}

func wordOptions(f wire.FormField) string {
	return labelled("Options", db.Map(f.Options, func(option wire.FieldOption) string { return option.Label })...)
}
