package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"clark/server/feature/backup"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// restore reads a backup into the folder workspaces of dir.
func restore(t *testing.T, archived []byte, dir string) (backup.Summary, error) {
	t.Helper()
	archive, err := backup.OpenArchive(bytes.NewReader(archived))
	if err != nil {
		return backup.Summary{}, err
	}
	return archive.Restore(t.Context(), nil, filepath.Join(dir, "workspaces"), -1)
}

func save(t *testing.T, dir string) ([]byte, backup.Summary) {
	t.Helper()
	var archived bytes.Buffer
	saved, err := backup.Save(t.Context(), &archived, backup.Manifest{}, nil, filepath.Join(dir, "workspaces"))
	if err != nil {
		t.Fatal(err)
	}
	return archived.Bytes(), saved
}

func wantRefused(t *testing.T, archived []byte, naming string) {
	t.Helper()
	dir := t.TempDir()
	_, err := restore(t, archived, dir)
	if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), naming) || len(left) > 0 {
		t.Errorf("got %v, and %v left; want a refusal that names %q", err, left, naming)
	}
}

func TestWorkspacesComeBackAsTheyWere(t *testing.T) {
	t.Parallel()
	from, to := t.TempDir(), t.TempDir()
	sh(t, from, `echo private > outside; mkdir -p workspaces/one/closed/empty workspaces/two; cd workspaces/one
		echo run > script; chmod 750 script; ln script closed/twin; chmod 555 closed; : > "$(printf 'odd \377\nname')"
		ln -s ../../outside out; ln -s ../.. up; ln -s nowhere dangling; truncate -s 3M holes; echo end >> holes; echo long > `+strings.Repeat("n", 255)+`
		mkfifo pipe; truncate -s 5G ../two/hollow`)
	archived, saved := save(t, from)
	if saved.Workspaces != 2 || saved.Skipped != 1 || !strings.Contains(saved.Faults[0], "hollow") {
		t.Errorf("saved %+v", saved)
	}
	if done, err := restore(t, archived, to); err != nil || done.Files != saved.Files {
		t.Fatalf("restored %+v: %v", done, err)
	}
	const describe = `cd workspaces; find one ! -type p -printf '%p %y %m %n %l\n' | sort; cksum one/holes one/script; chmod u+w one/closed`
	if before, after := sh(t, from, describe), sh(t, to, describe); before != after {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestADamagedBackupLeavesNothing(t *testing.T) {
	t.Parallel()
	from := t.TempDir()
	sh(t, from, "mkdir -p workspaces/one; head -c 100000 /dev/urandom > workspaces/one/file")
	archived, _ := save(t, from)
	for _, at := range []int{0, 20, len(archived) / 2, len(archived) - 30, len(archived) - 1} {
		wantRefused(t, archived[:at], "damaged")
		altered := slices.Clone(archived)
		altered[at] ^= 0xff
		wantRefused(t, altered, "damaged")
	}
}

func TestABackupCannotWriteOutsideItsWorkspaces(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	file := func(name string) tar.Header { return tar.Header{Name: name, Typeflag: tar.TypeReg} }
	link := func(kind byte, target string) tar.Header {
		return tar.Header{Name: "workspaces/one/link", Typeflag: kind, Linkname: target}
	}
	for _, entries := range [][]tar.Header{
		{file("../escaped")},
		{file(outside + "/escaped")},
		{file("workspaces/one/../../escaped")},
		{file("workspaces/loose")},
		{{Name: "workspaces/..", Typeflag: tar.TypeDir}},
		{link(tar.TypeSymlink, outside), file("workspaces/one/link/escaped")},
		{link(tar.TypeSymlink, outside+"/escaped"), file("workspaces/one/link")},
		{link(tar.TypeLink, "workspaces/two/file")},
		{link(tar.TypeLink, "workspaces/one/../two/file")},
		{{Name: "workspaces/one/device", Typeflag: tar.TypeChar}},
	} {
		const manifest = `{"format": 1}`
		var archived bytes.Buffer
		compressed := gzip.NewWriter(&archived)
		archive := tar.NewWriter(compressed)
		err := archive.WriteHeader(&tar.Header{Name: "clark-backup.json", Size: int64(len(manifest))})
		_, _ = archive.Write([]byte(manifest)) // The next header fails if this did.
		before := []tar.Header{
			{Name: "workspaces/two", Typeflag: tar.TypeDir, Mode: 0o700}, file("workspaces/two/file"), {Name: "workspaces/one", Typeflag: tar.TypeDir, Mode: 0o700},
		}
		for _, header := range slices.Concat(before, entries, []tar.Header{file("end")}) {
			err = errors.Join(err, archive.WriteHeader(&header))
		}
		if err := errors.Join(err, archive.Close(), compressed.Close()); err != nil {
			t.Fatal(err)
		}
		wantRefused(t, archived.Bytes(), entries[len(entries)-1].Name)
	}
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("it wrote %v", left)
	}
}
