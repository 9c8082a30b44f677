package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"clark/server/platform/model"
)

// gemini speaks the Gemini API.
type gemini struct {
	*exchange
	slipped bool // It made a call whose arguments this format cannot carry.
}

var geminiWording = wording{
	order:       "contents[%d]: Please ensure that multiturn requests alternate between user and model, and end with a user turn.",
	empty:       "* GenerateContentRequest.contents[%d].parts: contents.parts must not be empty.",
	blank:       "* GenerateContentRequest.contents[%d].parts.data: required oneof field 'data' must have one initialized field",
	badName:     "* GenerateContentRequest.contents[%d].parts.function_call.name: Name is empty or invalid.",
	duplicateID: "contents[%d]: Function call ids must be unique.",
	unanswered:  "contents[%d]: Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
	orphan:      "contents[%d]: Please ensure that function response turn comes immediately after a function call turn.",
}

type geminiPart struct {
	Text, ThoughtSignature string
	Thought                bool
	InlineData             *struct {
		MIMEType string
		Data     []byte
	}
	FunctionCall *struct {
		ID, Name string
		Args     json.RawMessage
	}
	FunctionResponse *struct {
		ID, Name string
		Response struct{ Output, Error string }
	}
}

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

func (g *gemini) decode(body []byte) (Request, error) {
	var in struct {
		Contents          []geminiContent
		SystemInstruction geminiContent
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	name, streams := strings.CutSuffix(g.r.PathValue("operation"), ":streamGenerateContent")
	if !streams || g.r.URL.Query().Get("alt") != "sse" {
		return Request{}, errors.New("this server only streams")
	}
	request := Request{Provider: "gemini", Model: name, APIKey: g.r.Header.Get("X-Goog-Api-Key")}
	for _, part := range in.SystemInstruction.Parts {
		request.System += part.Text
	}
	for _, tool := range in.Tools {
		for _, function := range tool.FunctionDeclarations {
			request.Tools = append(request.Tools, function.Name)
		}
	}
	for i, content := range in.Contents {
		message, err := content.message(name)
		if err != nil {
			return request, fmt.Errorf("contents[%d]: %w", i, err)
		}
		request.Messages = append(request.Messages, message)
	}
	return request, geminiWording.check(request.Messages)
}

func (c geminiContent) message(modelName string) (model.Message, error) {
	message := model.Message{Role: map[string]model.Role{"user": model.User, "model": model.Assistant}[c.Role]}
	if message.Role == "" {
		return message, errors.New("please use a valid role: user, model")
	}
	called := false
	for _, from := range c.Parts {
		part := model.Part{Kind: model.Text, Text: from.Text}
		switch call, result := from.FunctionCall, from.FunctionResponse; {
		case call != nil:
			part = model.Part{Kind: model.ToolCall, CallID: call.ID, Name: call.Name, Args: cmp.Or(string(call.Args), "{}")}
		case result != nil:
			part = model.Part{Kind: model.ToolResult, CallID: result.ID, Name: result.Name, Text: result.Response.Output + result.Response.Error, Failed: result.Response.Error != ""}
		case from.InlineData != nil:
			part = model.Part{Kind: model.Image, MediaType: from.InlineData.MIMEType, Data: from.InlineData.Data}
		case from.Thought:
			part.Kind = model.Reasoning
		}
		if from.ThoughtSignature != "" || part.Kind == model.ToolCall && !called {
			if err := checkThoughtSignature(from.ThoughtSignature, modelName, part.Name); err != nil {
				return message, err
			}
		}
		message.Parts, called = append(message.Parts, part), called || part.Kind == model.ToolCall
	}
	return message, nil
}

func checkThoughtSignature(signature, modelName, tool string) error {
	switch strings.ReplaceAll(signature, "_", "/") { // Either alphabet of base64 is read.
	case "":
		return errors.New("function call is missing a thought_signature in functionCall parts")
	case Signature(modelName, tool), "skip/thought/signature/validator":
		return nil
	}
	return errors.New("corrupted thought signature")
}

func (g *gemini) part(part object) {
	g.send("", mustJSON(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}}))
}

func (g *gemini) text(chunk string) { g.part(object{"text": chunk}) }

func (g *gemini) reasoning(text string) { g.part(object{"text": text, "thought": true}) }

func (g *gemini) call(id, name, args string) {
	if !isObject(args) {
		g.slipped = true
		return
	}
	part := object{"functionCall": object{"id": id, "name": name, "args": json.RawMessage(args)}}
	if g.calls == 0 {
		part["thoughtSignature"] = Signature(g.request.Model, name)
	}
	g.part(part)
}

func (g *gemini) end(usage model.Usage) {
	last, reason := object{"text": ""}, g.stopReason("STOP", "STOP", "MAX_TOKENS")
	if g.calls == 0 {
		last["thoughtSignature"] = Signature(g.request.Model, "")
	}
	if g.slipped {
		reason = "MALFORMED_FUNCTION_CALL"
	}
	g.send("", mustJSON(object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{last}}, "finishReason": reason}},
		"usageMetadata": object{"promptTokenCount": usage.Input, "candidatesTokenCount": usage.Output, "totalTokenCount": usage.Input + usage.Output},
	}))
}

var geminiErrors = map[int]string{
	http.StatusBadRequest:         "INVALID_ARGUMENT",
	http.StatusUnauthorized:       "UNAUTHENTICATED",
	http.StatusForbidden:          "PERMISSION_DENIED",
	http.StatusNotFound:           "NOT_FOUND",
	http.StatusTooManyRequests:    "RESOURCE_EXHAUSTED",
	http.StatusServiceUnavailable: "UNAVAILABLE",
}

func (g *gemini) failure(status int, message string) (string, any) {
	fault := object{"code": status, "message": message, "status": cmp.Or(geminiErrors[status], "INTERNAL")}
	if g.retryAfter > 0 { // Google gives the wait in the body alone.
		g.w.Header().Del("Retry-After")
		g.w.Header().Del("Retry-After-Ms")
		fault["details"] = []object{{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": fmt.Sprintf("%gs", g.retryAfter.Seconds())}}
	}
	return "", object{"error": fault}
}

func listGemini(w http.ResponseWriter, _ *http.Request) {
	models := []object{{"name": "models/gemini-embedding-001", "supportedGenerationMethods": []string{"embedContent"}}}
	for _, id := range Models {
		models = append(models, object{"name": "models/" + id, "supportedGenerationMethods": []string{"generateContent", "countTokens"}})
	}
	writeJSON(w, http.StatusOK, object{"models": models})
}
