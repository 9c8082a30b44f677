package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnotherSourceIsRefused(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, sourceName), []byte(`{"type": "Topology"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := generate(folder, filepath.Join(folder, "land.js")); err == nil || !strings.Contains(err.Error(), "not the pinned") {
		t.Errorf("got %v, want a refusal of the digest", err)
	}
}

func TestTheBasemapComesFromThePinnedSource(t *testing.T) {
	t.Parallel()
	if written, err := os.ReadFile("../../../../../views/static/widgets/land.js"); err != nil || !strings.Contains(string(written), sourceSHA256) {
		t.Errorf("run make basemap (%v)", err)
	}
}
