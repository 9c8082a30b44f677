package anthropic

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"clark/server/platform/model"
)

// The first versions of Claude, in tenths, with each trait.
const (
	longOutputSince    = 37
	adaptiveSince      = 46
	boundThinkingSince = 51 // A signature covers everything before it, which Clark's history window changes.
)

const (
	shortOutput = 8192
	longOutput  = 32_000
	minBudget   = 1024
)

var (
	budgets     = map[string]int64{"low": 2048, "medium": 8192, "high": 16_384}
	versionInID = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d)\b)?`)
)

// version returns 45 for claude-sonnet-4-5, and 0 for another maker's model.
func version(id string) int {
	match := versionInID.FindStringSubmatch(id)
	if match == nil {
		return 0
	}
	tenths, _ := strconv.Atoi(match[1] + cmp.Or(match[2], "0"))
	return tenths
}

func encode(request model.Request) (sdk.MessageNewParams, []option.RequestOption) {
	claude := version(request.Model)
	params := sdk.MessageNewParams{Model: request.Model, MaxTokens: int64(cmp.Or(request.MaxOutputTokens, shortOutput))}
	if request.MaxOutputTokens == 0 && claude >= longOutputSince {
		params.MaxTokens = longOutput
	}
	if request.System != "" {
		params.System = []sdk.TextBlockParam{{Text: request.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name: tool.Name, Description: sdk.String(tool.Description), InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema),
		}})
	}
	for i, message := range request.Messages {
		content := blocks(message.Parts)
		if message.Role == model.Assistant {
			params.Messages = append(params.Messages, sdk.NewAssistantMessage(content...))
			continue
		}
		// The last user message writes the cache, and the one before reads what the last request wrote.
		if i >= len(request.Messages)-3 {
			*content[len(content)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
		}
		params.Messages = append(params.Messages, sdk.NewUserMessage(content...))
	}

	budget := min(budgets[request.Reasoning], params.MaxTokens/2)
	switch {
	case claude >= boundThinkingSince, claude >= adaptiveSince && request.Reasoning != "":
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
		params.OutputConfig.Effort = sdk.OutputConfigEffort(request.Reasoning)
	case budget >= minBudget && mayThink(params.Messages):
		params.Thinking = sdk.ThinkingConfigParamOfEnabled(budget)
	}
	if claude < boundThinkingSince {
		return params, nil
	}
	return params, []option.RequestOption{
		option.WithHeader("anthropic-beta", "thinking-binding-controls-2026-08-01"),
		option.WithJSONSet("thinking.block_binding.prefix_mismatch_behavior", "drop_block"),
	}
}

func blocks(parts []model.Part) (content []sdk.ContentBlockParamUnion) {
	for _, part := range parts {
		switch part.Kind {
		case model.Text:
			content = append(content, sdk.NewTextBlock(part.Text))
		case model.Image:
			content = append(content, sdk.NewImageBlockBase64(part.MediaType, base64.StdEncoding.EncodeToString(part.Data)))
		case model.ToolCall:
			content = append(content, sdk.NewToolUseBlock(part.CallID, json.RawMessage(part.Args), part.Name))
		case model.ToolResult:
			content = append(content, sdk.NewToolResultBlock(part.CallID, part.Text, part.Failed))
		case model.Reasoning:
			var sealed seal
			if _ = json.Unmarshal(part.Opaque, &sealed); sealed.Redacted != "" { // Unsigned thinking is left out.
				content = append(content, sdk.NewRedactedThinkingBlock(sealed.Redacted))
			} else if sealed.Signature != "" {
				content = append(content, sdk.NewThinkingBlock(sealed.Signature, part.Text))
			}
		}
	}
	for len(content) > 0 && isThinking(content[len(content)-1]) { // A message must not end with it.
		content = content[:len(content)-1]
	}
	return content
}

func isThinking(block sdk.ContentBlockParamUnion) bool {
	return block.OfThinking != nil || block.OfRedactedThinking != nil
}

// mayThink reports whether a thinking budget is allowed: not within a run of tool calls that began without thinking.
func mayThink(messages []sdk.MessageParam) bool {
	start := len(messages) - 1
	for start >= 2 && messages[start].OfUser.Content[0].OfToolResult != nil {
		start -= 2
	}
	return start == len(messages)-1 || isThinking(messages[start+1].OfAssistant.Content[0])
}

func withoutThinking(request model.Request) model.Request {
	request.Messages = slices.Clone(request.Messages)
	for i, message := range request.Messages {
		request.Messages[i].Parts = slices.DeleteFunc(slices.Clone(message.Parts), func(part model.Part) bool { return part.Kind == model.Reasoning })
	}
	return request
}
