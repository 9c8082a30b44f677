package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"time"

	"clark/auth"
	"clark/server/platform/bus"
	"clark/server/wire"
)

// What follows is for the surfaces that speak another protocol over HTTP.

// AnyOrigin lets pages of every origin call a handler, which must therefore never read a
// cookie. Browsers send none to it either, since it does not allow credentials.
func AnyOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Access-Control-Allow-Origin", "*")
		if r.Method != http.MethodOptions {
			header.Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		header.Set("Access-Control-Allow-Headers", "Authorization, *") // The star alone leaves that one out.
		header.Set("Access-Control-Max-Age", "7200")
		w.WriteHeader(http.StatusNoContent)
	})
}

// Address is where a request came from.
func Address(r *http.Request) netip.Addr {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	return remote.Addr().Unmap()
}

// Throttle counts a request against its network's limit of that name, and refuses one too many.
func (a *API) Throttle(r *http.Request, name string, limit bus.Limit) error {
	return a.count(r.Context(), auth.Caller{Address: Address(r)}, throttle{name, limit})
}

// ReadBody reads a whole body, of at most limit bytes.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64, within time.Duration) ([]byte, error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(within)) // Not every writer has deadlines.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		size := fmt.Sprintf("%d KiB", limit>>10)
		if limit >= 1<<20 {
			size = fmt.Sprintf("%d MiB", limit>>20)
		}
		return nil, wire.Refuse(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, "the body is over the limit of %s", size)
	}
	if err != nil {
		return nil, wire.Refuse(http.StatusRequestTimeout, wire.CodeTimeout, "the request's body did not arrive within %v", within)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, nil
}
