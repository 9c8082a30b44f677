// Package gemini speaks Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"google.golang.org/genai"

	"clark/server/platform/model"
	"clark/server/wire"
)

// BaseURL is Google's own.
const BaseURL = "https://generativelanguage.googleapis.com"

const maxModels = 1000 // The largest page.

type client struct{ endpoint model.Endpoint }

// New returns a client of the endpoint.
func New(endpoint model.Endpoint) model.Client { return client{endpoint} }

// service sets everything that the SDK would otherwise take from the environment, even an absent key.
func (c client) service(ctx context.Context, httpClient *http.Client) (*genai.Models, error) {
	endpoint := c.endpoint
	if api, _, found := strings.Cut(endpoint.BaseURL, "/v1beta/"); found {
		endpoint.BaseURL = api
	}
	sdk, err := genai.NewClient(ctx, &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: cmp.Or(endpoint.APIKey, "none"), HTTPClient: httpClient,
		HTTPOptions: genai.HTTPOptions{BaseURL: endpoint.Root("/models", "/v1beta", "/v1"), APIVersion: "v1beta"},
	})
	if err != nil {
		return nil, errors.New("the client could not be set up") // The SDK's words hold the key.
	}
	return sdk.Models, nil
}

func (c client) Stream(ctx context.Context, request model.Request, emit func(model.Delta)) (model.Response, error) {
	reply := reply{emit: emit}
	err := c.read(ctx, request, &reply)
	return reply.response(), model.Failure(ctx, err)
}

func (c client) read(ctx context.Context, request model.Request, reply *reply) (err error) {
	defer misshapen(&err)
	httpClient := c.endpoint.Checked()
	body := &watchedBody{next: httpClient.Transport}
	httpClient.Transport = body
	service, err := c.service(ctx, httpClient)
	if err != nil {
		return err
	}
	for chunk, err := range service.GenerateContentStream(ctx, request.Model, contents(request.Messages), config(request)) {
		if err != nil {
			return cmp.Or(body.err, classified(err))
		}
		reply.add(chunk)
	}
	return reply.failure()
}

// watchedBody keeps the reason that a response broke off. The SDK reports only that its last event is not JSON.
type watchedBody struct {
	next http.RoundTripper
	io.ReadCloser
	err error
}

func (w *watchedBody) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	if err == nil {
		w.ReadCloser, response.Body = response.Body, w
	}
	return response, err
}

func (w *watchedBody) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// misshapen turns the SDK's panic at JSON of an unexpected shape into an error.
func misshapen(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *runtime.TypeAssertionError:
		*err = &model.Error{Fault: wire.FaultMalformed, Message: "It does not have the shape of a Gemini reply."}
	default:
		panic(cause)
	}
}

func classified(err error) error {
	if reported, ok := errors.AsType[genai.APIError](err); ok {
		body, _ := json.Marshal(map[string]any{"error": reported}) // It was JSON a moment ago.
		return model.Reported(body)
	}
	if strings.HasSuffix(err.Error(), "unexpected end of JSON input") {
		return model.ErrEndedEarly
	}
	if strings.Contains(err.Error(), "invalid stream chunk") {
		return &model.Error{Fault: wire.FaultMalformed, Message: "It is not an event stream."}
	}
	return err
}

func (c client) Models(ctx context.Context) (ids []string, err error) {
	defer misshapen(&err)
	service, err := c.service(ctx, c.endpoint.Checked())
	if err != nil {
		return nil, model.Failure(ctx, err)
	}
	page, err := service.List(ctx, &genai.ListModelsConfig{PageSize: maxModels})
	for _, info := range page.Items {
		if info != nil && slices.Contains(info.SupportedActions, "generateContent") {
			ids = append(ids, strings.TrimPrefix(info.Name, "models/"))
		}
	}
	return ids, model.Failure(ctx, err)
}

// reply gathers chunks.
type reply struct {
	emit   func(model.Delta)
	pieces []*piece
	usage  model.Usage
	finish genai.FinishReason
}

type piece struct {
	part model.Part
	text strings.Builder
}

func (r *reply) add(chunk *genai.GenerateContentResponse) {
	if u := chunk.UsageMetadata; u != nil {
		r.usage = model.Usage{
			Input: int64(u.PromptTokenCount), Output: int64(u.CandidatesTokenCount) + int64(u.ThoughtsTokenCount), CacheRead: int64(u.CachedContentTokenCount),
		}
	}
	if chunk.PromptFeedback != nil {
		r.finish = cmp.Or(genai.FinishReason(chunk.PromptFeedback.BlockReason), r.finish)
	}
	if len(chunk.Candidates) == 0 || chunk.Candidates[0] == nil {
		return
	}
	candidate := chunk.Candidates[0]
	if r.finish = cmp.Or(candidate.FinishReason, r.finish); candidate.Content == nil {
		return
	}
	for _, part := range candidate.Content.Parts {
		if part != nil {
			r.addPart(part)
		}
	}
}

func (r *reply) addPart(part *genai.Part) {
	next := model.Part{Kind: model.Text}
	switch call := part.FunctionCall; {
	case call != nil:
		next = model.Part{Kind: model.ToolCall, CallID: call.ID, Name: call.Name, Args: "{}"}
		if args, err := json.Marshal(call.Args); err == nil && call.Args != nil {
			next.Args = string(args)
		}
	case part.Text == "" && len(part.ThoughtSignature) == 0:
		return
	case part.Thought:
		next.Kind = model.Reasoning
	}
	// Text runs on until a signature closes it, which may come in a part of its own.
	if n := len(r.pieces); n == 0 || next.Kind == model.ToolCall || r.pieces[n-1].part.Kind != next.Kind || r.pieces[n-1].part.Opaque != nil {
		r.pieces = append(r.pieces, &piece{part: next})
	}
	last := r.pieces[len(r.pieces)-1]
	if len(part.ThoughtSignature) > 0 {
		last.part.Opaque, _ = json.Marshal(part.ThoughtSignature) // Bytes always marshal.
	}
	if part.Text != "" && next.Kind != model.ToolCall {
		last.text.WriteString(part.Text)
		r.emit(model.Delta{Kind: next.Kind, Text: part.Text})
	}
}

func (r *reply) failure() error {
	switch r.finish {
	case genai.FinishReasonStop, genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		return nil
	case "", genai.FinishReasonUnspecified:
		return model.ErrEndedEarly
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonMalformedResponse, genai.FinishReasonUnexpectedToolCall:
		// The model slipped, and usually does not when asked again.
		return &model.Error{Fault: wire.FaultOverloaded, Message: fmt.Sprintf("It ended the reply with %s.", r.finish)}
	case genai.FinishReasonSafety, genai.FinishReasonRecitation, genai.FinishReasonBlocklist, genai.FinishReasonProhibitedContent,
		genai.FinishReasonSPII, genai.FinishReasonImageSafety, genai.FinishReasonModelArmor:
		return model.Declined(string(r.finish))
	}
	return &model.Error{Fault: wire.FaultRejected, Message: fmt.Sprintf("It ended the reply with %s.", r.finish)}
}

func (r *reply) response() model.Response {
	response := model.Response{Usage: r.usage, Truncated: r.finish == genai.FinishReasonMaxTokens || r.finish == genai.FinishReasonContinuation}
	for _, piece := range r.pieces {
		piece.part.Text = piece.text.String()
		response.Parts = append(response.Parts, piece.part)
	}
	return response
}
