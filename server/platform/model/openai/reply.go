package openai

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"clark/server/platform/model"
)

// Decoding chunks is much of a turn's work. The faster decoder does not bound nesting,
// so it gets only what is too short to be deep.
const maxFastChunk = 4 << 10

// chunk is one event of a stream, or a whole reply that was not streamed.
type chunk struct {
	Choices []choice `json:"choices"`
	Usage   *struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Total      int64 `json:"total_tokens"`
		CacheHit   int64 `json:"prompt_cache_hit_tokens"`
		Details    struct {
			Cached  int64 `json:"cached_tokens"`
			Written int64 `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
	Error any `json:"error"`
}

type choice struct {
	Delta        delta  `json:"delta"`
	Message      *delta `json:"message"`
	FinishReason string `json:"finish_reason"`
}

type delta struct {
	Content          any               `json:"content"` // A string, or a list of typed pieces.
	Refusal          string            `json:"refusal"`
	ReasoningContent string            `json:"reasoning_content"`
	Reasoning        string            `json:"reasoning"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details"`
	ToolCalls        []callFragment    `json:"tool_calls"`
}

type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments any    `json:"arguments"` // A string, though some servers send the object.
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

// reasoningDetail is a block of a router's reasoning, which must go back with every field.
type reasoningDetail map[string]any

// reasoningSource is a reasoning part's Opaque: it goes back the way it came.
type reasoningSource struct {
	Field   string            `json:"field,omitempty"`
	Details []reasoningDetail `json:"details,omitempty"`
}

const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
)

// reply gathers chunks.
type reply struct {
	emit            func(model.Delta)
	text, reasoning strings.Builder
	source          reasoningSource
	calls           []*call
	usage           model.Usage
	finish          string

	// Each chunk is decoded here, or the decoder would make room for ten choices every time.
	chunk  chunk
	choice [1]choice
}

type call struct {
	index    *int
	id, name string
	args     strings.Builder
	extra    json.RawMessage
}

func (r *reply) add(data []byte) error {
	decode := fastjson.Unmarshal
	if len(data) > maxFastChunk {
		decode = json.Unmarshal
	}
	r.chunk, r.choice[0] = chunk{Choices: r.choice[:0]}, choice{}
	c := &r.chunk
	if err := decode(data, c); err != nil {
		return err
	}
	if c.Error != nil {
		return model.Reported(data)
	}
	if u := c.Usage; u != nil {
		// Some servers count reasoning only in the total.
		r.usage = model.Usage{
			Input: u.Prompt, Output: max(u.Completion, u.Total-u.Prompt), CacheRead: max(u.Details.Cached, u.CacheHit), CacheWrite: u.Details.Written,
		}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := &c.Choices[0]
	r.addDelta(cmp.Or(choice.Message, &choice.Delta))
	switch r.finish = cmp.Or(choice.FinishReason, r.finish); r.finish {
	case "content_filter":
		return model.Declined(r.finish)
	case "error", "insufficient_system_resource":
		return model.ErrEndedEarly
	}
	return nil
}

func (r *reply) addDelta(d *delta) {
	thought := cmp.Or(d.ReasoningContent, d.Reasoning)
	if d.ReasoningContent != "" {
		r.source.Field = fieldReasoningContent
	} else if d.Reasoning != "" {
		r.source.Field = fieldReasoning
	}
	r.write(model.Reasoning, thought)
	for _, detail := range d.ReasoningDetails {
		if text := r.addDetail(detail); thought == "" {
			r.write(model.Reasoning, text)
		}
	}
	r.addContent(model.Text, d.Content)
	r.write(model.Text, d.Refusal)
	for _, fragment := range d.ToolCalls {
		r.addCall(fragment)
	}
}

func (r *reply) addContent(kind model.Kind, content any) {
	switch content := content.(type) {
	case string:
		r.write(kind, content)
	case []any:
		for _, piece := range content {
			r.addContent(kind, piece)
		}
	case map[string]any:
		r.addContent(model.Reasoning, content["thinking"])
		r.addContent(kind, content["text"])
	}
}

func (r *reply) write(kind model.Kind, text string) {
	if text == "" {
		return
	}
	if kind == model.Text {
		r.text.WriteString(text)
	} else {
		r.reasoning.WriteString(text)
	}
	r.emit(model.Delta{Kind: kind, Text: text})
}

// addDetail joins the fragments of a readable block, which its signature closes, and returns the new text.
func (r *reply) addDetail(detail reasoningDetail) string {
	kind, _ := detail["type"].(string)
	key := strings.TrimPrefix(kind, "reasoning.")
	text, _ := detail[key].(string)
	if n := len(r.source.Details); n > 0 && (key == "text" || key == "summary") {
		last := r.source.Details[n-1]
		if signature, _ := last["signature"].(string); last["type"] == kind && signature == "" {
			before, _ := last[key].(string)
			maps.DeleteFunc(detail, func(_ string, value any) bool { return value == nil })
			maps.Copy(last, detail)
			last[key] = before + text
			return text
		}
	}
	r.source.Details = append(r.source.Details, detail)
	return text
}

func (r *reply) addCall(fragment callFragment) {
	c := r.callOf(fragment)
	if c == nil {
		c = &call{index: fragment.Index, id: fragment.ID}
		r.calls = append(r.calls, c)
	}
	c.name = cmp.Or(c.name, fragment.Function.Name)
	if len(fragment.ExtraContent) > 0 && fragment.ExtraContent[0] == '{' {
		c.extra = fragment.ExtraContent
	}
	switch args := fragment.Function.Arguments.(type) {
	case string:
		c.args.WriteString(args)
	case map[string]any:
		encoded, _ := json.Marshal(args) // It was JSON a moment ago.
		c.args.Write(encoded)
	}
}

// callOf returns the call that a fragment extends, or nil if it starts one.
// Servers leave out indexes or ids, or give every call the same one.
func (r *reply) callOf(fragment callFragment) *call {
	for _, c := range slices.Backward(r.calls) {
		if fragment.ID != "" && fragment.ID != c.id || fragment.Index != nil && c.index != nil && *fragment.Index != *c.index {
			continue
		}
		if args, _ := fragment.Function.Arguments.(string); fragment.Function.Name != "" && (fragment.ID == "" || args != "") && json.Valid([]byte(c.args.String())) {
			return nil // A name after complete arguments.
		}
		return c
	}
	if n := len(r.calls); n > 0 && fragment.ID == "" && fragment.Function.Name == "" {
		return r.calls[n-1]
	}
	return nil
}

func (r *reply) response() model.Response {
	response := model.Response{Usage: r.usage, Truncated: r.finish == "length" || r.finish == "model_length"}
	if r.reasoning.Len() > 0 || len(r.source.Details) > 0 {
		opaque, _ := json.Marshal(r.source) // It was JSON a moment ago.
		response.Parts = append(response.Parts, model.Part{Kind: model.Reasoning, Text: r.reasoning.String(), Opaque: opaque})
	}
	if r.text.Len() > 0 {
		response.Parts = append(response.Parts, model.Part{Kind: model.Text, Text: r.text.String()})
	}
	for _, c := range r.calls {
		response.Parts = append(response.Parts, model.Part{Kind: model.ToolCall, CallID: c.id, Name: c.name, Args: cmp.Or(c.args.String(), "{}"), Opaque: c.extra})
	}
	return response
}
