package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/auth"
	"clark/db"
	"clark/server/feature/connector/internal/store"
	"clark/server/wire"
)

const (
	maxListed      = 500
	maxListedBytes = 4 << 20
	maxOn          = 100
	maxOnBytes     = 160 << 10
	// refreshTime ends a person's request before a proxy would.
	refreshTime = 50 * time.Second
)

var errLongList = fmt.Errorf("its list is over the limit of %d tools or %d MiB", maxListed, maxListedBytes>>20)

// Set is a connector that has tools which are on.
type Set struct {
	Connector string
	Tools     []string // By the second part of their names.
}

// Sets lists a person's sets, with one query.
func Sets(ctx context.Context, q db.Querier) ([]Set, error) {
	rows, err := store.New(q).Sets(ctx)
	return db.Map(rows, func(row store.SetsRow) Set {
		return Set{row.Name, db.Map(row.Tools, func(name string) string { return strings.TrimPrefix(name, row.Name+separator) })}
	}), err
}

// Describe returns what a model is told of a connector's tools that are on.
func Describe(ctx context.Context, q db.Querier, connector string) ([]wire.ToolDescription, error) {
	rows, err := store.New(q).ToolsThatAreOn(ctx, connector)
	return db.Map(rows, func(row store.ToolsThatAreOnRow) wire.ToolDescription { return decode(row.Definition).told(row.Name) }), err
}

// Choose turns on exactly the tools whose definitions have these digests.
func (s *Service) Choose(ctx context.Context, caller auth.Caller, in wire.ChooseTools) (wire.Connector, error) {
	digests := slices.Compact(slices.Sorted(slices.Values(in.Body.Digests)))
	err := s.change(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) error {
		if _, err := q.Connector(ctx, in.ConnectorID); err != nil {
			return db.OrNotFound(err, "connector")
		}
		rows, err := q.Tools(ctx, in.ConnectorID)
		if err != nil {
			return err
		}
		chosen := slices.DeleteFunc(rows, func(row store.ConnectorTool) bool { return !slices.Contains(digests, row.Digest) })
		if len(chosen) < len(digests) {
			return wire.Conflict(wire.CodeToolChanged, "a tool has changed since it was shown, so nothing was saved: load the list again")
		}
		if err := checkChoice(db.Map(chosen, toolOf)); err != nil {
			return err
		}
		return q.ChooseTools(ctx, store.ChooseToolsParams{ConnectorID: in.ConnectorID, Digests: digests})
	})
	if err != nil {
		return wire.Connector{}, err
	}
	return s.get(ctx, caller.UserID, in.ConnectorID)
}

func checkChoice(tools []wire.ConnectorTool) error {
	size := 0
	for _, tool := range tools {
		if size += len(tool.Description) + len(tool.Schema); tool.Unusable != "" {
			return wire.Invalid("%s cannot be turned on: %s", tool.Name, tool.Unusable)
		}
	}
	if len(tools) > maxOn || size > maxOnBytes {
		return wire.Conflict(wire.CodeLimitReached, "a connector has at most %d tools on, described in %d KiB; these are %d, in %d KiB",
			maxOn, maxOnBytes>>10, len(tools), size>>10)
	}
	return nil
}

// Refresh asks a connector for its tools again, in a new session.
func (s *Service) Refresh(ctx context.Context, caller auth.Caller, in wire.ConnectorRef) (wire.Connector, error) {
	row, err := s.find(ctx, caller.UserID, in.ConnectorID)
	if err != nil {
		return wire.Connector{}, err
	}
	return s.refresh(ctx, row)
}

// refresh returns a connector after a look at its server, whose failure is part of the reply.
func (s *Service) refresh(ctx context.Context, row store.Connector) (wire.Connector, error) {
	s.sessions.drop(row.ConnectorID)
	work, cancel := within(ctx, min(timeoutOf(row), refreshTime))
	defer cancel()
	session, _, err := s.reach(work, row)
	if err == nil {
		session.release()
	} else if wire.CodeOf(err) != wire.CodeConnectorFailed {
		return wire.Connector{}, err
	}
	return s.get(ctx, row.UserID, row.ConnectorID)
}

