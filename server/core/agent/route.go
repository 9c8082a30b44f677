package agent

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"clark/auth"
	"clark/server/core/brief"
	"clark/server/core/chat"
	"clark/server/core/pool"
	"clark/server/platform/model"
	"clark/server/platform/redact"
	"clark/server/wire"
)

// words returns a message's text as it is stored, with what its sender chose for anything sensitive in it.
func (c *Config) words(ctx context.Context, caller auth.Caller, message wire.NewMessage) (wire.Block, error) {
	words := wire.TextBlock(wire.FormatPlain, message.Text)
	if words.Sensitive = message.Sensitive; message.Sensitive != wire.SendAnyway {
		return words, nil
	}
	if caller.Kind != auth.Person {
		return words, wire.Forbidden(wire.CodePersonOnly, "only the person can send a model what is above its ceiling, in the dashboard, signed in with a passkey")
	}
	choice, err := c.Pool.Choose(ctx, caller.UserID)
	if choice != nil {
		words.ReleasedTo = choice.Identity()
	}
	return words, err
}

// asked returns the message that began this turn, or if that is too far back, the last that began one.
func (t *turn) asked() chat.Said {
	if i := slices.IndexFunc(t.said, func(s chat.Said) bool { return s.Asks() && s.RunID == t.attempt.ID }); i >= 0 {
		return t.said[i]
	}
	if len(t.said) == 0 {
		return chat.Said{}
	}
	return t.said[brief.LastQuestion(t.said)]
}

func (t *turn) askedWords() wire.Block {
	if blocks := t.asked().Blocks; len(blocks) > 0 {
		return blocks[len(blocks)-1]
	}
	return wire.Block{}
}

// route picks the model, or nil if there is none. A background task goes to the first
// background model that may receive its goal.
func (t *turn) route(ctx context.Context) (choice *pool.Choice, err error) {
	if t.binding.Model != "" {
		return t.plan.Lineup.Named(ctx, t.binding.Model)
	}
	words := t.askedWords()
	class := redact.Classify(words.Content)
	if t.attempt.Background() {
		choice, err = t.plan.Lineup.For(ctx, wire.ModelBackground, class)
		if passedOver := t.plan.Lineup.Count(wire.ModelBackground); choice == nil && passedOver > 0 {
			t.Log.InfoContext(ctx, "model-route", "run", t.attempt.ID, "class", class, "passedOver", passedOver)
		}
	}
	if choice == nil && err == nil {
		choice, err = t.plan.Lineup.Answering(ctx)
	}
	if choice != nil && words.Sensitive != wire.SendRedacted {
		choice.KeepFallbacks(func(ceiling wire.Ceiling) bool { return !ceiling.Masks(class) })
	}
	return choice, err
}

// hold returns the ending of a turn whose message the model may not have. A program cannot
// answer a card, so unless it asked otherwise its message goes masked, and the reply says so.
func (t *turn) hold(choice *pool.Choice) (_ ending, held bool) {
	words := t.askedWords()
	if t.progress.spent.Steps > 0 || words.Sensitive == wire.SendRedacted || words.ReleasedTo == choice.Identity() {
		return ending{}, false
	}
	_, masked := redact.Above(choice.Ceiling, words.Content)
	if len(masked) == 0 {
		return ending{}, false
	}
	class := masked[0]
	if slices.Contains(masked, wire.ClassSecret) {
		class = wire.ClassSecret
	}
	if t.asked().Origin != wire.OriginPerson && words.Sensitive != wire.SendHeld && !t.attempt.Background() {
		t.afterword = append(t.afterword, *card(wire.SubjectMasked, string(class), "Part of the message was masked", fmt.Sprintf("It held %s text, which %s may not receive.", class, choice.Name())))
		return ending{}, false
	}
	notice := card(wire.SubjectHeld, string(class), "Your message was not sent", fmt.Sprintf(
		"It holds %s text, which %s may not receive. It is saved. In the dashboard you can send it redacted, switch model, or send it anyway.",
		class, choice.Name()), wire.ActionRedact, wire.ActionSwitchModel, wire.ActionSendAnyway)
	if t.attempt.Background() {
		notice = card(wire.SubjectNoRoute, string(class), "No model may do this task",
			fmt.Sprintf("Its goal holds %s text, which none of your models for it may receive, so nothing was sent.", class), wire.ActionSetUpModel)
	}
	notice.Status, notice.Fields = wire.StatusFailed, []wire.Field{{Label: "model", Value: choice.Name()}}
	return ending{status: wire.TaskFailed, resolution: wire.ResolutionHeld, card: notice}, true
}

// goOnWith keeps the turn with the fallback that has answered, and tells the person.
func (t *turn) goOnWith(fallback *pool.Choice) {
	notice := card(wire.SubjectFallback, "failed", "Another model answered", t.choice.Name()+" failed, so "+fallback.Name()+" answered.")
	notice.Fields = []wire.Field{{Label: "model", Value: fallback.Name()}}
	t.choice, t.afterword = fallback, append(t.afterword, *notice)
}

// switching reports that the turn is the first to ask a model other than the last to answer.
func (t *turn) switching() bool {
	for _, message := range slices.Backward(t.history) {
		if message.Author != "" {
			return t.choice != nil && t.progress.spent.Steps == 0 && !t.choice.Wrote(message) && !t.choice.HasFallbacks()
		}
	}
	return false
}

var localPath = regexp.MustCompile(`(^|[\s"'(=])(?:[A-Za-z]:\\|~?/[\w.-]+/)[^\s"')]*`)

func (t *turn) switchFailed(fault *model.Error) ending {
	end := failed(&model.Error{Fault: fault.Fault, Message: localPath.ReplaceAllString(fault.Message, "${1}[path]")})
	end.card.Subject, end.card.Title = wire.SubjectSwitch, "Could not switch this conversation to "+t.choice.Name()
	end.card.Detail = strings.TrimSuffix(cmp.Or(end.card.Detail, string(fault.Fault)), ".") + ". Your message is saved and the conversation is unchanged. Retry, or choose another model."
	end.card.Fields = append(end.card.Fields, wire.Field{Label: "model", Value: t.choice.Name()})
	return end
}
