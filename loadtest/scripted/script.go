// Package scripted is a model server for tests. It speaks each provider's wire
// format, refuses the histories that the provider refuses, and answers the rest
// as a script says. It is no part of the product.
package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"clark/server/platform/model"
)

// Script answers a request. It is called concurrently.
type Script func(Request) Reply

// Echo repeats what the person said.
var Echo Script = func(r Request) Reply { return Reply{Text("You said: " + r.LastText())} }

// Request is a call that the provider would have accepted.
type Request struct {
	Provider, Model, APIKey, System string
	Messages                        []model.Message // Tool results are parts of user messages.
	Tools                           []string
	Raw                             []byte
}

// LastText returns the last text of the newest user message that has any.
func (r Request) LastText() string {
	for _, message := range slices.Backward(r.Messages) {
		for _, part := range slices.Backward(message.Parts) {
			if message.Role == model.User && part.Kind == model.Text {
				return part.Text
			}
		}
	}
	return ""
}

// LastLine returns the end of LastText, without any note that Clark put before the person's words.
func (r Request) LastLine() string {
	text := r.LastText()
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// Results returns the tool results of the final message, or none if the person spoke after them.
func (r Request) Results() []model.Part {
	parts := r.Messages[len(r.Messages)-1].Parts
	if parts[len(parts)-1].Kind != model.ToolResult {
		return nil
	}
	return parts
}

// Reply is played in order. It ends normally unless a step ends it otherwise.
type Reply []Step

// Step is one thing that the server does.
type Step func(*exchange)

// Text sends each chunk by itself.
func Text(chunks ...string) Step {
	return func(e *exchange) {
		for _, chunk := range chunks {
			e.output++
			e.stream.text(chunk)
		}
	}
}

// Words sends "w000 ", "w001 " and so on as a chunk each, up to but excluding to.
func Words(from, to int) Step {
	var words []string
	for i := from; i < to; i++ {
		words = append(words, fmt.Sprintf("w%03d ", i))
	}
	return Text(words...)
}

// Reasoning sends a thought, signed where the provider signs them.
func Reasoning(text string) Step {
	return func(e *exchange) {
		e.output++
		e.stream.reasoning(text)
	}
}

// Call calls a tool. A string is sent as it is, and other arguments as JSON.
func Call(name string, args any) Step {
	text, verbatim := args.(string)
	if args == nil {
		text = "{}"
	} else if !verbatim {
		text = string(mustJSON(args))
	}
	return func(e *exchange) {
		e.output++
		e.stream.call("call_"+rand.Text(), name, text)
		e.calls++
	}
}

// Wait holds the reply until the channel yields or the request is cancelled.
func Wait(until <-chan struct{}) Step { return func(e *exchange) { await(e, until) } }

// Pause holds the reply for a time, or until the request is cancelled.
func Pause(d time.Duration) Step { return func(e *exchange) { await(e, time.After(d)) } }

func await[T any](e *exchange, until <-chan T) {
	select {
	case <-until:
	case <-e.r.Context().Done():
		e.ended = true
	}
}

// Do calls a function.
func Do(fn func()) Step { return func(*exchange) { fn() } }

// Refuse ends the reply with an error: as its status, or inside the stream once that has begun.
func Refuse(status int, message string) Step {
	return func(e *exchange) { e.refuse(status, message) }
}

// RateLimited refuses with 429 and a wait, which is rounded up to seconds for clients that read no finer.
func RateLimited(retryAfter time.Duration) Step {
	return func(e *exchange) {
		e.retryAfter = retryAfter
		e.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(retryAfter.Seconds()))))
		e.w.Header().Set("Retry-After-Ms", strconv.FormatInt(retryAfter.Milliseconds(), 10))
		e.refuse(http.StatusTooManyRequests, "Rate limit reached.")
	}
}

// Overloaded ends the reply with an error inside a stream of status 200.
func Overloaded() Step {
	return func(e *exchange) {
		e.begin()
		e.refuse(http.StatusServiceUnavailable, "Overloaded")
	}
}

// Cut drops the connection.
func Cut() Step { return func(*exchange) { panic(http.ErrAbortHandler) } }

// Truncate ends the reply as the output limit would.
func Truncate() Step {
	return func(e *exchange) {
		e.truncated = true
		e.finish()
	}
}

// Usage sets the token counts. The default is a token for four bytes of the request, and one for each chunk.
func Usage(input, output int64) Step {
	return func(e *exchange) { e.usage = &model.Usage{Input: input, Output: output} }
}

func mustJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
