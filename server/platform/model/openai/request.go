package openai

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"clark/server/platform/model"
)

type body struct {
	Model               string          `json:"model"`
	Messages            []message       `json:"messages"`
	Tools               []tool          `json:"tools,omitempty"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	PromptCacheKey      string          `json:"prompt_cache_key,omitempty"`
}

type message struct {
	Role             string            `json:"role"`
	Content          any               `json:"content"`
	ToolCalls        []toolCall        `json:"tool_calls,omitempty"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

// These models refuse max_tokens wherever they are served. Many other servers ignore its successor.
var reasoningModel = regexp.MustCompile(`^(o\d|gpt-([5-9]|\d\d\b))`)

// foreignSignature is what Google documents for a call that its model did not make.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func encode(request model.Request, host string) body {
	b := body{Model: request.Model, Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`), ReasoningEffort: request.Reasoning}
	if host == officialHost {
		b.PromptCacheKey = request.CacheKey // Strict imitators refuse a field that they do not know.
	}
	if host == officialHost || strings.HasSuffix(host, ".openai.azure.com") || reasoningModel.MatchString(request.Model) {
		b.MaxCompletionTokens = request.MaxOutputTokens
	} else {
		b.MaxTokens = request.MaxOutputTokens
	}
	for _, t := range request.Tools {
		b.Tools = append(b.Tools, tool{Type: "function", Function: function{t.Name, t.Description, t.Schema}})
	}
	if request.System != "" {
		b.Messages = append(b.Messages, message{Role: "system", Content: request.System})
	}
	for _, m := range request.Messages {
		if m.Role == model.Assistant {
			b.Messages = append(b.Messages, withStandIns(assistantMessage(m.Parts), request.Model))
		} else {
			b.Messages = appendUserMessages(b.Messages, m.Parts)
		}
	}
	return b
}

func appendUserMessages(messages []message, parts []model.Part) []message {
	for len(parts) > 0 && parts[0].Kind == model.ToolResult {
		result := parts[0]
		if parts = parts[1:]; result.Failed {
			result.Text = "Error: " + result.Text
		}
		messages = append(messages, message{Role: "tool", ToolCallID: result.CallID, Content: result.Text})
	}
	if len(parts) == 0 {
		return messages
	}
	if !slices.ContainsFunc(parts, func(part model.Part) bool { return part.Kind == model.Image }) {
		return append(messages, message{Role: "user", Content: joinText(parts)}) // Not every server takes a list.
	}
	content := make([]map[string]any, len(parts))
	for i, part := range parts {
		content[i] = map[string]any{"type": "text", "text": part.Text}
		if part.Kind == model.Image {
			address := "data:" + part.MediaType + ";base64," + base64.StdEncoding.EncodeToString(part.Data)
			content[i] = map[string]any{"type": "image_url", "image_url": map[string]string{"url": address}}
		}
	}
	return append(messages, message{Role: "user", Content: content})
}

func assistantMessage(parts []model.Part) message {
	m := message{Role: "assistant"}
	if text := joinText(parts); text != "" {
		m.Content = text
	}
	for _, part := range parts {
		var source reasoningSource
		switch {
		case part.Kind == model.ToolCall:
			call := toolCall{ID: part.CallID, Type: "function", ExtraContent: part.Opaque}
			call.Function.Name, call.Function.Arguments = part.Name, part.Args
			m.ToolCalls = append(m.ToolCalls, call)
		case part.Kind != model.Reasoning || json.Unmarshal(part.Opaque, &source) != nil:
		case len(source.Details) > 0:
			m.ReasoningDetails = source.Details
		case source.Field == fieldReasoningContent:
			m.ReasoningContent = &part.Text
		case source.Field == fieldReasoning:
			m.Reasoning = part.Text
		}
	}
	return m
}

// withStandIns adds what a model demands on every call, to those that another model made.
func withStandIns(m message, name string) message {
	name = strings.TrimPrefix(name, "models/")
	switch {
	case len(m.ToolCalls) == 0:
	case strings.HasPrefix(name, "gemini-") && m.ToolCalls[0].ExtraContent == nil:
		m.ToolCalls[0].ExtraContent = json.RawMessage(foreignSignature)
	case strings.HasPrefix(name, "deepseek-") && !strings.Contains(name, "distill") && m.ReasoningContent == nil:
		m.ReasoningContent = new("")
	}
	return m
}

func joinText(parts []model.Part) string {
	var texts []string
	for _, part := range parts {
		if part.Kind == model.Text {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
