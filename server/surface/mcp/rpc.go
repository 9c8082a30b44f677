package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/server/wire"
)

const maxBatch = 32

// answer replies to a message or a batch. The SDK gets one message at a time, so
// that a faulty one fails alone and a batch works in every protocol version.
func (h *handler) answer(r *http.Request, body []byte) (status int, reply json.RawMessage) {
	if !json.Valid(body) {
		return http.StatusBadRequest, rpcError(jsonrpc.ID{}, jsonrpc.CodeParseError, "the body is not JSON")
	}
	if bytes.TrimSpace(body)[0] != '[' {
		return h.answerOne(r, body)
	}
	batch, ok := splitBatch(body)
	if !ok {
		return http.StatusBadRequest, rpcError(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages", maxBatch))
	}
	var answering sync.WaitGroup
	for i, message := range batch {
		answering.Go(func() { _, batch[i] = h.answerOne(r, message) })
	}
	answering.Wait()
	if batch = slices.DeleteFunc(batch, func(reply json.RawMessage) bool { return len(reply) == 0 }); len(batch) == 0 {
		return http.StatusAccepted, nil
	}
	reply, _ = json.Marshal(batch) // Each is JSON.
	return http.StatusOK, reply
}

// splitBatch reads a valid JSON array, no further than the limit.
func splitBatch(body []byte) (batch []json.RawMessage, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	_, err := decoder.Token()
	for err == nil && decoder.More() && len(batch) <= maxBatch {
		var message json.RawMessage
		err = decoder.Decode(&message)
		batch = append(batch, message)
	}
	return batch, err == nil && len(batch) > 0 && len(batch) <= maxBatch
}

func (h *handler) answerOne(r *http.Request, body []byte) (status int, reply json.RawMessage) {
	message, err := jsonrpc.DecodeMessage(body)
	if err != nil {
		return http.StatusBadRequest, rpcError(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, "this is not a JSON-RPC 2.0 message: "+err.Error())
	}
	call, ok := message.(*jsonrpc.Request)
	switch {
	case !ok || !call.IsCall(): // Without a session, there is nothing for it to change.
		return http.StatusAccepted, nil
	case call.Method == "subscriptions/listen":
		return http.StatusOK, rpcError(call.ID, jsonrpc.CodeMethodNotFound, "this server sends no notifications")
	case call.Method == "initialize" && len(call.Params) == 0:
		call.Params = json.RawMessage("{}")
		body, _ = jsonrpc.EncodeMessage(call) // It was just decoded.
	}

	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	completeHeaders(r.Header, call)
	recorded := httptest.NewRecorder()
	h.sdk.ServeHTTP(recorded, r)

	// The SDK words some refusals as plain text, which no client matches to its call.
	switch text := strings.TrimSpace(recorded.Body.String()); {
	case text == "":
		return http.StatusServiceUnavailable, rpcError(call.ID, jsonrpc.CodeInternalError, "this node is stopping; work that was accepted goes on")
	case recorded.Header().Get("Content-Type") == "application/json":
		return recorded.Code, recorded.Body.Bytes()
	case strings.HasPrefix(text, "JSON RPC not handled"):
		return http.StatusOK, rpcError(call.ID, jsonrpc.CodeMethodNotFound, fmt.Sprintf("there is no method %q", call.Method))
	default:
		return recorded.Code, rpcError(call.ID, jsonrpc.CodeInvalidRequest, text)
	}
}

// completeHeaders adds what the SDK demands and the body already says. Scripts and
// the stdio bridge send none of it.
func completeHeaders(header http.Header, call *jsonrpc.Request) {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	var params struct {
		Name string         `json:"name"`
		Meta map[string]any `json:"_meta"`
	}
	_ = json.Unmarshal(call.Params, &params) // The SDK reports faulty parameters.
	version, _ := params.Meta[sdk.MetaKeyProtocolVersion].(string)
	for name, value := range map[string]string{"Mcp-Protocol-Version": version, "Mcp-Method": call.Method, "Mcp-Name": params.Name} {
		if header.Get(name) == "" && value != "" {
			header.Set(name, value)
		}
	}
}

// rpcError has a null id where the call's is not known.
func rpcError(id jsonrpc.ID, code int64, message string) json.RawMessage {
	reply, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id.Raw(), "error": jsonrpc.Error{Code: code, Message: wire.Cut(message, maxFaultLength)}})
	return reply
}
