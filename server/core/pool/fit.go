package pool

import (
	"cmp"
	"slices"

	"clark/server/platform/model"
)

const (
	// bytesPerToken errs toward more tokens than most text takes.
	bytesPerToken = 3
	partOverhead  = 24
	imageSize     = 1600 * bytesPerToken

	elided = "(This result was left out to make room. Call the tool again if you need it.)"
)

// ContextBytes is about how much text the model can be sent.
func (c *Choice) ContextBytes() int {
	return cmp.Or(c.Settings.ContextTokens, defaultContextTokens) * bytesPerToken
}

// fit returns the end of a history that takes at most room bytes, or as close as
// it can come. Whole turns go first, oldest first, then the tool results of the
// last. The person's last message is never cut.
func fit(history []model.Message, room int) []model.Message {
	excess := size(history) - room
	for excess > 0 {
		next := slices.IndexFunc(history[min(1, len(history)):], opensTurn) + 1
		if next == 0 {
			break
		}
		excess -= size(history[:next])
		history = history[next:]
	}
	if excess <= 0 {
		return history
	}
	history = slices.Clone(history)
	for i := range history {
		history[i].Parts = slices.Clone(history[i].Parts)
		for j, part := range history[i].Parts {
			if excess > 0 && part.Kind == model.ToolResult && len(part.Text) > len(elided) {
				excess -= len(part.Text) - len(elided)
				history[i].Parts[j].Text = elided
			}
		}
	}
	return history
}

func opensTurn(message model.Message) bool {
	return message.Role == model.User && slices.ContainsFunc(message.Parts, func(part model.Part) bool { return part.Kind != model.ToolResult })
}

func size(history []model.Message) (bytes int) {
	for _, message := range history {
		for _, part := range message.Parts {
			bytes += partOverhead + len(part.Text) + len(part.Args)
			if part.Kind == model.Image {
				bytes += imageSize
			}
		}
	}
	return bytes
}

// fixedSize is what a question takes apart from its history.
func fixedSize(question Question) int {
	bytes := len(question.System)
	for _, tool := range question.Tools {
		bytes += partOverhead + len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return bytes
}
