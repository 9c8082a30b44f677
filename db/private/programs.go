package private

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const oldestMajor = 15

// installPatterns are where packages put the programs when they are not on PATH.
var installPatterns = []string{
	"/usr/lib/postgresql/*/bin/postgres",
	"/usr/pgsql-*/bin/postgres",
	"/usr/libexec/postgresql*/postgres",
	"/opt/homebrew/opt/postgresql*/bin/postgres",
	"/usr/local/opt/postgresql*/bin/postgres",
	"/Applications/Postgres.app/Contents/Versions/*/bin/postgres",
}

var downloads = map[string]embedded.PostgresVersion{
	"": embedded.V18, "18": embedded.V18, "17": embedded.V17, "16": embedded.V16, "15": embedded.V15,
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findPrograms returns the directory of postgres and initdb: installed ones if
// they fit, else a download. An existing cluster needs the major that made it.
func findPrograms(ctx context.Context, major string, progress io.Writer) (string, error) {
	if dir, ok := installed(ctx, major); ok {
		return dir, nil
	}
	version, ok := downloads[major]
	if !ok {
		return "", fmt.Errorf("the data directory was made by Postgres %s, which is not installed: install it", major)
	}
	provider := embedded.DownloadProvider{Offline: true}
	if os.Geteuid() == 0 {
		provider.CacheDir = "/var/cache/clark" // Root's own cache is closed to the account that runs Postgres.
	}
	request := embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH}
	installation, err := provider.Acquire(ctx, request)
	if err != nil {
		if progress != nil {
			fmt.Fprintf(progress, "Postgres is not installed. Downloading Postgres %s...\n", version)
		}
		provider.Offline = false
		if installation, err = provider.Acquire(ctx, request); err != nil {
			return "", fmt.Errorf("download Postgres: %w\nInstall Postgres %d or newer, or set CLARK_DATABASE_URL", err, oldestMajor)
		}
	}
	return filepath.Join(installation.Dir, "bin"), installation.Release()
}

func installed(ctx context.Context, major string) (string, bool) {
	var candidates []string
	if path, err := exec.LookPath("postgres"); err == nil {
		candidates = append(candidates, path)
	}
	for _, pattern := range installPatterns {
		paths, _ := filepath.Glob(pattern)
		slices.Reverse(paths)
		candidates = append(candidates, paths...)
	}
	for _, candidate := range candidates {
		path, err := filepath.EvalSymlinks(candidate)
		if err != nil {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), "initdb")); err != nil {
			continue
		}
		out, _ := exec.CommandContext(ctx, path, "--version").Output()
		match := versionPattern.FindStringSubmatch(string(out))
		if match == nil {
			continue
		}
		if found, _ := strconv.Atoi(match[1]); match[1] == major || major == "" && found >= oldestMajor {
			return filepath.Dir(path), true
		}
	}
	return "", false
}
