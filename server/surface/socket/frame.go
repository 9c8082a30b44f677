package socket

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"clark/server/client"
	"clark/server/wire"
)

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}

// parseFrame returns a faulty frame's id too, if it has a usable one.
func parseFrame(data []byte) (frame wire.Frame, err error) {
	if !utf8.Valid(data) {
		return frame, errors.New("a frame must be UTF-8 text")
	}
	err = json.Unmarshal(data, &frame)
	if len(frame.ID) > 0 && !strings.ContainsAny(string(frame.ID[:1]), `"-0123456789`) {
		frame.ID = nil
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return frame, fmt.Errorf("%s has the wrong type", wire.Cut(mistyped.Field, 50))
	}
	if err != nil || frame.Type == "" {
		return frame, errors.New("a frame must be a JSON object with a type")
	}
	return frame, nil
}

func requestOf(frame wire.Frame) (client.Request, error) {
	request := client.Request{Method: strings.ToUpper(frame.Method), Path: frame.Path}
	_, malformed := url.ParseRequestURI(frame.Path)
	switch {
	case frame.ID == nil:
		return request, errors.New("a request needs an id, a string or a number")
	case !slices.Contains(methods, request.Method):
		return request, fmt.Errorf("method must be one of %s", strings.Join(methods, ", "))
	case !strings.HasPrefix(frame.Path, "/") || malformed != nil:
		return request, errors.New("path must be a URL path that starts with /")
	case strings.ContainsAny(frame.Path, "?#"):
		return request, errors.New("path must hold no query: send that as the object query")
	}
	query := url.Values{}
	for name, raw := range frame.Query {
		switch raw[0] {
		case 'n':
		case '{', '[':
			return request, errors.New("the values of query must be strings, numbers or booleans")
		case '"':
			var text string
			_ = json.Unmarshal(raw, &text) // It was read as part of the frame.
			query.Set(name, text)
		default:
			query.Set(name, string(raw))
		}
	}
	if len(query) > 0 {
		request.Path += "?" + query.Encode()
	}
	if string(frame.Body) != "null" {
		request.Body = frame.Body
	}
	if frame.IdempotencyKey != "" {
		request.Header = http.Header{"Idempotency-Key": {frame.IdempotencyKey}}
	}
	return request, nil
}
