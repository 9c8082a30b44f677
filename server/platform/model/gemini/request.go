package gemini

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"

	"google.golang.org/genai"

	"clark/server/platform/model"
)

var (
	neverThinks = regexp.MustCompile(`gemma|gemini-(1\.|2\.0)`)
	budgets     = map[string]int32{"low": 2048, "medium": 8192, "high": 24_576}

	// foreignSignature is what Google documents for a call that its model did not make.
	// The documented text is the field's value on the wire, where bytes are in base64.
	foreignSignature, _ = base64.URLEncoding.DecodeString("skip_thought_signature_validator")
)

func config(request model.Request) *genai.GenerateContentConfig {
	c := &genai.GenerateContentConfig{
		MaxOutputTokens: int32(request.MaxOutputTokens), ThinkingConfig: thinking(request),
		AutomaticContinuation: new(false), // The SDK would ask for more without limit, past the turn's budget.
	}
	if request.System != "" {
		c.SystemInstruction = &genai.Content{Parts: []*genai.Part{{Text: request.System}}}
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range request.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema})
	}
	if len(functions) > 0 {
		c.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return c
}

func thinking(request model.Request) *genai.ThinkingConfig {
	switch {
	case neverThinks.MatchString(request.Model):
		return nil
	case request.Reasoning != "" && strings.Contains(request.Model, "gemini-2.5"):
		return &genai.ThinkingConfig{IncludeThoughts: true, ThinkingBudget: new(budgets[request.Reasoning])}
	}
	return &genai.ThinkingConfig{IncludeThoughts: true, ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(request.Reasoning))}
}

func contents(messages []model.Message) []*genai.Content {
	all := make([]*genai.Content, len(messages))
	for i, message := range messages {
		all[i] = &genai.Content{Role: genai.RoleUser, Parts: parts(message.Parts)}
		if message.Role == model.Assistant {
			all[i].Role = genai.RoleModel
		}
	}
	return all
}

func parts(neutral []model.Part) (all []*genai.Part) {
	called := false
	for _, from := range neutral {
		part := &genai.Part{}
		_ = json.Unmarshal(from.Opaque, &part.ThoughtSignature) // Most parts have none.
		switch from.Kind {
		case model.Text:
			part.Text = from.Text
		case model.Reasoning:
			if part.Text, part.Thought = from.Text, true; part.ThoughtSignature == nil {
				continue // A summary is for people. The signatures carry the model's reasoning.
			}
		case model.Image:
			part.InlineData = &genai.Blob{MIMEType: from.MediaType, Data: from.Data}
		case model.ToolCall:
			part.FunctionCall = &genai.FunctionCall{ID: from.CallID, Name: from.Name}
			_ = json.Unmarshal([]byte(from.Args), &part.FunctionCall.Args) // Repair made it an object.
			if !called && part.ThoughtSignature == nil {
				part.ThoughtSignature = foreignSignature
			}
			called = true
		case model.ToolResult:
			key := "output"
			if from.Failed {
				key = "error"
			}
			part.FunctionResponse = &genai.FunctionResponse{ID: from.CallID, Name: from.Name, Response: map[string]any{key: from.Text}}
		}
		all = append(all, part)
	}
	return all
}
