package runner_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"clark/server/runner"
	"clark/server/wire"
)

func TestPathsAreHeldToTheRoots(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		ctx, outside := t.Context(), t.TempDir()
		private := filepath.Join(outside, "private")
		check(t, os.WriteFile(private, []byte("private"), 0o644))
		r.sh("ln -s " + outside + " dir; ln -s " + private + " file; ln -s .. up; ln -s " + outside + "/new dangling; ln -s loop loop")

		for _, path := range []string{private, "..", "../usr_two/a", "a/../../b", r.root + "/../b", r.root + "x/b", "dir/private", "file", "up/b", "dangling"} {
			for _, err := range []error{
				errOf(r.Stat(ctx, path)), errOf(r.ReadFile(ctx, path)), errOf(r.ReadLines(ctx, path, 1, 1)), errOf(r.Download(ctx, path)),
				errOf(r.WriteFile(ctx, path, strings.NewReader("x"), runner.Anything)), errOf(r.List(ctx, path, runner.ListOptions{})),
				errOf(r.Search(ctx, runner.SearchOptions{Path: path, Pattern: "."})), r.Start(ctx, runner.Command{ID: "a", Line: "true", Dir: path}),
			} {
				refused(t, err, runner.CodeOutsideRoots)
			}
		}
		refused(t, errOf(r.ReadFile(ctx, "loop")), runner.CodeFileRefused)
		found, err := r.Search(ctx, runner.SearchOptions{Pattern: "private"})
		check(t, err)
		equal(t, len(found.Matches), 0)

		refused(t, r.Remove(ctx, "dir/private"), runner.CodeOutsideRoots)
		for _, path := range []string{"", ".", r.root, r.root + "/", "a/.."} {
			refused(t, r.Remove(ctx, path), runner.CodeFileRefused)
		}
		check(t, r.Remove(ctx, "dir"))
		refused(t, r.Remove(ctx, "dir"), wire.CodeNotFound)
		check(t, errOf(os.Stat(private)))
	})
}

func TestSymlinksWithinARootAreFollowed(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		r.sh(`mkdir -p real/deep; ln -s "$PWD/real/deep" link; ln -s real/file alias`)
		info, err := r.Stat(t.Context(), "link/../new/file")
		check(t, err)
		equal(t, info, runner.FileInfo{Path: r.root + "/real/new/file"})
		r.write("alias", "through")
		equal(t, r.sh("test -L alias && cat real/file"), "through")
	})
}

func TestRootMayBeNamedThroughASymlink(t *testing.T) {
	t.Parallel()
	alias := filepath.Join(t.TempDir(), "alias")
	check(t, os.Symlink(t.TempDir(), alias))
	r := own(t, runner.Config{Roots: []string{alias}})
	r.write(alias+"/file", "first")
	r.write(r.daemon.Info().Roots[1]+"/file", "second")
	equal(t, r.sh("cat file"), "first")
}

func TestPipesNeverBlock(t *testing.T) {
	t.Parallel()
	r, ctx := hosted(t, runner.Config{}), t.Context()
	r.sh("mkfifo pipe .gitignore")
	for _, err := range []error{
		errOf(r.ReadFile(ctx, "pipe")), errOf(r.ReadFile(ctx, "pipe/below")), errOf(r.List(ctx, "pipe", runner.ListOptions{})),
		errOf(r.WriteFile(ctx, "pipe", strings.NewReader("x"), runner.Anything)),
	} {
		refused(t, err, runner.CodeFileRefused)
	}
	check(t, errOf(r.Search(ctx, runner.SearchOptions{Pattern: "x"})))
	check(t, r.Remove(ctx, "pipe"))
}

func TestWriteRefusesAStaleFileAndKeepsItsMode(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		write := func(content, expect string) (string, error) {
			return r.WriteFile(t.Context(), "a b/c&d", strings.NewReader(content), expect)
		}
		first, err := write("one", runner.Absent)
		check(t, err)
		refused(t, errOf(write("two", runner.Absent)), runner.CodeFileChanged)
		r.sh("cd 'a b'; chmod 750 *; printf more >>'c&d'")
		refused(t, errOf(write("two", first)), runner.CodeFileChanged)

		file, err := r.ReadFile(t.Context(), "a b/c&d")
		check(t, err)
		equal(t, string(file.Content), "onemore")
		check(t, errOf(write("two", file.Digest)))
		equal(t, r.sh("cd 'a b'; ls -A; stat -c %a *"), "c&d\n750\n")

		download, err := r.Download(t.Context(), "a b/c&d")
		check(t, err)
		defer download.Close()
		content, err := io.ReadAll(download)
		check(t, err)
		equal(t, string(content), "two")
	})
}

