// Package connector makes Clark a client of MCP servers: remote ones through egress, and
// stdio ones on a runner.
//
// Nothing that a server says grants anything. Its tools' definitions are stored under a
// digest, and a model is told only of those that the person accepted, so a turn starts
// without dialling. Each call passes the gate with that digest, and is sent only after
// the server has listed the same definition again.
package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"clark/auth"
	"clark/db"
	"clark/server/core/gate"
	"clark/server/core/notice"
	"clark/server/core/workspace"
	"clark/server/feature/connector/internal/store"
	"clark/server/platform/egress"
	"clark/server/platform/vault"
	"clark/server/wire"
)

const (
	maxConnectors  = 20
	defaultTimeout = 120 // Seconds.
	idleTime       = 5 * time.Minute

	authorization = "Authorization"
)

var (
	validName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	// reservedHeader matches the headers that HTTP and MCP set themselves.
	reservedHeader = regexp.MustCompile(`(?i)^(Accept(-.*)?|Connection|Content-.*|Host|Keep-Alive|Last-Event-Id|Mcp-.*|Proxy-.*|TE|Trailer|Transfer-Encoding|Upgrade)$`)
)

// Config is what a Service stands on.
type Config struct {
	DB        *db.DB
	Vault     *vault.Vault
	Guard     egress.Guard
	Gate      *gate.Gate
	Notices   *notice.Service
	Workspace *workspace.Service
	Origin    string // The server's public address.
	Version   string
}

// Service keeps people's connectors, and this node's sessions with them.
type Service struct {
	config   Config
	sessions *sessions
	// One client for each kind of request, since they differ in their bounds.
	requests, streams, oauth *http.Client
}

// New returns a service with no session open.
func New(config Config) *Service {
	return &Service{
		config: config, sessions: newSessions(idleTime),
		requests: config.Guard.Client(requestBounds), streams: config.Guard.Client(streamBounds), oauth: config.Guard.Client(oauthBounds),
	}
}

// Close ends this node's sessions, and waits for that.
func (s *Service) Close() { s.sessions.close() }

func (s *Service) queries(userID string) *store.Queries { return store.New(s.config.DB.As(userID)) }

func (s *Service) change(ctx context.Context, userID string, fn func(*db.Tx, *store.Queries) error) error {
	return s.config.DB.LockedTx(ctx, userID, "connectors", func(tx *db.Tx) error { return fn(tx, store.New(tx)) })
}

func (s *Service) find(ctx context.Context, userID, connectorID string) (store.Connector, error) {
	row, err := s.queries(userID).Connector(ctx, connectorID)
	return row, db.OrNotFound(err, "connector")
}

// List returns the caller's connectors with their tools. It dials none.
func (s *Service) List(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Connectors, error) {
	rows, err := s.queries(caller.UserID).Connectors(ctx)
	all := make([]wire.Connector, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		all[i], err = s.show(ctx, rows[i])
	}
	return wire.Connectors{Connectors: all}, err
}

func (s *Service) get(ctx context.Context, userID, connectorID string) (wire.Connector, error) {
	row, err := s.find(ctx, userID, connectorID)
	if err != nil {
		return wire.Connector{}, err
	}
	return s.show(ctx, row)
}

func (s *Service) show(ctx context.Context, row store.Connector) (wire.Connector, error) {
	tools, err := s.queries(row.UserID).Tools(ctx, row.ConnectorID)
	return wire.Connector{
		ConnectorID: row.ConnectorID, Name: row.Name,
		URL: row.Origin + row.Path, Header: row.Header, SignedIn: row.SealedGrant != nil, NeedsSignIn: row.NeedsSignIn,
		RunnerID: row.RunnerID, Command: row.Command, Directory: row.Directory, Secrets: row.Secrets,
		TrustHints: row.TrustHints, TimeoutSeconds: int(row.TimeoutSeconds), Fault: row.Fault, ListedAt: row.ListedAt, CreatedAt: row.CreatedAt,
		Tools: db.Map(tools, toolOf),
	}, err
}

