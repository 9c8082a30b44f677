package scripted

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"clark/server/platform/model"
)

const maxRequest = 32 << 20

// Models are the ids that the server lists for chat. It answers to any other as well.
var Models = []string{"scripted", "scripted-large"}

// New returns a server that speaks every provider's format at that provider's paths.
func New(script Script) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", serve(script, func(e *exchange) dialect { return &openAI{exchange: e} }))
	mux.Handle("POST /v1/responses", serve(script, func(e *exchange) dialect { return &responses{exchange: e} }))
	mux.Handle("POST /v1/messages", serve(script, func(e *exchange) dialect { return &anthropic{exchange: e} }))
	mux.HandleFunc("POST /v1beta/models/{operation}", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ":batchEmbedContents") {
			embed(script)(w, r)
		} else {
			serve(script, func(e *exchange) dialect { return &gemini{exchange: e} })(w, r)
		}
	})
	mux.Handle("POST /v1/embeddings", embed(script))
	mux.Handle("POST /v1/audio/transcriptions", serve(script, func(e *exchange) dialect { return &transcription{openAI: openAI{exchange: e}} }))
	mux.Handle("POST /v1/audio/speech", serve(script, func(e *exchange) dialect { return &speech{openAI{exchange: e}} }))
	mux.HandleFunc("GET /v1beta/models", listGemini)
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Anthropic-Version") != "" {
			listAnthropic(w, r)
		} else {
			listOpenAI(w, r)
		}
	})
	return mux
}

// dialect is one provider's side of one exchange.
type dialect interface {
	// decode reads a request, or says why the provider would refuse it.
	decode(body []byte) (Request, error)
	text(chunk string)
	reasoning(text string)
	call(id, name, args string)
	end(usage model.Usage)
	// failure returns the event name and the body of an error.
	failure(status int, message string) (event string, body any)
}

// exchange is a request being answered.
type exchange struct {
	w       http.ResponseWriter
	r       *http.Request
	stream  dialect
	request Request

	calls                   int
	output                  int64
	usage                   *model.Usage
	retryAfter              time.Duration
	begun, ended, truncated bool
}

type object = map[string]any

func serve(script Script, speak func(*exchange) dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		e := &exchange{w: w, r: r}
		e.stream = speak(e)
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		if err != nil {
			e.refuse(http.StatusRequestEntityTooLarge, "Request exceeds the maximum allowed number of bytes.")
			return
		}
		if e.request, err = e.stream.decode(body); err != nil {
			e.refuse(http.StatusBadRequest, err.Error())
			return
		}
		e.request.Raw = body
		for _, step := range script(e.request) {
			if step(e); e.ended {
				return
			}
		}
		e.finish()
	}
}

func (e *exchange) bearer() string {
	return strings.TrimPrefix(e.r.Header.Get("Authorization"), "Bearer ")
}

func (e *exchange) begin() {
	if !e.begun {
		e.begun = true
		e.w.Header().Set("Content-Type", "text/event-stream")
	}
}

func (e *exchange) send(event string, data []byte) {
	if e.begin(); event != "" {
		_, _ = fmt.Fprintf(e.w, "event: %s\n", event)
	}
	_, _ = fmt.Fprintf(e.w, "data: %s\n\n", data)
	_ = http.NewResponseController(e.w).Flush() // A client that has gone is no fault of the script.
}

func (e *exchange) finish() {
	if e.ended = true; e.usage == nil {
		e.usage = &model.Usage{Input: int64(len(e.request.Raw) / 4), Output: e.output}
	}
	e.stream.end(*e.usage)
}

func (e *exchange) refuse(status int, message string) {
	e.ended = true
	if event, body := e.stream.failure(status, message); e.begun {
		e.send(event, mustJSON(body))
	} else {
		writeJSON(e.w, status, body)
	}
}

// stopReason picks the provider's word for how the reply ended.
func (e *exchange) stopReason(done, called, truncated string) string {
	switch {
	case e.truncated:
		return truncated
	case e.calls > 0:
		return called
	}
	return done
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(mustJSON(body))
}

// Signature is what a model signs a thought with, or a call by its tool's name.
// No other model accepts it, and it does not fit other text.
func Signature(modelName, text string) string {
	sum := sha256.Sum256([]byte(modelName + "\x00" + text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// halves splits text between characters, to send it in fragments.
func halves(text string) (first, second string) {
	runes := []rune(text)
	return string(runes[:len(runes)/2]), string(runes[len(runes)/2:])
}
