package connector

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"clark/db"
	"clark/server/feature/connector/internal/store"
	"clark/server/platform/egress"
	"clark/server/wire"
)

const maxFaultLength = 2000

type slowError struct{ limit time.Duration }

func (e slowError) Error() string {
	return fmt.Sprintf("it did not answer within its limit of %.0f s", e.limit.Seconds())
}

func timeoutOf(row store.Connector) time.Duration {
	return time.Duration(row.TimeoutSeconds) * time.Second
}

// within gives a server a time limit.
func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, slowError{limit})
}

// abandoned reports that whoever asked has stopped waiting, which is no fault of the server's.
func abandoned(ctx context.Context) bool {
	_, slow := errors.AsType[slowError](context.Cause(ctx))
	return ctx.Err() != nil && !slow
}

// causeOf words a failure without the addresses that names have inside the network.
func causeOf(err error) string {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Message
	}
	// The SDK passes some errors on as text alone.
	if strings.Contains(err.Error(), egress.ErrNotAllowed.Error()) {
		return egress.ErrNotAllowed.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "the name " + lookup.Name + " was not found"
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return "it could not be reached: " + failure.Err.Error()
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err.Error()
	}
	return err.Error()
}

// causeAt is causeOf without the connector's path, in which some servers put a key.
func causeAt(row store.Connector, err error) string {
	return strings.ReplaceAll(causeOf(err), row.Origin+row.Path, row.Origin)
}

// masked returns what a server said, without any secret of the person's.
func (s *Service) masked(ctx context.Context, row store.Connector, session *session, text string) (string, error) {
	return s.config.Workspace.Mask(ctx, row.UserID, session.link.hide(text))
}

// fail records why a connector cannot be used, and returns that as CodeConnectorFailed.
func (s *Service) fail(ctx context.Context, row store.Connector, session *session, cause error) error {
	ctx = context.WithoutCancel(ctx)
	unauthorized, refused := errors.AsType[unauthorizedError](cause)
	if refused && row.Header == "" {
		if err := s.askForSignIn(ctx, row, unauthorized.scope); err != nil {
			return err
		}
		return failed(row, "it needs a sign-in, which the person can give in Settings, under Extensions")
	}
	text := causeAt(row, cause)
	if refused {
		text = "it refused the stored key"
	}
	if more := session.link.explain(ctx); more != "" {
		text += ".\n" + more
	}
	text, err := s.masked(ctx, row, session, text)
	if err != nil {
		return err
	}
	text = wire.Cut(text, maxFaultLength)
	if err := s.queries(row.UserID).NoteFault(ctx, store.NoteFaultParams{ConnectorID: row.ConnectorID, Revision: row.Revision, Fault: text}); err != nil {
		return err
	}
	return failed(row, text)
}

func failed(row store.Connector, cause string) error {
	return wire.Refuse(http.StatusConflict, wire.CodeConnectorFailed, "the connector %s failed: %s", row.Name, cause)
}

// askForSignIn tells the person once, unless they are only now adding the connector.
func (s *Service) askForSignIn(ctx context.Context, row store.Connector, scope string) error {
	return s.change(ctx, row.UserID, func(tx *db.Tx, q *store.Queries) error {
		news, err := q.NoteNeedsSignIn(ctx, store.NoteNeedsSignInParams{ConnectorID: row.ConnectorID, Revision: row.Revision, WantedScope: wire.Cut(scope, maxFaultLength)})
		if err != nil || news == 0 || row.ListedAt == nil {
			return err
		}
		return s.config.Notices.Post(ctx, tx, wire.Notice{
			Subject: wire.NoticeConnectorSignIn, SourceKind: "system", Category: "alert", Severity: "warning",
			Title: row.Name, Body: "This connector needs you to sign in again, in Settings, under Extensions.",
		})
	})
}
