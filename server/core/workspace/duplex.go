package workspace

import (
	"context"
	"net"
	"strings"

	"clark/server/runner"
)

// StartDuplex is Start for a program that is spoken to. It lasts until the connection
// to its standard input and output is closed.
func (s *Service) StartDuplex(ctx context.Context, userID, runnerID string, command runner.Command, secrets []string) (net.Conn, error) {
	client, err := s.prepare(ctx, userID, runnerID, &command, StartOptions{Secrets: secrets})
	if err != nil {
		return nil, err
	}
	return client.StartDuplex(ctx, command)
}

// KillPrefixed ends the person's commands on one runner whose ids start with prefix,
// whichever node started them. A runner that is away has lost their connections, which ends them too.
func (s *Service) KillPrefixed(ctx context.Context, userID, runnerID, prefix string) {
	ctx, cancel := context.WithTimeout(ctx, killTime)
	defer cancel()
	client := s.client(userID, runnerID)
	processes, _ := client.Processes(ctx)
	for _, process := range processes {
		if process.Exit == nil && strings.HasPrefix(process.ID, prefix) {
			_ = client.Kill(ctx, process.ID)
		}
	}
}

// LocateOn is Locate on one runner, where a relative path starts from the first root.
func (s *Service) LocateOn(ctx context.Context, userID, runnerID, path string) (Place, error) {
	return s.locate(ctx, userID, runnerID, path)
}
