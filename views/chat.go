package views

import (
	"slices"
	"strings"

	"clark/server/wire"
)

// spokenText is a message's words as they were written, without its tools and cards.
func spokenText(message wire.Message) string {
	var texts []string
	for _, block := range message.Blocks {
		if block.Type == wire.BlockText {
			texts = append(texts, block.Content)
		}
	}
	return strings.Join(texts, "\n\n")
}

func anyActive(profiles []wire.ModelProfile) bool {
	return slices.ContainsFunc(profiles, func(profile wire.ModelProfile) bool { return profile.Active })
}
