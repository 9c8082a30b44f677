package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// What a running sandbox sees and may use is tested through the runner.

func TestStartUpReportsAFailureWithItsFix(t *testing.T) {
	programs, err := os.MkdirTemp("/var/tmp", "bwrap") //nolint:usetesting // Root mounts the workspace over /tmp before it starts bubblewrap.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(programs)
	if err := os.Chmod(programs, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", programs)
	for complaint, fix := range map[string]string{
		"bwrap: Unknown option --disable-userns":          "bubblewrap 0.8 or later",
		"bwrap: No permissions to create a new namespace": "allow unprivileged user namespaces",
	} {
		script := "#!/bin/sh\necho '" + complaint + "' >&2\nexit 1\n"
		if err := os.WriteFile(filepath.Join(programs, "bwrap"), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		host, err := New(t.Context(), Config{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(host.Unavailable, complaint) || !strings.Contains(host.Unavailable, fix) {
			t.Errorf("got %q, want %q and %q", host.Unavailable, complaint, fix)
		}
	}
}

func TestCapsThatProcDoesNotShowAreNamedWithTheirFixes(t *testing.T) {
	t.Parallel()
	proc, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer proc.Close()
	warnings := unenforced(proc)
	for limit, fix := range map[string]string{"memory": "5.14", "processor time": "hidepid", "full workspace": "CONFIG_TASK_IO_ACCOUNTING"} {
		if !slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, limit) && strings.Contains(w, fix) }) {
			t.Errorf("no warning names %s and %s: %q", limit, fix, warnings)
		}
	}
}
