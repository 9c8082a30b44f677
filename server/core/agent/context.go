package agent

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"clark/db"
	"clark/server/core/brief"
	"clark/server/core/brief/instructions"
	"clark/server/core/gate"
	"clark/server/core/pool"
	"clark/server/platform/model"
	"clark/server/wire"
)

// referencePrefix begins the id of a call that Clark makes for a message's reference.
const referencePrefix = "ref"

// gather collects what the model is to read, unless that takes longer than its budget.
func (t *turn) gather(ctx context.Context) (late bool, err error) {
	timed, cancel := context.WithTimeout(ctx, t.Budget.Ready)
	defer cancel()
	if err = t.planWindow(timed); err == nil {
		err = t.remind(timed)
	}
	return timed.Err() != nil && ctx.Err() == nil, err
}

// planWindow cuts the history down to what the model is to read, with the context for its last message.
func (t *turn) planWindow(ctx context.Context) error {
	tools, err := t.offered(ctx, t.history, t.choice)
	if err != nil {
		return err
	}
	stored := len(messagesOf(t.said))
	window := t.plan.Window(ctx, t.choice, t.said, pool.FixedSize(pool.Question{System: t.system(t.history), Tools: tools}))
	t.history, t.omitted = append(window.Messages, t.history[stored:]...), window.Omitted
	return nil
}

func (t *turn) system(history []model.Message) string {
	return systemPrompt(t.Origin, t.attempt.Background()) + t.binding.Instructions + t.plan.Prompt(history)
}

func (t *turn) references() (references []wire.Reference) {
	for _, block := range t.asked().Blocks {
		if block.Reference != nil {
			references = append(references, *block.Reference)
		}
	}
	return references
}

// openReferences reads what the message refers to with the model's own tools, so that the
// policy judges each file as it would any other.
func (t *turn) openReferences(ctx context.Context) error {
	references := t.references()
	if len(references) == 0 && t.binding.Opening == "" || t.progress.opened || t.progress.spent.Steps > 0 {
		return nil
	}
	var opening opening
	if tool := t.binding.Opening; tool != "" {
		opening.Calls = append(opening.Calls, model.Part{Kind: model.ToolCall, CallID: db.NewID(referencePrefix), Name: tool, Args: "{}"})
	}
	for _, r := range references {
		tool, args := "read_file", map[string]string{"path": r.Path}
		switch {
		case r.Kind == wire.ReferToSkill:
			touch := brief.Touch{Path: r.Path, Operations: []string{instructions.Read}, IsSkill: true}
			opening.Guidance = append(opening.Guidance, t.guidance(ctx, touch, opening.Guidance)...)
			continue
		case r.Kind == wire.ReferToConversation:
			tool, args = "read_context", map[string]string{"ref": r.ConversationID}
		case strings.HasSuffix(r.Path, "/"):
			tool = "list_files"
		}
		encoded, _ := json.Marshal(args) // It holds only text.
		opening.Calls = append(opening.Calls, model.Part{Kind: model.ToolCall, CallID: db.NewID(referencePrefix), Name: tool, Args: string(encoded)})
	}
	return t.record(ctx, step{Opening: &opening})
}

// guidance returns the project instructions that a touch brings into the turn, beside some that are on their way.
func (t *turn) guidance(ctx context.Context, touch brief.Touch, coming []model.Part) []model.Part {
	for _, r := range t.references() {
		if r.Kind == wire.ReferToSkill {
			touch.Skills = append(touch.Skills, r.Name)
		}
	}
	return t.plan.Guidance(ctx, touch, t.history, []model.Message{{Parts: slices.Concat(t.progress.guidance, coming)}})
}

// guidanceFor returns the instructions that ride on a call's result.
func (c *Call) guidanceFor(ctx context.Context) []model.Part {
	if c.turn.Touch == nil || c.turn.choice == nil || !c.Attempt.Caller.Can(wire.ScopeAct) {
		return nil
	}
	touch, touches := c.turn.Touch(c.block.Name, c.Args)
	if !touches {
		return nil
	}
	blocks := c.turn.guidance(ctx, touch, nil)
	for i := range blocks {
		if !strings.HasPrefix(c.Key, referencePrefix+"_") {
			blocks[i].CallID = c.Key
		}
	}
	return blocks
}

// SearchHistory searches what the person has stored, for the turn's model.
func (c *Call) SearchHistory(ctx context.Context, query wire.SearchQuery) (gate.Outcome, error) {
	return c.quote(c.turn.plan.Search(ctx, c.turn.ceiling(), query, c.turn.asked().Sequence))
}

// ReadContext reads what SearchHistory found, for the turn's model.
func (c *Call) ReadContext(ctx context.Context, locator string) (gate.Outcome, error) {
	return c.quote(c.turn.plan.Read(ctx, c.turn.ceiling(), locator))
}

func (c *Call) quote(reading brief.Reading, err error) (gate.Outcome, error) {
	c.class = reading.Class
	return gate.Outcome{Text: reading.Text}, err
}

func (t *turn) ceiling() wire.Ceiling {
	if t.choice == nil {
		return nil
	}
	return t.choice.Ceiling
}
