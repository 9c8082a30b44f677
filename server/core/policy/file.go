package policy

import (
	"path"
	"strings"

	"clark/server/wire"
)

// What is written in these runs later, or instructs a model, without passing the gate.
var (
	guardedFolders = set(`.git .husky .githooks .clarkcant .claude .cursor .codex .vscode .ssh launchagents autostart systemd cron.d profile.d`)
	guardedFiles   = set(`agents.md claude.md gemini.md .cursorrules copilot-instructions.md .mcp.json .pre-commit-config.yaml .gitconfig
		.bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin config.fish .envrc .inputrc .vimrc crontab`)
)

// Guards reports whether a path is one of instructions, git hooks or start-up files.
func Guards(file string) bool {
	file = strings.ToLower(path.Clean(file)) // macOS ignores case.
	for name := range strings.SplitSeq(file, "/") {
		if guardedFolders[name] {
			return true
		}
	}
	return guardedFiles[path.Base(file)] || strings.HasSuffix(file, ".config/git/config")
}

// Reading is the part for reading a file that lies in folder.
func Reading(file, folder string) Part {
	return Part{Category: wire.CategoryRead, Path: file, Folder: folder}
}

// Writing is the part for writing a file that lies in folder.
func Writing(file, folder string) Part {
	if Guards(file) {
		return Part{Category: wire.CategoryDestructive, Path: file, Ungrantable: true, Unrequested: true}
	}
	return Part{Category: wire.CategoryLocalWrite, Path: file, Folder: folder}
}
