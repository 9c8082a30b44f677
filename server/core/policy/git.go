package policy

import (
	"slices"
	"strings"

	"clark/server/wire"
)

var (
	gitReads = set(`status log diff show blame grep ls-files ls-tree rev-parse rev-list describe shortlog cat-file merge-base version`)
	// These only list when given no other arguments than gitListFlags.
	gitLists     = set(`branch tag remote`)
	gitListFlags = set(`-a -r -v -vv -l --list --all --show-current`)

	// gitDiscards maps a command to the arguments with which it loses work. Nil means always.
	gitDiscards = map[string]map[string]bool{
		"clean": nil, "filter-branch": nil, "prune": nil, "restore": nil,
		"reset":    set(`--hard --merge`),
		"checkout": set(`-- . -f --force`),
		"switch":   set(`-f --force --discard-changes`),
		"branch":   set(`-D -M -f --force`),
		"stash":    set(`drop clear`),
		"reflog":   set(`expire delete`),
		"rm":       set(`-f -rf --force`),
	}
	gitActingFlags = []string{"--ou", "--ext", "--textconv", "--filters", "--op", "-O"}
)

// gitCommand skips git's own options. plain is false if one of them could make any
// command run a program.
func gitCommand(args []string) (command string, rest []string, plain bool) {
	plain = true
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		switch option := args[0]; {
		case option == "--no-pager" || option == "--version":
		case (option == "-C" || option == "-c" || option == "--git-dir" || option == "--work-tree" || option == "--namespace") && len(args) > 1:
			plain = plain && (option == "-C" || option == "-c" && identity(args[1]))
			args = args[1:]
		default:
			plain = false
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return "version", nil, plain
	}
	return args[0], args[1:], plain
}

func identity(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	return name == "user.name" || name == "user.email"
}

func (r *reader) git(args []string) wire.Category {
	command, rest, plain := gitCommand(args)
	if !plain || command == unknownWord {
		r.opaque()
	}
	losing, discards := gitDiscards[command]
	switch {
	case command == "send-email":
		return wire.CategoryCommunication
	case command == "push" || command == "send-pack":
		if slices.ContainsFunc(rest, rewritesRemote) {
			r.beyondPatterns(wire.CategoryDestructive)
		}
		return wire.CategoryExternalWrite
	case discards && (losing == nil || slices.ContainsFunc(rest, func(arg string) bool { return losing[arg] || arg == unknownWord })):
		return wire.CategoryDestructive
	case command == "config" && !configuresIdentity(rest): // Configuration names hooks and programs.
		r.parts = append(r.parts, Writing(".git/config", ""))
	case gitReads[command] || gitLists[command] && !slices.ContainsFunc(rest, func(arg string) bool { return !gitListFlags[arg] }):
		r.reads(args)
		if slices.ContainsFunc(rest, func(arg string) bool { return mayBeFlag(arg, gitActingFlags) }) {
			r.beyondPatterns(wire.CategoryLocalWrite)
		}
		return wire.CategoryRead
	}
	return wire.CategoryLocalWrite
}

func rewritesRemote(arg string) bool {
	return strings.HasPrefix(arg, "+") || strings.HasPrefix(arg, ":") || mayBeFlag(arg, []string{"-f", "-d", "--for", "--de", "--mi", "--pru"})
}

// configuresIdentity recognises setting who commits, and reading any setting.
func configuresIdentity(args []string) bool {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--global" || arg == "--local" })
	return len(args) > 0 && (identity(args[0]) || args[0] == "--list" || args[0] == "-l" || args[0] == "--get")
}
