// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"clark/server/platform/model"
)

// BaseURL is Anthropic's own.
const BaseURL = "https://api.anthropic.com"

const maxModels = 1000 // The largest page.

// A signature can stop fitting, as when a gateway changes the model behind a name.
var staleThinking = regexp.MustCompile("(?i)invalid `?(signature|data)`? in `?(redacted_)?thinking|thinking`? blocks .*cannot be modified")

type client struct {
	// Services are built from these alone. The SDK's Client would add the environment's.
	options []option.RequestOption
}

// New returns a client of the endpoint.
func New(endpoint model.Endpoint) model.Client {
	root := endpoint.Root("/messages", "/models", "/v1")
	options := []option.RequestOption{option.WithBaseURL(root), option.WithHTTPClient(endpoint.Checked()), option.WithMaxRetries(0)}
	if endpoint.APIKey != "" {
		options = append(options, option.WithAPIKey(endpoint.APIKey))
		if root != BaseURL { // The SDK sends a bearer token, and some gateways read only the older header.
			options = append(options, option.WithHeader("X-Api-Key", endpoint.APIKey))
		}
	}
	return client{options}
}

func (c client) Stream(ctx context.Context, request model.Request, emit func(model.Delta)) (model.Response, error) {
	reply := reply{emit: emit}
	err := c.read(ctx, request, &reply)
	if len(reply.blocks) == 0 && model.Rejects(err, staleThinking) {
		err = c.read(ctx, withoutThinking(request), &reply)
	}
	return reply.response(), model.Failure(ctx, err)
}

func (c client) read(ctx context.Context, request model.Request, reply *reply) error {
	params, options := encode(request)
	service := sdk.MessageService{Options: c.options}
	stream := service.NewStreaming(ctx, params, options...)
	defer stream.Close()
	for stream.Next() {
		event := stream.Current()
		if event.Type == "message_stop" {
			if reply.stop == sdk.StopReasonRefusal {
				return model.Declined(string(reply.stop))
			}
			return nil
		}
		reply.add(&event)
	}
	if reported, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return model.Reported([]byte(reported.RawJSON()))
	}
	return cmp.Or(stream.Err(), error(model.ErrEndedEarly))
}

func (c client) Models(ctx context.Context) ([]string, error) {
	service := sdk.ModelService{Options: c.options}
	page, err := service.List(ctx, sdk.ModelListParams{Limit: sdk.Int(maxModels)})
	if err != nil || page == nil {
		return nil, model.Failure(ctx, err)
	}
	var ids []string
	for _, info := range page.Data {
		if info.ID != "" {
			ids = append(ids, info.ID)
		}
	}
	return ids, nil
}

// seal is a reasoning part's Opaque.
type seal struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

// reply gathers events.
type reply struct {
	emit   func(model.Delta)
	blocks []*block
	stop   sdk.StopReason

	uncached int64
	usage    model.Usage
}

type block struct {
	index   int64
	part    model.Part
	content strings.Builder
	seal    seal
}

var kinds = map[string]model.Kind{"text": model.Text, "thinking": model.Reasoning, "redacted_thinking": model.Reasoning, "tool_use": model.ToolCall}

func (r *reply) add(event *sdk.MessageStreamEventUnion) {
	switch event.Type {
	case "message_start":
		u := &event.Message.Usage
		r.count(u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens)
	case "message_delta":
		u := &event.Usage
		r.count(u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens)
		r.stop = cmp.Or(event.Delta.StopReason, r.stop)
	case "content_block_start":
		start := &event.ContentBlock
		b := &block{index: event.Index, part: model.Part{Kind: kinds[start.Type], CallID: start.ID, Name: start.Name}, seal: seal{start.Signature, start.Data}}
		if b.part.Kind == model.ToolCall {
			b.part.Args = cmp.Or(start.JSON.Input.Raw(), "{}")
		}
		r.blocks = append(r.blocks, b)
		r.write(b, start.Text+start.Thinking)
	case "content_block_delta":
		for _, b := range slices.Backward(r.blocks) {
			if b.index == event.Index {
				b.seal.Signature += event.Delta.Signature
				r.write(b, event.Delta.Text+event.Delta.Thinking+event.Delta.PartialJSON)
				return
			}
		}
	}
}

// count takes running totals, of which an event may leave some out.
func (r *reply) count(uncached, output, cacheRead, cacheWrite int64) {
	u := &r.usage
	r.uncached, u.Output = cmp.Or(uncached, r.uncached), cmp.Or(output, u.Output)
	u.CacheRead, u.CacheWrite = cmp.Or(cacheRead, u.CacheRead), cmp.Or(cacheWrite, u.CacheWrite)
	u.Input = r.uncached + u.CacheRead + u.CacheWrite
}

func (r *reply) write(b *block, text string) {
	b.content.WriteString(text)
	if text != "" && (b.part.Kind == model.Text || b.part.Kind == model.Reasoning) {
		r.emit(model.Delta{Kind: b.part.Kind, Text: text})
	}
}

func (r *reply) response() model.Response {
	response := model.Response{Usage: r.usage, Truncated: r.stop == sdk.StopReasonMaxTokens || r.stop == sdk.StopReasonModelContextWindowExceeded}
	if r.stop == "" { // It broke off before the count of its output, which is about a token for four bytes.
		var written int64
		for _, b := range r.blocks {
			written += int64(b.content.Len())
		}
		response.Usage.Output = max(r.usage.Output, written/4)
	}
	for _, b := range r.blocks {
		switch b.part.Kind {
		case model.ToolCall:
			b.part.Args = cmp.Or(b.content.String(), b.part.Args)
		case model.Text, model.Reasoning:
			if b.part.Text = b.content.String(); b.seal != (seal{}) {
				b.part.Opaque, _ = json.Marshal(b.seal) // Strings always marshal.
			}
		default:
			continue
		}
		response.Parts = append(response.Parts, b.part)
	}
	return response
}
