package api

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"clark/auth"
	"clark/db"
	"clark/server/wire"
)

const maxFaultsNamed = 5

// Huma takes these two settings only as package variables.
func init() { //nolint:gochecknoinits // See above.
	huma.DefaultArrayNullable = false
	huma.NewError = inputError
}

// inputError words Huma's own refusals, which are all about a request's form. It
// never repeats a value, which may be a key.
func inputError(status int, message string, causes ...error) huma.StatusError {
	var faults []string
	for _, cause := range causes[:min(len(causes), maxFaultsNamed)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			faults = append(faults, detail.Location+": "+wire.Cut(detail.Message, 200))
		}
	}
	if len(faults) > 0 {
		message = strings.Join(faults, "; ")
	}
	switch status {
	case http.StatusRequestEntityTooLarge:
		return wire.Refuse(status, wire.CodeTooLarge, "%s", message)
	case http.StatusRequestTimeout:
		return wire.Refuse(status, wire.CodeTimeout, "the request's body did not arrive within %v", bodyTimeout)
	default:
		return wire.Invalid("%s", message)
	}
}

// Refusal returns what a caller is told of err. internal reports a fault of Clark's,
// whose details belong in the log.
func Refusal(ctx context.Context, err error) (refusal *wire.Error, internal bool) {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx) // Such as a revocation, or a suspension.
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal, false
	}
	switch {
	case errors.Is(err, auth.ErrRevoked):
		return wire.Refuse(http.StatusUnauthorized, wire.CodeUnauthenticated, "%v", auth.ErrRevoked), false
	case ctx.Err() != nil: // If anyone still listens, this node is stopping.
		return unavailable("this node is stopping; work that was accepted goes on"), false
	case db.Unavailable(err):
		return unavailable("the database is not reachable"), true
	default:
		return wire.Refuse(http.StatusInternalServerError, wire.CodeInternal, "something went wrong on the server"), true
	}
}

func unavailable(message string) *wire.Error {
	return wire.Refuse(http.StatusServiceUnavailable, wire.CodeUnavailable, "%s", message).After(time.Second)
}

func (a *API) refusal(ctx context.Context, operationID string, err error) *wire.Error {
	refusal, internal := Refusal(ctx, err)
	if internal {
		a.config.Log.ErrorContext(ctx, "an operation failed", "operation", operationID, "error", err)
	}
	return refusal
}

func headersOf(refusal *wire.Error) http.Header {
	header := http.Header{}
	if refusal.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(refusal.RetryAfter))
	}
	if refusal.Code == wire.CodeUnauthenticated {
		header.Set("WWW-Authenticate", "Bearer")
	}
	return header
}

// WriteError answers a request with a refusal. Headers that are already set stay.
func WriteError(w http.ResponseWriter, refusal *wire.Error) {
	headers := headersOf(refusal)
	maps.Copy(headers, w.Header())
	maps.Copy(w.Header(), headers)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(refusal) // The caller has gone.
}