// Add stores a connector and asks it for its tools, which are all off. One that does
// not answer is stored too, with its fault.
func (s *Service) Add(ctx context.Context, caller auth.Caller, in wire.AddConnector) (_ wire.Connector, err error) {
	form := in.Body
	row := store.Connector{
		UserID: caller.UserID, ConnectorID: db.NewID("conn"), Secrets: []string{},
		Name: strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(form.Name, "_", " ")), "-")),
	}
	form.URL, form.Command = strings.TrimSpace(form.URL), strings.TrimSpace(form.Command)
	switch {
	case !validName.MatchString(row.Name):
		err = wire.Invalid("a connector's name starts with a letter, and has only the letters a to z, digits and single hyphens")
	case (form.URL == "") == (form.Command == ""):
		err = wire.Invalid("a connector has either a url or a command")
	case form.URL != "":
		err = s.placeRemote(ctx, &row, form)
	default:
		err = s.placeOnRunner(ctx, &row, form)
	}
	if err != nil {
		return wire.Connector{}, err
	}
	err = s.change(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) error {
		switch others, err := q.Connectors(ctx); {
		case err != nil:
			return err
		case slices.ContainsFunc(others, func(other store.Connector) bool { return other.Name == row.Name }):
			return wire.Conflict(wire.CodeConnectorExists, "there is a connector named %s already", row.Name)
		case len(others) >= maxConnectors:
			return wire.Conflict(wire.CodeLimitReached, "an account holds at most %d connectors: remove one first", maxConnectors)
		}
		row, err = q.Insert(ctx, store.InsertParams{
			ConnectorID: row.ConnectorID, Name: row.Name, Origin: row.Origin, Path: row.Path, Header: row.Header, SealedAccess: row.SealedAccess,
			RunnerID: row.RunnerID, Command: row.Command, Directory: row.Directory, Secrets: row.Secrets,
			TimeoutSeconds: int32(cmp.Or(form.TimeoutSeconds, defaultTimeout)),
		})
		return err
	})
	if err != nil {
		return wire.Connector{}, err
	}
	return s.refresh(ctx, row)
}

func (s *Service) placeRemote(ctx context.Context, row *store.Connector, form wire.ConnectorForm) (err error) {
	if form.RunnerID != "" || form.Directory != "" || len(form.Secrets) > 0 {
		return wire.Invalid("runnerId, directory and secrets go with a command, not with a url")
	}
	if row.Origin, err = egress.Origin(form.URL); err != nil {
		return wire.Invalid("the url is not usable: %v", err)
	}
	address, _ := url.Parse(form.URL) // Origin has read it.
	if s.config.Guard.CheckHost(ctx, address.Hostname()) != nil {
		return wire.Invalid("%s is a private address, which only the operator can allow. A server on your own machine can be added as a command", address.Hostname())
	}
	row.Path, address.Fragment = address.EscapedPath(), ""
	return s.setKey(row, address.String(), form.Header, form.Key)
}

func (s *Service) placeOnRunner(ctx context.Context, row *store.Connector, form wire.ConnectorForm) error {
	switch {
	case form.Key != "" || form.Header != "":
		return wire.Invalid("key and header go with a url; a command is given secrets")
	case strings.ContainsRune(form.Command, 0):
		return wire.Invalid("the command holds a NUL character")
	}
	place, err := s.config.Workspace.LocateOn(ctx, row.UserID, cmp.Or(form.RunnerID, wire.SandboxRunnerID), form.Directory)
	if err != nil {
		return err
	}
	row.RunnerID, row.Command, row.Directory = place.RunnerID, form.Command, place.Path
	row.Secrets = append(row.Secrets, slices.Compact(slices.Sorted(slices.Values(form.Secrets)))...)
	return s.config.Workspace.CheckSecrets(ctx, row.UserID, row.Secrets)
}

// access is the secret part of a remote connector's settings.
type access struct {
	URL   string `json:"url"`
	Value string `json:"value,omitempty"` // Of the connector's header.
}

func (s *Service) setKey(row *store.Connector, address, header, key string) error {
	header, key = http.CanonicalHeaderKey(cmp.Or(strings.TrimSpace(header), authorization)), strings.TrimSpace(key)
	switch {
	case !httpguts.ValidHeaderFieldName(header) || reservedHeader.MatchString(header):
		return wire.Invalid("%q cannot be the header for a key", header)
	case !httpguts.ValidHeaderFieldValue(key):
		return wire.Invalid("a key is one line, without control characters")
	case key == "":
		header = ""
	case header == authorization && !strings.Contains(key, " "):
		key = "Bearer " + key
	}
	row.Header, row.SealedAccess = header, s.seal(*row, sealedAccess, access{URL: address, Value: key})
	return nil
}

