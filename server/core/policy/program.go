package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"clark/server/wire"
)

// readOnly programs change nothing, whatever their arguments. Those with a flag that
// writes or runs something are in actingFlags too.
var readOnly = set(`ls cat head tail wc pwd echo printf true false : cd test [ which type basename dirname realpath readlink stat file du df
	grep egrep fgrep rg cut tr sort nl tac rev comm cmp diff paste column fold seq sleep whoami id uname date tree jq find
	md5sum sha1sum sha256sum shasum cksum od hexdump strings exit wait`)

// actingFlags are the starts of the flags that make a read-only program act. A single
// letter is also looked for among joined ones, as in -ro.
var actingFlags = map[string][]string{
	"sort":   {"-o", "--o", "--co"},
	"rg":     {"--pre", "--hostname-bin", "-z", "--search-zip"},
	"tree":   {"-o", "-R"},
	"date":   {"-s", "--s"},
	"file":   {"-C", "--co"},
	"printf": {"-v"},
	"test":   {"-v", "-R"},
	"[":      {"-v", "-R"},
	"wait":   {"-p"},
	"find":   {"-fprint", "-fls"},
}

// followingFlags make a program follow the symlinks that it finds inside a folder.
var followingFlags = map[string][]string{
	"grep": {"-R", "-S", "--der"}, "egrep": {"-R", "-S", "--der"}, "fgrep": {"-R", "-S", "--der"},
	"rg": {"-L", "--follow"}, "find": {"-L", "-follow"}, "tree": {"-l"},
	"ls": {"-L", "--der"}, "du": {"-L", "--der"}, "diff": {"-r", "--rec"},
}

var riskyPrograms = map[wire.Category]map[string]bool{
	wire.CategoryDestructive:   set(`rm unlink shred dd truncate wipefs fdisk parted mkfs kill pkill killall shutdown reboot halt poweroff crontab dropdb`),
	wire.CategoryExternalWrite: set(`curl wget ssh scp sftp rsync ftp nc ncat netcat socat telnet gh glab kubectl helm terraform aws gcloud az twine`),
	wire.CategoryCommunication: set(`mail mailx sendmail mutt msmtp`),
	wire.CategoryFinancial:     set(`stripe`),
	wire.CategoryMediaCapture:  set(`arecord rec screencapture scrot imagesnap fswebcam`),
}

var (
	publishers = set(`npm pnpm yarn cargo gem docker podman poetry uv dotnet mvn`)
	publishing = set(`publish unpublish push deploy`)

	shells = set(`sh bash zsh dash ksh ash fish`)
	// These run text that cannot be read from here, or change what later names mean.
	unreadable = set(`eval alias trap enable hash fc su watch parallel script chroot nsenter unshare flock busybox mapfile readarray`)
)

// wrappers run the command that follows their own options. Each has the options that
// are known, with a colon after those that take a value. Any other is opaque.
var wrappers = map[string]map[string]bool{
	"env":     set(`-i - -u: --unset: --ignore-environment`),
	"command": set(`-p`),
	"builtin": {},
	"exec":    {},
	"nohup":   {},
	"setsid":  set(`-f -w`),
	"time":    set(`-p -v`),
	"nice":    set(`-n:`),
	"stdbuf":  set(`-oL -eL -o0 -e0`),
	"timeout": set(`-k: -s: --signal: --kill-after: --foreground --preserve-status`),
	"xargs":   set(`-0 -r -t -n: -P: -I: -L: -d: -n1 -I{} --null --no-run-if-empty`),
	"sudo":    set(`-n -E -H -u: -g:`),
	"doas":    set(`-n -u:`),
}

func (r *reader) command(words []string) {
	if len(words) == 0 {
		return
	}
	if r.depth++; r.depth > maxNesting || words[0] == unknownWord || words[0] != "[" && strings.ContainsAny(words[0], "*?[") {
		r.opaque()
	} else {
		r.program(strings.ToLower(path.Base(words[0])), words)
	}
	r.depth--
}

func (r *reader) program(name string, words []string) {
	// A script that borrows a system program's name is not known to be harmless.
	genuine, args := systemProgram(words[0]) == name, words[1:]
	part := Part{Category: wire.CategoryLocalWrite, Words: words}
	switch {
	case name == "command" && len(args) > 0 && (args[0] == "-v" || args[0] == "-V"):
		part.Category = wire.CategoryRead
	case wrappers[name] != nil && len(args) > 0:
		r.wrapped(name, args)
		part.Category, part.Ungrantable = wire.CategoryRead, name == "sudo" || name == "doas"
		if part.Ungrantable {
			part.Category = wire.CategoryDestructive
		}
	case shells[name]:
		part.Category = r.shell(args)
	case name == "source" || name == ".": // A script like any other, but it can change what later names mean.
		r.beyondPatterns(r.shell(args))
		r.beyondPatterns(wire.CategoryLocalWrite)
	case unreadable[name]:
		r.opaque()
	case name == "git":
		part.Category = r.git(args)
	case name == "sed" && printsLines(args):
		part.Category = wire.CategoryRead
		r.reads(args[2:])
	case readOnly[name]:
		part.Category = wire.CategoryRead
		r.readOnly(name, args)
	default:
		part.Category = categoryOf(name, args)
		if slices.ContainsFunc(args, Guards) {
			r.parts = append(r.parts, Writing(args[slices.IndexFunc(args, Guards)], ""))
		}
	}
	if !genuine && part.Category == wire.CategoryRead {
		part.Category = wire.CategoryLocalWrite
	}
	r.parts = append(r.parts, part)
}

