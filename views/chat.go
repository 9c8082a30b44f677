package views

import (
	"context"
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

// switchedTo is the index of the field that a failed switch names in its title, or -1.
func switchedTo(card wire.Block) int {
	return slices.IndexFunc(card.Fields, func(field wire.Field) bool { return card.Subject == wire.SubjectSwitch && field.Label == "model" })
}

func cardTitle(ctx context.Context, card wire.Block) string {
	if i := switchedTo(card); i >= 0 {
		return t(ctx, "card.switch-failed", "Model", card.Fields[i].Value)
	}
	return wording(ctx, "card."+card.Subject, card.Title)
}

func cardFields(card wire.Block) []wire.Field {
	if i := switchedTo(card); i >= 0 {
		return slices.Concat(card.Fields[:i], card.Fields[i+1:])
	}
	return card.Fields
}

// cardDetail explains a system card. A switch fails for the reasons that any request does.
func cardDetail(ctx context.Context, card wire.Block) string {
	if card.Subject == wire.SubjectSwitch {
		card.Subject = wire.SubjectModelFailed
	}
	return wording(ctx, "card."+card.Subject+"."+card.Reason, said(ctx, card.Detail))
}

func className(ctx context.Context, class wire.DataClass) string {
	return wording(ctx, "class."+string(class), string(class))
}

// profileLabel adds the trust class, by which a person picks a model for a held message.
func profileLabel(ctx context.Context, profile wire.ModelProfile) string {
	if profile.TrustClass == "" {
		return profile.Name
	}
	return profile.Name + " · " + wording(ctx, "trust."+string(profile.TrustClass), string(profile.TrustClass))
}
