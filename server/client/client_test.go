package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"clark/server/client"
	"clark/server/wire"
)

func serve(handler http.HandlerFunc) *client.Client {
	return client.InProcess(handler, slog.New(slog.DiscardHandler), "token", "192.0.2.1:1")
}

func emit(w io.Writer, name, data string) { fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data) }

func TestLeavingAStreamEndsItsHandler(t *testing.T) {
	t.Parallel()
	from := ""
	c := serve(func(w http.ResponseWriter, r *http.Request) {
		emit(w, "delta", `{"text":"a"}`)
		<-r.Context().Done()
		from = r.RemoteAddr
	})
	for event, err := range c.Follow(t.Context(), "task") {
		if event.Data != (wire.Delta{Text: "a"}) {
			t.Errorf("got %+v, %v", event, err)
		}
		break
	}
	if from != "192.0.2.1:1" {
		t.Errorf("the handler did not end, or saw the address %q", from)
	}
}

func TestAPanicBreaksOnlyItsReply(t *testing.T) {
	t.Parallel()
	if _, err := serve(func(http.ResponseWriter, *http.Request) { panic("no") }).Node(t.Context()); wire.CodeOf(err) != "HTTP_500" {
		t.Errorf("got %v", err)
	}
}

// Each connection tells some text from its start, in any chunks, and all but the last break.
func TestRejoinedStreamsReadAsOne(t *testing.T) {
	t.Parallel()
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			final, breaks, changes, posts := []rune("añb日本語😀 añc"), 1+random.IntN(4), seed%2 == 0, 0
			c := serve(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					posts++
				} else if random.IntN(3) == 0 {
					w.WriteHeader(http.StatusBadGateway)
					return
				}
				emit(w, "accepted", `{"taskId":"task"}`)
				emit(w, "tool-start", `{"toolCallId":"call"}`)
				text := final
				if breaks > 0 {
					text = slices.Clone(final[:random.IntN(len(final))])
					if changes {
						text = append(text, '月')
					}
				}
				for chunk := range slices.Chunk(text, 1+random.IntN(4)) {
					emit(w, "delta", fmt.Sprintf(`{"text":%q}`, string(chunk)))
					if changes && random.IntN(4) == 0 {
						emit(w, "delta", `{"text":"é"}`)
						emit(w, "rewind", `{"text":"é"}`)
					}
				}
				if breaks--; breaks < 0 {
					emit(w, "done", `{}`)
				}
			})
			text, counts := "", map[string]int{}
			for event, err := range c.Converse(t.Context(), client.Message("c", "hi")) {
				counts[event.Name]++
				switch data := event.Data.(type) {
				case wire.Delta:
					text += data.Text
				case wire.Rewind:
					text = strings.TrimSuffix(text, data.Text)
				case nil:
					t.Fatal(err)
				}
			}
			if text != string(final) || posts != 1 || counts["accepted"] != 1 || counts["tool-start"] != 1 || !changes && counts["rewind"] > 0 {
				t.Fatalf("seed %d: got %q, %d posts and %v", seed, text, posts, counts)
			}
		})
	}
}

func TestARejoinedStreamDoesNotRepeatOutput(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := serve(func(w http.ResponseWriter, r *http.Request) {
			emit(w, "accepted", `{"taskId":"task"}`)
			emit(w, "tool-start", `{"toolCallId":"call"}`)
			emit(w, "tool-output", `{"toolCallId":"call","text":"a"}`)
			if r.Method == http.MethodGet {
				emit(w, "tool-output", `{"toolCallId":"call","text":"b"}`)
				emit(w, "done", `{}`)
			}
		})
		var printed strings.Builder
		for event, err := range c.Converse(t.Context(), client.Message("c", "hi")) {
			if err != nil {
				t.Fatal(err)
			}
			output, _ := event.Data.(wire.ToolOutput)
			printed.WriteString(output.Text)
		}
		if printed.String() != "ab" {
			t.Errorf("got %q", printed.String())
		}
	})
}

func TestALostRequestIsRepeatedWithItsKeyAndAnOutageEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var keys []string
		c := serve(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				if keys = append(keys, r.Header.Get("Idempotency-Key")); len(keys) == 2 {
					emit(w, "accepted", `{"taskId":"task"}`)
				}
			}
		})
		_, err := client.Await(c.Converse(t.Context(), client.Message("c", "hi")))
		if !errors.Is(err, client.ErrBroken) || len(keys) != 2 || keys[0] == "" || keys[0] != keys[1] {
			t.Errorf("got %v, and the keys %q", err, keys)
		}
	})
}

func TestTheBridgeIsConcurrentAndAnswersEveryCall(t *testing.T) {
	t.Parallel()
	second := make(chan struct{})
	c := serve(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); string(body) {
		case `{"id":1}`:
			<-second
			fmt.Fprint(w, "{\n\"id\": 1\n}\n")
		case `{}`:
			close(second)
			w.WriteHeader(http.StatusAccepted)
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	var out bytes.Buffer
	err := c.BridgeMCP(t.Context(), strings.NewReader("{\"id\":1}\r\n\n{}\n{\"method\":\"note\"}\n[{\"id\":\"b\"}]"), &out, error.Error)
	want := []string{`[{"error":{"code":-32000,"message":"HTTP_502: Bad Gateway"},"id":"b","jsonrpc":"2.0"}]` + "\n", `{"id":1}` + "\n"}
	if got := slices.Sorted(strings.Lines(out.String())); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
