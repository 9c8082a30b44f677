package main

import (
	"os"
	"path/filepath"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/servertest"
)

func TestAskAttachesFiles(t *testing.T) {
	t.Parallel()
	sh, _, _ := signedIn(t, servertest.WithModel(t, scripted.Echo))
	path := filepath.Join(t.TempDir(), "menu, new.txt")
	if err := os.WriteFile(path, []byte("caf\xe9 au lait"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantIn(t, sh.ok("ask", "--file", path, "What is it?"), "café au lait", "[attachment menu, new.txt]", "What is it?")
}
