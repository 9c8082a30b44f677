package servertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

const peerTimeout = 3 * time.Minute

// PeerCommand runs a script of .tools/peers, there, under the Node that is pinned there.
func PeerCommand(t testing.TB, script string, args ...string) *exec.Cmd {
	t.Helper()
	_, thisFile, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(thisFile), "..", "..", ".tools", "peers")
	node := filepath.Join(dir, "node_modules", ".bin", "node")
	if _, err := os.Stat(node); err != nil {
		t.Fatalf("run make peers first: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), peerTimeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, node, append([]string{script}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + t.TempDir(), "NO_COLOR=1", "REDOCLY_TELEMETRY=off", "REDOCLY_SUPPRESS_UPDATE_NOTICE=true"}
	return cmd
}
