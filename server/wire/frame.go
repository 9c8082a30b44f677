package wire

import "encoding/json"

// Faults on a socket.
const (
	CodeInvalidFrame    Code = "INVALID_FRAME"
	CodeUnknownFrame    Code = "UNKNOWN_FRAME"
	CodeTooManyRequests Code = "TOO_MANY_REQUESTS"
	CodeUseHTTP         Code = "USE_HTTP"
	CodeUpgradeRequired Code = "UPGRADE_REQUIRED"
)

// Why a socket was closed.
const (
	CloseUnauthenticated = 4401 // Its token or sign-in is missing, wrong or revoked.
	ClosePersonOnly      = 4403 // No token opens it.
)

// The types of frame. A client sends auth, request and ping.
const (
	FrameAuth     = "auth"
	FrameReady    = "ready"
	FrameRequest  = "request"
	FrameEvent    = "event"
	FrameResponse = "response"
	FramePing     = "ping"
	FramePong     = "pong"
	FrameError    = "error"
)

// Frame is one message on /ws. Its type says which fields are set.
type Frame struct {
	Type string          `json:"type"`
	ID   json.RawMessage `json:"id,omitempty"` // A request's string or number, echoed as it was sent.

	Token    string `json:"token,omitempty"`
	Protocol string `json:"protocol,omitempty"`

	Method         string                     `json:"method,omitempty"`
	Path           string                     `json:"path,omitempty"`
	Query          map[string]json.RawMessage `json:"query,omitempty"`
	IdempotencyKey string                     `json:"idempotencyKey,omitempty"`

	Event string          `json:"event,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`

	Status int             `json:"status,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`

	Code    Code   `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
}