func TestReadLines(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	read := func(path string, from, count int) runner.Lines {
		lines, err := r.ReadLines(t.Context(), path, from, count)
		check(t, err)
		return lines
	}
	digest := r.write("text", "a\nb\r\nc\nd")
	equal(t, read("text", 2, 2), runner.Lines{Text: "b\r\nc\n", First: 2, Total: 4, Digest: digest})
	equal(t, read("text", 0, 0).Text, "a\nb\r\nc\nd")
	equal(t, read("text", 9, 1).Text, "")
	digest = r.write("binary", "a\x00b")
	equal(t, read("binary", 1, 0), runner.Lines{First: 1, Digest: digest, Binary: true})

	r.write("wide", strings.Repeat("─", 100_000)+"\nnext\n")
	if wide := read("wide", 1, 0); !wide.Truncated || wide.Total != 2 || !strings.HasSuffix(wide.Text, "─…\nnext\n") {
		t.Errorf("got %d lines, truncated %v", wide.Total, wide.Truncated)
	}
	r.sh("seq 200000 >long")
	if long := read("long", 1, 0); !long.Truncated || long.Total != 200_000 || len(long.Text) > 256<<10 {
		t.Errorf("got %d bytes of %d lines", len(long.Text), long.Total)
	}
	refused(t, errOf(r.ReadLines(t.Context(), "missing", 1, 1)), wire.CodeNotFound)
}

func TestTextIsReadAndFoundAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	r := own(t, runner.Config{})
	for name, content := range map[string]string{
		"utf-8 with a mark": "\xef\xbb\xbfé\r\nb",
		"utf-16le":          "\xff\xfe\xe9\x00\r\x00\n\x00b\x00",
		"utf-16be":          "\xfe\xff\x00\xe9\x00\r\x00\n\x00b",
	} {
		digest := r.write(name, content)
		lines, err := r.ReadLines(t.Context(), name, 1, 0)
		check(t, err)
		equal(t, lines, runner.Lines{Text: "é\r\nb", First: 1, Total: 2, Digest: digest})
	}
	found, err := r.Search(t.Context(), runner.SearchOptions{Pattern: "^é$"})
	check(t, err)
	equal(t, len(found.Matches), 3)
}

func project(t *testing.T) *rig {
	t.Helper()
	r := hosted(t, runner.Config{})
	r.write("app/.gitignore", "# built\n/out/\n*.log\n!keep.log\ndocs/**\n!docs/index.md\n")
	r.write("app/src/.gitignore", "made.go\n")
	r.write("app/image.png", "\x00needle")
	for _, name := range []string{"out/a.go", "src/out/b.go", "src/made.go", "src/x.log", "keep.log", "docs/old.md", "docs/index.md"} {
		r.write("app/"+name, "needle\n")
	}
	r.write("app/main.go", "one\ntwo\nNeedle\nfour\n")
	r.sh("cd app; git init -q; echo needle >.git/note")
	return r
}

func TestSearchSkipsWhatGitDoes(t *testing.T) {
	t.Parallel()
	r := project(t)
	search := func(options runner.SearchOptions) (paths string, result runner.SearchResult) {
		result, err := r.Search(t.Context(), options)
		check(t, err)
		for _, match := range result.Matches {
			paths += strings.TrimPrefix(match.Path, "/workspace/app/") + "\n"
		}
		return paths, result
	}
	paths, _ := search(runner.SearchOptions{Pattern: "needle"})
	equal(t, paths, r.sh("cd app; git grep -Il --untracked needle"))
	paths, _ = search(runner.SearchOptions{Path: "app/src", Pattern: "needle"})
	equal(t, paths, "src/out/b.go\n")
	paths, _ = search(runner.SearchOptions{Path: "app/src/x.log", Pattern: "needle"})
	equal(t, paths, "src/x.log\n")

	_, result := search(runner.SearchOptions{Pattern: "^nee.le$", IgnoreCase: true, Glob: "*.{go,rs}", Context: 2, Limit: 1})
	want := runner.SearchResult{Truncated: true, Matches: []runner.Match{
		{Path: "/workspace/app/main.go", Line: 3, Text: "Needle", Before: []string{"one", "two"}, After: []string{"four"}},
	}}
	equal(t, cmp.Diff(want, result), "")

	r.write("min.js", strings.Repeat("─", 5000)+"pin"+strings.Repeat("─", 5000))
	_, result = search(runner.SearchOptions{Pattern: "pin"})
	if text := result.Matches[0].Text; len(text) > 500 || !strings.Contains(text, "─pin─") {
		t.Errorf("got %q", text)
	}
	refused(t, errOf(r.Search(t.Context(), runner.SearchOptions{Pattern: "("})), wire.CodeInvalid)
}

func TestList(t *testing.T) {
	t.Parallel()
	r := project(t)
	for options, want := range map[runner.ListOptions]string{
		{}:                    ".git! .gitignore docs image.png keep.log main.go out! src",
		{Glob: "*.go"}:        "main.go src/made.go! src/out/b.go",
		{Glob: "src/*/*.go"}:  "src/out/b.go",
		{Depth: 3, Limit: 10}: ".git! .gitignore docs docs/index.md docs/old.md! image.png keep.log main.go out! src …",
	} {
		listing, err := r.List(t.Context(), "app", options)
		check(t, err)
		var names []string
		for _, entry := range listing.Entries {
			if entry.Ignored {
				entry.Name += "!"
			}
			names = append(names, entry.Name)
		}
		if listing.Truncated {
			names = append(names, "…")
		}
		equal(t, strings.Join(names, " "), want)
	}
	refused(t, errOf(r.List(t.Context(), "app", runner.ListOptions{Glob: "["})), wire.CodeInvalid)
}
