package agent

import (
	_ "embed"
	"strings"
	"time"
)

//go:embed prompt.md
var prompt string

const backgroundNote = `
# This is a background task
The message is a goal that you handed to yourself, and nobody is watching. Work until it is met or you are blocked. Your last message is the report: say what was done, how you checked it, and what is left.
`

// systemPrompt changes at most once a day, so that providers can cache it.
func systemPrompt(origin string, background bool) string {
	text := prompt
	if background {
		text += backgroundNote
	}
	return strings.NewReplacer("{origin}", origin, "{date}", time.Now().UTC().Format("Monday 2 January 2006")).Replace(text)
}
