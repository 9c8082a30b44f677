package agent

import (
	_ "embed"
	"strings"
	"time"
)

//go:embed prompt.md
var prompt string

// systemPrompt changes at most once a day, so that providers can cache it.
func systemPrompt(origin string) string {
	return strings.NewReplacer("{origin}", origin, "{date}", time.Now().UTC().Format("Monday 2 January 2006")).Replace(prompt)
}
