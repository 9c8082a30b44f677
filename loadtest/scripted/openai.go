package scripted

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"clark/server/platform/model"
)

// openAI speaks Chat Completions. A model whose name starts with "deepseek" wants
// its reasoning back with each call, and one that starts with "gemini" its signature. One
// that starts with "lenient" takes two user messages in a row, as OpenAI's own do.
type openAI struct {
	*exchange
	opening string // Of every chunk.
}

var openAIWording = wording{
	order:       "messages[%d]: conversation roles must alternate user/assistant/user/assistant/...",
	empty:       "Invalid value for 'messages[%d].content': expected a string, got null.",
	blank:       "Invalid 'messages[%d].content': text must not be empty.",
	badName:     "Invalid 'messages[%d].tool_calls.function.name': string does not match pattern '^[a-zA-Z0-9_-]+$'.",
	duplicateID: "Invalid 'messages[%d].tool_calls.id': empty or duplicate value.",
	unanswered:  "messages[%d]: An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.",
	orphan:      "messages[%d]: messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
}

type openAIMessage struct {
	Role       string
	Content    json.RawMessage
	ToolCallID string  `json:"tool_call_id"`
	Reasoning  *string `json:"reasoning_content"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
		Extra    struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

func (o *openAI) decode(body []byte) (Request, error) {
	var in struct {
		Model    string
		Stream   bool
		Messages []openAIMessage
		Tools    []struct{ Function struct{ Name string } }
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	if in.Model == "" || !in.Stream {
		return Request{}, errors.New("you must provide a model parameter, and this server only streams")
	}
	request := Request{Provider: "openai", Model: in.Model, APIKey: o.bearer()}
	for _, tool := range in.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	for i, m := range in.Messages {
		parts, err := m.parts(in.Model)
		switch {
		case err != nil:
			return request, fmt.Errorf("messages[%d]: %w", i, err)
		case m.Role == "system" && i == 0 && len(parts) == 1:
			request.System = parts[0].Text
		case m.Role == "assistant":
			request.Messages = append(request.Messages, model.Message{Role: model.Assistant, Parts: parts})
		case m.Role != "user" && m.Role != "tool":
			return request, fmt.Errorf("messages[%d]: invalid role %q", i, m.Role)
		case i > 0 && (in.Messages[i-1].Role == "tool" || in.Messages[i-1].Role == "user" && strings.HasPrefix(in.Model, "lenient")):
			last := &request.Messages[len(request.Messages)-1]
			last.Parts = append(last.Parts, parts...)
		default:
			request.Messages = append(request.Messages, model.Message{Role: model.User, Parts: parts})
		}
	}
	nameResults(request.Messages)
	return request, openAIWording.check(request.Messages)
}

func (m openAIMessage) parts(modelName string) ([]model.Part, error) {
	parts, err := openAIContent(m.Content)
	if err != nil {
		return nil, err
	}
	if m.Role == "tool" && len(parts) == 1 {
		text, failed := strings.CutPrefix(parts[0].Text, "Error: ")
		return []model.Part{{Kind: model.ToolResult, CallID: m.ToolCallID, Text: text, Failed: failed}}, nil
	}
	for i, call := range m.ToolCalls {
		switch {
		case len(call.ID) > 40:
			return nil, errors.New("tool_calls.id: string too long. Expected a string with maximum length 40")
		case !isObject(call.Function.Arguments):
			return nil, errors.New("tool_calls.function.arguments must be a JSON object")
		case strings.HasPrefix(modelName, "deepseek") && m.Reasoning == nil:
			return nil, errors.New("missing `reasoning_content` field in the assistant message")
		case strings.HasPrefix(modelName, "gemini") && i == 0:
			if err := checkThoughtSignature(call.Extra.Google.Signature, modelName, call.Function.Name); err != nil {
				return nil, err
			}
		}
		parts = append(parts, model.Part{Kind: model.ToolCall, CallID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments})
	}
	if m.Reasoning != nil && *m.Reasoning != "" && len(parts) > 0 {
		parts = append([]model.Part{{Kind: model.Reasoning, Text: *m.Reasoning}}, parts...)
	}
	return parts, nil
}

func openAIContent(content json.RawMessage) (parts []model.Part, err error) {
	var pieces []struct {
		Type, Text string
		Image      struct{ URL string } `json:"image_url"`
	}
	if len(content) > 0 && content[0] == '"' {
		parts = []model.Part{{Kind: model.Text}}
		return parts, json.Unmarshal(content, &parts[0].Text)
	}
	if len(content) > 0 {
		err = json.Unmarshal(content, &pieces)
	}
	for _, piece := range pieces {
		part := model.Part{Kind: model.Text, Text: piece.Text}
		if piece.Type == "image_url" {
			mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(piece.Image.URL, "data:"), ";base64,")
			data, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil || len(data) == 0 {
				return nil, errors.New("invalid base64 image_url")
			}
			part = model.Part{Kind: model.Image, MediaType: mediaType, Data: data}
		}
		parts = append(parts, part)
	}
	return parts, err
}

// chunk avoids maps and formatting, so that a load test measures the client.
func (o *openAI) chunk(rest ...string) {
	if o.opening == "" {
		o.opening = `{"id":"chatcmpl-scripted","object":"chat.completion.chunk","created":1,"model":` + string(mustJSON(o.request.Model)) + ","
	}
	data := append(make([]byte, 0, 256), o.opening...)
	for _, piece := range rest {
		data = append(data, piece...)
	}
	o.send("", data)
}

func (o *openAI) delta(field string, value any) {
	o.chunk(`"choices":[{"index":0,"delta":{"`, field, `":`, string(mustJSON(value)), `},"finish_reason":null}]}`)
}

func (o *openAI) text(chunk string) { o.delta("content", chunk) }

func (o *openAI) reasoning(text string) { o.delta("reasoning_content", text) }

func (o *openAI) call(id, name, args string) {
	first, second := halves(args)
	start := object{"index": o.calls, "id": id, "type": "function", "function": object{"name": name, "arguments": first}}
	if strings.HasPrefix(o.request.Model, "gemini") && o.calls == 0 {
		start["extra_content"] = object{"google": object{"thought_signature": Signature(o.request.Model, name)}}
	}
	o.delta("tool_calls", []object{start})
	o.delta("tool_calls", []object{{"index": o.calls, "function": object{"arguments": second}}})
}

func (o *openAI) end(usage model.Usage) {
	o.chunk(`"choices":[{"index":0,"delta":{},"finish_reason":"`, o.stopReason("stop", "tool_calls", "length"), `"}]}`)
	o.chunk(fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`, usage.Input, usage.Output, usage.Input+usage.Output))
	o.send("", []byte("[DONE]"))
}

func (o *openAI) failure(status int, message string) (string, any) {
	fault := object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}
	switch {
	case status == http.StatusUnauthorized:
		fault["code"] = "invalid_api_key"
	case status == http.StatusTooManyRequests:
		fault["type"], fault["code"] = "requests", "rate_limit_exceeded"
	case status >= http.StatusInternalServerError:
		fault["type"] = "server_error"
	}
	return "", object{"error": fault}
}

func listOpenAI(w http.ResponseWriter, _ *http.Request) {
	data := []object{{"id": "text-embedding-3-small", "object": "model"}}
	for _, id := range Models {
		data = append(data, object{"id": id, "object": "model"})
	}
	writeJSON(w, http.StatusOK, object{"object": "list", "data": data})
}