func categoryOf(name string, args []string) wire.Category {
	family, _, _ := strings.Cut(name, ".") // mkfs.ext4
	for category, names := range riskyPrograms {
		if names[family] {
			return category
		}
	}
	if publishers[name] && slices.ContainsFunc(args, func(arg string) bool { return publishing[arg] }) {
		return wire.CategoryExternalWrite
	}
	return wire.CategoryLocalWrite
}

func (r *reader) wrapped(name string, args []string) {
	for options := wrappers[name]; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		option, _, joined := strings.Cut(args[0], "=")
		switch {
		case options[args[0]] || args[0] == "--" || joined && options[option+":"]:
		case options[args[0]+":"] && len(args) > 1 && args[1] != unknownWord:
			args = args[1:]
		default:
			r.opaque()
			return
		}
	}
	for len(args) > 0 && (name == "env" || name == "sudo") && strings.Contains(args[0], "=") {
		variable, _, _ := strings.Cut(args[0], "=")
		r.variable(variable)
		args = args[1:]
	}
	switch {
	case len(args) == 0:
		r.beyondPatterns(wire.CategoryLocalWrite) // env prints the environment.
	case name == "timeout" && args[0] != unknownWord:
		r.command(args[1:])
	case name == "xargs":
		r.command(append(fromInput(args), unknownWord))
	default:
		r.command(args)
	}
}

// fromInput marks the words that xargs or find fills in.
func fromInput(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if strings.Contains(word, "{}") || strings.Contains(word, "%") {
			words[i] = unknownWord
		}
	}
	return words
}

var commandFlag = regexp.MustCompile(`^-[eux]*c$`)

// shell reads the script of sh -c. A script in a file is an ordinary program, and one
// from a pipe could be anything.
func (r *reader) shell(args []string) wire.Category {
	switch {
	case len(args) > 1 && commandFlag.MatchString(args[0]):
		r.script(args[1])
		return wire.CategoryRead
	case len(args) == 0 || args[0] == unknownWord || strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+") ||
		strings.HasPrefix(args[0], "/dev/") || strings.HasPrefix(args[0], "/proc/"):
		r.opaque()
	}
	return wire.CategoryLocalWrite
}

func (r *reader) readOnly(name string, args []string) {
	if name == "find" {
		args = r.findActions(args)
	}
	if name == "cd" && (len(args) == 0 || args[0] == "-") {
		args = []string{"~"}
	}
	if name == "cd" && slices.ContainsFunc(args, Guards) { // What follows could write there by a bare name.
		r.beyondPatterns(wire.CategoryDestructive)
	}
	if r.reads(args); name == "cd" {
		r.enter(args[len(args)-1])
	}
	if name == "diff" && len(r.Roots) > 0 { // Of folders, it reads the files.
		for _, arg := range args {
			r.names = append(r.names, arg+"/*")
		}
	}
	mayHave := func(flags []string) bool {
		return flags != nil && slices.ContainsFunc(args, func(arg string) bool { return mayBeFlag(arg, flags) })
	}
	if mayHave(actingFlags[name]) {
		r.beyondPatterns(wire.CategoryLocalWrite)
	}
	if len(r.Roots) > 0 && mayHave(followingFlags[name]) {
		r.parts = append(r.parts, Outside)
	}
}

func mayBeFlag(arg string, flags []string) bool {
	return arg == unknownWord || arg == "*" || slices.ContainsFunc(flags, func(flag string) bool {
		joined := len(flag) == 2 && strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, flag[1:])
		return joined || strings.HasPrefix(arg, flag)
	})
}

// findActions reads what find would run or delete, and returns its other arguments.
func (r *reader) findActions(args []string) (rest []string) {
	for i := 0; i < len(args); i++ {
		switch args[i] {
		case "-delete":
			r.beyondPatterns(wire.CategoryDestructive)
		case "-exec", "-execdir", "-ok", "-okdir":
			start := i + 1
			for i < len(args) && args[i] != ";" && (args[i] != "+" || args[i-1] != "{}") {
				i++
			}
			r.command(fromInput(args[start:i]))
		default:
			rest = append(rest, args[i])
		}
	}
	return rest
}

var lineRange = regexp.MustCompile(`^\d+(,(\d+|\$))?p$`)

// printsLines recognises sed -n 10,20p FILE, the one use of sed that is known to only read.
func printsLines(args []string) bool {
	return len(args) >= 2 && args[0] == "-n" && lineRange.MatchString(args[1]) &&
		!slices.ContainsFunc(args[2:], func(arg string) bool { return mayBeFlag(arg, []string{"-"}) })
}