// Update changes how far a connector is trusted, its time or its key.
func (s *Service) Update(ctx context.Context, caller auth.Caller, in wire.UpdateConnector) (wire.Connector, error) {
	var row store.Connector
	change := in.Body
	err := s.change(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) (err error) {
		if row, err = q.Connector(ctx, in.ConnectorID); err != nil {
			return db.OrNotFound(err, "connector")
		}
		err = q.SetTerms(ctx, store.SetTermsParams{
			ConnectorID: row.ConnectorID, TrustHints: *cmp.Or(change.TrustHints, &row.TrustHints),
			TimeoutSeconds: int32(*cmp.Or(change.TimeoutSeconds, new(int(row.TimeoutSeconds)))),
		})
		if err != nil || change.Key == nil {
			return err
		}
		row, err = s.replaceAccess(ctx, q, row, cmp.Or(change.Header, row.Header), *change.Key, nil)
		return err
	})
	switch {
	case err != nil:
		return wire.Connector{}, err
	case change.Key != nil:
		return s.refresh(ctx, row)
	}
	return s.get(ctx, caller.UserID, in.ConnectorID)
}

// replaceAccess gives a remote connector a key, a sealed grant or neither, in place of what it had.
func (s *Service) replaceAccess(ctx context.Context, q *store.Queries, row store.Connector, header, key string, grant []byte) (store.Connector, error) {
	reach, err := s.accessOf(row)
	if err == nil {
		err = s.setKey(&row, reach.URL, header, key)
	}
	if err != nil {
		return row, err
	}
	row, err = q.SetAccess(ctx, store.SetAccessParams{ConnectorID: row.ConnectorID, Header: row.Header, SealedAccess: row.SealedAccess, SealedGrant: grant})
	return row, db.OrNotFound(err, "connector")
}

// Remove forgets a connector with its key and tools, and ends its programs.
func (s *Service) Remove(ctx context.Context, caller auth.Caller, in wire.ConnectorRef) (wire.Removed, error) {
	var row store.Connector
	err := s.change(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) (err error) {
		row, err = q.Delete(ctx, in.ConnectorID)
		return db.OrNotFound(err, "connector")
	})
	if err != nil {
		return wire.Removed{}, err
	}
	s.sessions.drop(row.ConnectorID)
	if ctx := context.WithoutCancel(ctx); row.Command != "" {
		s.config.Workspace.KillPrefixed(ctx, row.UserID, row.RunnerID, row.ConnectorID)
	} else {
		s.revoke(ctx, row)
	}
	return wire.Removed{Removed: true}, nil
}

// The columns that hold sealed values.
const (
	sealedAccess = "sealed_access"
	sealedGrant  = "sealed_grant"
	sealedSignIn = "sealed_sign_in"
)

func purpose(column, userID, connectorID, origin string) string {
	return strings.Join([]string{"connector", column, userID, connectorID, origin}, " ")
}

// Sealed lists the columns that hold this package's secrets.
func Sealed() []vault.Column {
	return db.Map([]string{sealedAccess, sealedGrant, sealedSignIn}, func(column string) vault.Column {
		return vault.Column{Table: "connectors", Name: column, Purpose: func(row map[string]string) string {
			return purpose(column, row["user_id"], row["connector_id"], row["origin"])
		}}
	})
}

func (s *Service) seal(row store.Connector, column string, value any) []byte {
	encoded, _ := json.Marshal(value) // The values are structs of text and times.
	return s.config.Vault.Seal(purpose(column, row.UserID, row.ConnectorID, row.Origin), string(encoded))
}

func unseal[Value any](s *Service, row store.Connector, column string, sealed []byte) (value Value, err error) {
	encoded, err := s.config.Vault.Open(purpose(column, row.UserID, row.ConnectorID, row.Origin), sealed)
	if err == nil {
		err = json.Unmarshal([]byte(encoded), &value)
	}
	if err != nil {
		return value, fmt.Errorf("open %s of %s: %w", column, row.ConnectorID, err)
	}
	return value, nil
}

func (s *Service) accessOf(row store.Connector) (access, error) {
	if row.Origin == "" {
		return access{}, wire.Invalid("only a connector with a url has a key or a sign-in; a command is given secrets")
	}
	return unseal[access](s, row, sealedAccess, row.SealedAccess)
}
