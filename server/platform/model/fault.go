package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"clark/server/platform/egress"
	"clark/server/wire"
)

// Providers share no error codes, so these faults are known by their wording.
var (
	noCredit = regexp.MustCompile(`(?i)insufficient[_ ](quota|balance|credits)|credit balance is too low|billing_(error|hard_limit|not_active)|` +
		`reached your specified .*usage limits|spend(ing)?[_ ](cap|limit)|"quotaId": ?"[^"]*PerDay|limit: 0\b`)
	badKey  = regexp.MustCompile(`(?i)API_KEY_INVALID|API key (not valid|expired)|(incorrect|invalid)[_ ]api[_ ]key`)
	tooLong = regexp.MustCompile(`(?i)context[_ ](length|window|size|limit)|(prompt|input) is too long|maximum (prompt|model) length|` +
		`input token count.*exceeds|too many input tokens|request too large for|reduce the length`)
	noTools = regexp.MustCompile(`(?i)(not|n't) support (tool|function)|support tool use|--enable-auto-tool-choice|--tool-call-parser|--jinja|` +
		`(tools?|tool use|(tool|function)[ _]call(s|ing))\W* (is|are) not (supported|enabled)|unsupported param(eter)?: '?tools`)
	noModel = regexp.MustCompile(`(?i)model_not_found|model not (found|exist)|not a valid model|(invalid|unknown) model`)
)

// statusOfType stands in for the status of an error that arrives inside a stream.
var statusOfType = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"request_too_large":     http.StatusRequestEntityTooLarge,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
}

// ErrEndedEarly is the failure of a stream that stops before the provider says that it has finished.
var ErrEndedEarly = &Error{Fault: wire.FaultUnreachable, Message: "The reply ended before it was complete."}

// Reported classifies an error that a provider sent inside a successful response.
func Reported(body []byte) *Error {
	status := int(gjson.GetBytes(body, "error.code").Int())
	if status < http.StatusBadRequest || status > 599 {
		status = cmp.Or(statusOfType[field(body, "error.code")], statusOfType[field(body, "error.type")], http.StatusInternalServerError)
	}
	return refused(status, nil, body)
}

// Rejects reports whether err is a provider's rejection in words that match.
func Rejects(err error, words *regexp.Regexp) bool {
	fault, ok := errors.AsType[*Error](err)
	return ok && fault.Fault == wire.FaultRejected && words.MatchString(fault.Message)
}

// Declined is the failure of a reply that the provider's safety checks stopped.
func Declined(reason string) *Error {
	return &Error{Fault: wire.FaultRejected, Message: fmt.Sprintf("Its safety checks stopped the reply (%s).", reason)}
}

func refused(status int, header http.Header, body []byte) *Error {
	if first := gjson.GetBytes(body, "0"); first.IsObject() { // Google wraps some errors in a list.
		body = []byte(first.Raw)
	}
	return &Error{Fault: faultOf(status, body), Message: messageOf(status, body), RetryAfter: retryAfter(header, body)}
}

func faultOf(status int, body []byte) wire.ModelFault {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, noCredit.Match(body), badKey.Match(body):
		return wire.FaultKey
	case noTools.Match(body):
		return wire.FaultNoTools
	case status == http.StatusRequestEntityTooLarge, tooLong.Match(body):
		return wire.FaultTooLong
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, noModel.Match(body):
		return wire.FaultNoModel
	case status == http.StatusForbidden:
		return wire.FaultKey
	case status == http.StatusTooManyRequests:
		return wire.FaultRateLimited
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return wire.FaultOverloaded
	}
	return wire.FaultRejected
}

func messageOf(status int, body []byte) string {
	message := field(body, "error.message", "error", "message", "detail", "detail.0.msg")
	if text := strings.TrimSpace(string(body)); message == "" && !strings.HasPrefix(text, "<") {
		message = text
	}
	if upstream := field(body, "error.metadata.raw"); upstream != "" { // A router's own message says little.
		message += ": " + upstream
	}
	return strings.ToValidUTF8(cmp.Or(message, fmt.Sprintf("It answered with status %d.", status)), "\uFFFD")
}

// field returns the first string found at one of the paths.
func field(body []byte, paths ...string) string {
	for _, path := range paths {
		if text := gjson.GetBytes(body, path).Str; text != "" {
			return text
		}
	}
	return ""
}

func retryAfter(header http.Header, body []byte) time.Duration {
	seconds := func(n float64) time.Duration {
		return time.Duration(min(n, (24*time.Hour).Seconds()) * float64(time.Second))
	}
	if n, _ := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); n > 0 {
		return seconds(n / 1000)
	}
	if n, _ := strconv.ParseFloat(header.Get("Retry-After"), 64); n > 0 {
		return seconds(n)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	delay, _ := time.ParseDuration(field(body, "error.details.#.retryDelay|0"))
	return max(0, delay)
}

// Failure turns whatever ended a call into what Client promises: nil, ctx's error or an *Error.
func Failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if fault, ok := errors.AsType[*Error](err); ok {
		return fault
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The URL of the operator's model is not everyone's business.
	}
	switch {
	case errors.Is(err, egress.ErrNotAllowed):
		return &Error{Fault: wire.FaultNotAllowed}
	case errors.Is(err, egress.ErrRedirect):
		return &Error{Fault: wire.FaultNoModel, Message: "It redirected to another origin, or too often."}
	case errors.Is(err, egress.ErrTooLarge):
		return &Error{Fault: wire.FaultMalformed, Message: "It is too large."}
	case is[*json.SyntaxError](err), is[*json.UnmarshalTypeError](err):
		return &Error{Fault: wire.FaultMalformed, Message: err.Error()}
	}
	return &Error{Fault: wire.FaultUnreachable, Message: withoutAddress(err)}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
