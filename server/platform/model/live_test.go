//go:build live

package model_test

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/png"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"clark/server/platform/model"
	"clark/server/wire"
)

var liveModels = map[string]string{"openai": "gpt-5-mini", "anthropic": "claude-haiku-4-5", "gemini": "gemini-flash-latest"}

func TestLiveProviders(t *testing.T) {
	t.Parallel()
	var notRun []string
	for _, p := range providers {
		prefix := strings.ToUpper(p.name)
		endpoint := model.Endpoint{
			BaseURL: cmp.Or(os.Getenv(prefix+"_BASE_URL"), p.baseURL), APIKey: os.Getenv(prefix + "_API_KEY"), HTTP: &http.Client{Timeout: 3 * time.Minute},
		}
		if endpoint.APIKey == "" {
			notRun = append(notRun, p.name)
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			name := cmp.Or(os.Getenv(prefix+"_MODEL"), liveModels[p.name])
			if ids, err := p.new(endpoint).Models(t.Context()); err != nil || len(ids) == 0 {
				t.Errorf("listed %q: %v", ids, err)
			}
			liveConversation(t, p.new(endpoint), name)
			wantFault(t, p.new(endpoint), model.Request{Model: "no-such-model", Messages: hello.Messages}, wire.FaultNoModel)
			endpoint.APIKey = "not-a-key"
			wantFault(t, p.new(endpoint), model.Request{Model: name, Messages: hello.Messages}, wire.FaultKey)
		})
	}
	if len(notRun) == len(providers) {
		t.Fatal("no provider was run: set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY")
	}
	if len(notRun) > 0 {
		t.Logf("not run, for want of a key: %s", strings.Join(notRun, ", "))
	}
}

// liveConversation sends a tool's result, the same as another model's work, and an image.
func liveConversation(t *testing.T, client model.Client, name string) {
	t.Helper()
	ask := func(author string, history ...model.Message) []model.Part {
		response := mustStream(t, client, model.Request{
			Model: name, System: "Answer briefly.", Messages: model.Repair(history, author, true), Tools: []model.Tool{lookup}, Reasoning: "low", CacheKey: "live",
		})
		if response.Usage.Input == 0 || response.Usage.Output == 0 {
			t.Errorf("the usage is %+v", response.Usage)
		}
		return response.Parts
	}
	wantWord := func(parts []model.Part, word string) {
		if !slices.ContainsFunc(parts, func(p model.Part) bool {
			return p.Kind == model.Text && strings.Contains(strings.ToLower(p.Text), word)
		}) {
			t.Errorf("%q is not in %+v", word, parts)
		}
	}

	question := model.UserText("Look up the word zorble with your tool, and tell me what it means.")
	reply := ask("me", question)
	at := slices.IndexFunc(reply, func(p model.Part) bool { return p.Kind == model.ToolCall })
	if at < 0 {
		t.Fatalf("no tool was called: %+v", reply)
	}
	for _, author := range []string{"me", "another model"} {
		wantWord(ask(author, question, assistant(reply...), user(result(reply[at].CallID, "zorble: a teapot"))), "teapot")
	}

	var red bytes.Buffer
	if err := png.Encode(&red, image.NewPaletted(image.Rect(0, 0, 200, 200), color.Palette{color.RGBA{R: 255, A: 255}})); err != nil {
		t.Fatal(err)
	}
	wantWord(ask("me", user(text("Name this image's colour. Use no tool."), model.Part{Kind: model.Image, MediaType: "image/png", Data: red.Bytes()})), "red")
}