// reach returns a session that has just listed its tools, which are now the stored ones.
// The caller releases it. Whatever is the server's fault is CodeConnectorFailed.
func (s *Service) reach(ctx context.Context, row store.Connector) (*session, []listed, error) {
	for {
		session, fresh, err := s.session(ctx, row)
		if err != nil {
			return nil, nil, err
		}
		var tools []listed
		err = session.do(ctx, func(ctx context.Context, peer *mcp.ClientSession) (err error) {
			tools, err = listTools(ctx, peer, row.Name)
			return err
		})
		if err == nil {
			if err = s.store(ctx, row, tools); err == nil {
				return session, tools, nil
			}
			session.release()
			return nil, nil, err
		}
		if abandoned(ctx) {
			session.release()
			return nil, nil, ctx.Err()
		}
		session.end(err)
		session.release()
		// An old session may have been forgotten, or its program ended. Listing is safe to repeat.
		if fresh || ctx.Err() != nil {
			return nil, nil, s.fail(ctx, row, session, err)
		}
	}
}

func listTools(ctx context.Context, peer *mcp.ClientSession, connector string) (tools []listed, _ error) {
	if offers := peer.InitializeResult().Capabilities; offers == nil || offers.Tools == nil {
		return nil, errors.New("it offers no tools")
	}
	size, count, cursor := 0, 0, ""
	for range maxListed { // Pages, which may be empty.
		page, err := peer.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, tool := range page.Tools {
			next, err := listedOf(connector, tool)
			if err != nil {
				return nil, err
			}
			if count, size = count+1, size+len(next.encoded); count > maxListed || size > maxListedBytes {
				return nil, errLongList
			}
			if !slices.ContainsFunc(tools, func(earlier listed) bool { return earlier.name == next.name }) {
				tools = append(tools, next)
			}
		}
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
	return nil, errLongList
}

// store replaces a connector's definitions, and tells the person of those that are new to them.
func (s *Service) store(ctx context.Context, row store.Connector, tools []listed) error {
	ctx = context.WithoutCancel(ctx) // The server's time limit is not the database's.
	return s.change(ctx, row.UserID, func(tx *db.Tx, q *store.Queries) error {
		current, err := q.NoteListed(ctx, store.NoteListedParams{ConnectorID: row.ConnectorID, Revision: row.Revision})
		if err != nil || current == 0 {
			return cmp.Or(err, error(wire.Conflict(wire.CodeConnectorFailed, "the connector %s was changed or removed meanwhile", row.Name)))
		}
		known, err := q.Digests(ctx, row.ConnectorID)
		if err != nil {
			return err
		}
		var unaccepted []string
		for _, tool := range tools {
			i := slices.IndexFunc(known, func(old store.DigestsRow) bool { return old.Name == tool.name })
			if i >= 0 && known[i].Digest == tool.digest {
				continue
			}
			if i < 0 || known[i].AcceptedDigest != tool.digest {
				unaccepted = append(unaccepted, strings.TrimPrefix(tool.name, row.Name+separator))
			}
			if err := q.PutTool(ctx, store.PutToolParams{ConnectorID: row.ConnectorID, Name: tool.name, Definition: tool.encoded, Digest: tool.digest}); err != nil {
				return err
			}
		}
		err = q.KeepTools(ctx, store.KeepToolsParams{ConnectorID: row.ConnectorID, Names: db.Map(tools, func(tool listed) string { return tool.name })})
		// The first list is the answer to the person's own request.
		if err != nil || len(unaccepted) == 0 || row.ListedAt == nil {
			return err
		}
		return s.config.Notices.Post(ctx, tx, wire.Notice{
			Subject: wire.NoticeConnectorChanged, SourceKind: "system", Category: "update", Severity: "warning",
			Title: row.Name + ": " + strings.Join(unaccepted, ", "),
			Body:  "These tools are new or have changed. They are off until you accept them in Settings, under Extensions.",
		})
	})
}
