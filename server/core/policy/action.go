package policy

import (
	"path"
	"slices"
	"strings"

	"clark/server/wire"
)

// Part is one thing that an action does. A command line has one for each program
// that it runs and each file that it redirects to.
type Part struct {
	Category wire.Category `json:"category"`

	// At most one of these says what a grant would have to name.
	Words  []string `json:"words,omitempty"`
	Path   string   `json:"path,omitempty"`
	Origin string   `json:"origin,omitempty"`

	// Folder is what a grant for Path would be offered for.
	Folder string `json:"folder,omitempty"`
	// Ungrantable means that no standing grant covers it, though a denial can.
	Ungrantable bool `json:"ungrantable,omitempty"`
	// Opaque means that it could be any command at all.
	Opaque bool `json:"opaque,omitempty"`
	// Unrequested means that the person cannot be taken to have asked for it.
	Unrequested  bool `json:"unrequested,omitempty"`
	NeedsConsent bool `json:"needsConsent,omitempty"`
}

// Situation is who acts, and where.
type Situation struct {
	RunnerID, ConversationID string
	OwnMachine               bool
	Machine                  bool // The run is a machine's.
	Attended                 bool // It is a turn of a conversation, not background work.
}

// Ruling is the verdict on a whole action.
type Ruling struct {
	Verdict
	Category wire.Category // The worst of its parts'.
	// Offers are the standing grants that would each let the action run unasked.
	Offers []wire.Offer
}

// Judge decides an action by its worst part.
func Judge(p wire.Policy, grants []wire.GrantTerms, s Situation, parts []Part) Ruling {
	grants = slices.DeleteFunc(slices.Clone(grants), func(g wire.GrantTerms) bool {
		return g.RunnerID != "" && g.RunnerID != s.RunnerID || g.ConversationID != "" && g.ConversationID != s.ConversationID
	})
	deniesCommands := slices.ContainsFunc(grants, func(g wire.GrantTerms) bool { return g.Deny && g.Kind == wire.GrantCommand }) ||
		slices.ContainsFunc(p.Rules, func(rule wire.Rule) bool { return rule.Decision == wire.DecisionDeny })
	if len(parts) == 0 {
		parts = []Part{{Category: wire.CategoryRead, Ungrantable: true}}
	}

	ruling := Ruling{Category: wire.CategoryRead}
	var asking []Part
	for _, part := range parts {
		effect := Effect{
			Category: part.Category, NeedsConsent: part.NeedsConsent, Machine: s.Machine, OwnMachine: s.OwnMachine,
			Requested: s.Attended && !part.Unrequested,
			Granted:   slices.ContainsFunc(grants, func(g wire.GrantTerms) bool { return !g.Deny && allows(g, part) }),
			Denied:    slices.ContainsFunc(grants, func(g wire.GrantTerms) bool { return g.Deny && denies(g, part) }),
		}
		verdict := Decide(p, effect)
		if part.Opaque && deniesCommands && verdict.Decision == wire.DecisionExecute {
			verdict = Verdict{wire.DecisionAsk, ReasonRule} // It could be what is denied.
		}
		if verdict.Decision == wire.DecisionAsk {
			asking = append(asking, part)
		}
		worse := slices.Index(wire.Categories, effect.Counted()) > slices.Index(wire.Categories, ruling.Category)
		if worse {
			ruling.Category = effect.Counted()
		}
		if stricter := strictness(verdict.Decision) - strictness(ruling.Decision); stricter > 0 || stricter == 0 && worse {
			ruling.Verdict = verdict
		}
	}
	if ruling.Decision == wire.DecisionAsk {
		ruling.Offers = offers(asking, s)
	}
	return ruling
}

func strictness(decision wire.Decision) int {
	return slices.Index([]wire.Decision{wire.DecisionExecute, wire.DecisionAsk, wire.DecisionDeny}, decision)
}

// allows reads a grant narrowly.
func allows(g wire.GrantTerms, part Part) bool {
	if part.Ungrantable {
		return false
	}
	switch g.Kind {
	case wire.GrantCommand:
		pattern, _ := patternWords(g.Pattern)
		return len(pattern) > 0 && len(part.Words) >= len(pattern) && (!g.Exact || len(part.Words) == len(pattern)) &&
			systemProgram(pattern[0]) == systemProgram(part.Words[0]) && slices.Equal(pattern[1:], part.Words[1:len(pattern)])
	case wire.GrantEditFolder:
		return Within(g.Pattern, part.Path)
	case wire.GrantReadFolder:
		return Within(g.Pattern, part.Path) && part.Category == wire.CategoryRead
	default:
		return part.Origin != "" && part.Origin == g.Pattern
	}
}

// denies reads a denial widely: the program by any path, and its words with others between.
func denies(g wire.GrantTerms, part Part) bool {
	switch g.Kind {
	case wire.GrantCommand:
		pattern, _ := patternWords(g.Pattern)
		if len(pattern) == 0 || len(part.Words) == 0 || !strings.EqualFold(path.Base(pattern[0]), path.Base(part.Words[0])) {
			return false
		}
		missing := pattern[1:]
		for _, word := range part.Words[1:] {
			if len(missing) > 0 && (word == missing[0] || word == unknownWord) {
				missing = missing[1:]
			}
		}
		return len(missing) == 0
	case wire.GrantEditFolder:
		return Within(g.Pattern, part.Path) && part.Category != wire.CategoryRead
	case wire.GrantReadFolder:
		return Within(g.Pattern, part.Path)
	default:
		return part.Origin != "" && part.Origin == g.Pattern
	}
}

// Within reports whether a clean, absolute path is a folder or lies beneath it.
func Within(folder, file string) bool {
	return file != "" && (file == folder || strings.HasPrefix(file, strings.TrimSuffix(folder, "/")+"/"))
}

// offers returns the one kind of grant that would cover every asking part, if any would.
func offers(asking []Part, s Situation) []wire.Offer {
	var offer wire.Offer
	for _, part := range asking {
		remember, grant := "pattern", wire.GrantTerms{RunnerID: s.RunnerID}
		switch {
		case part.Ungrantable || part.NeedsConsent:
			return nil
		case len(part.Words) > 0:
			var ok bool
			if grant.Pattern, grant.Exact, ok = suggestPattern(part); !ok {
				return nil
			}
			grant.Kind = wire.GrantCommand
		case part.Origin != "":
			grant.Kind, grant.Pattern = wire.GrantOrigin, part.Origin
		case part.Folder != "":
			remember, grant.Kind, grant.Pattern, grant.ConversationID = "folder", wire.GrantEditFolder, part.Folder, s.ConversationID
			if part.Category == wire.CategoryRead {
				grant.Kind = wire.GrantReadFolder
			}
		default:
			return nil
		}
		if offer.Remember != "" && offer.Remember != remember {
			return nil
		}
		if offer.Remember = remember; !slices.Contains(offer.Grants, grant) {
			offer.Grants = append(offer.Grants, grant)
		}
	}
	return []wire.Offer{offer}
}
