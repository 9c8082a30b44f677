package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"clark/server/platform/model"
)

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// wording is how a provider refuses each fault of a history. Each takes the
// position of the message. Where one provider is lenient, the strictest server
// that speaks its format decides.
type wording struct {
	order, empty, blank, badName, duplicateID, unanswered, orphan string
}

// check refuses a decoded history that breaks a rule which all the formats share.
func (w wording) check(messages []model.Message) error {
	if len(messages) == 0 {
		return errors.New("at least one message is required")
	}
	var awaited []string
	used := map[string]bool{}
	for i, message := range messages {
		if (message.Role == model.User) != (i%2 == 0) {
			return fmt.Errorf(w.order, i)
		}
		if len(message.Parts) == 0 {
			return fmt.Errorf(w.empty, i)
		}
		var called []string
		for _, part := range message.Parts {
			at := slices.Index(awaited, part.CallID)
			switch {
			case part.Kind == model.ToolResult && at < 0:
				return fmt.Errorf(w.orphan, i)
			case part.Kind == model.ToolResult:
				awaited = slices.Delete(awaited, at, at+1)
			case len(awaited) > 0:
				return fmt.Errorf(w.unanswered, i-1)
			case part.Kind == model.Text && strings.TrimSpace(part.Text) == "":
				return fmt.Errorf(w.blank, i)
			case part.Kind != model.ToolCall:
			case !toolName.MatchString(part.Name):
				return fmt.Errorf(w.badName, i)
			case part.CallID == "" || used[part.CallID]:
				return fmt.Errorf(w.duplicateID, i)
			default:
				used[part.CallID], called = true, append(called, part.CallID)
			}
		}
		if len(awaited) > 0 {
			return fmt.Errorf(w.unanswered, i-1)
		}
		awaited = called
	}
	switch last := len(messages) - 1; {
	case len(awaited) > 0:
		return fmt.Errorf(w.unanswered, last)
	case messages[last].Role != model.User:
		return fmt.Errorf(w.order, last)
	}
	return nil
}

// nameResults gives each result the name of its call, which some formats leave out.
func nameResults(messages []model.Message) {
	names := map[string]string{}
	for _, message := range messages {
		for i, part := range message.Parts {
			switch part.Kind {
			case model.ToolCall:
				names[part.CallID] = part.Name
			case model.ToolResult:
				message.Parts[i].Name = names[part.CallID]
			}
		}
	}
}

func isObject(text string) bool {
	var fields object
	return json.Unmarshal([]byte(text), &fields) == nil && fields != nil
}
