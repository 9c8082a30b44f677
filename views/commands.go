package views

import "strings"

// command is a row of the palette, a slash command and a line of the shortcut sheet.
// One with a path leads there, and a script defines what any other does.
type command struct {
	name, icon string
	keys       string // Chords, with spaces between them. Mod is Ctrl, or ⌘ on Apple's devices.
	path       string
	argument   string // The key of what may follow its name, if anything may.
	holds      string // The key of other words by which the palette finds it.
	inChat     bool   // It needs a conversation on the page.
}

var commands = []command{
	{name: "new", icon: "plus", keys: "Mod+Shift+O", path: HomePath},
	{name: "search", icon: "search", keys: "Mod+K", argument: "command.searchFor"},
	{name: "inbox", icon: "inbox", keys: "Mod+I", path: InboxPath},
	{name: "stop", icon: "stop", keys: "Mod+.", inChat: true},
	{name: "retry", icon: "retry", inChat: true},
	{name: "copy", icon: "copy", inChat: true},
	{name: "model", icon: "repeat", argument: "command.modelName", inChat: true},
	{name: "attach", icon: "clip", inChat: true},
	{name: "dictate", icon: "microphone", keys: "Mod+Shift+D", holds: "find.voice", inChat: true},
	{name: "read", icon: "sound", holds: "find.voice", inChat: true},
	{name: "autoread", icon: "sound", holds: "find.voice", inChat: true},
	{name: "export", icon: "download", inChat: true},
	{name: "compact", icon: "shrink", keys: "Mod+B"},
	{name: "theme", icon: "moon", argument: "command.themeName"},
	{name: "settings", icon: "settings", path: SettingsPath},
	{name: "help", icon: "keyboard", keys: "Mod+/ ?"},
}

// otherKeys are the sheet's lines that are no command.
var otherKeys = []struct{ label, keys string }{
	{"command.send", "Enter"},
	{"command.newLine", "Shift+Enter"},
	{"command.refer", "@"},
	{"command.leaveTerminal", "F6"},
	{"command.dismiss", "Esc"},
}

func (c command) firstChord() string {
	chord, _, _ := strings.Cut(c.keys, " ")
	return chord
}
