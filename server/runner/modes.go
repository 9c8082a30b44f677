package runner

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// modeSwitch matches a sequence that sets or resets private modes.
var modeSwitch = regexp.MustCompile(`\x1b\[\?([0-9;]{1,40})([hl])`)

// lastingModes are set once by a full-screen program: its screen, cursor keys, mouse and pasting.
var lastingModes = []string{"1", "47", "1000", "1002", "1003", "1006", "1047", "1049", "2004"}

// modes holds, for each lasting mode that is on, where in the output it was set.
type modes map[string]int64

// follow reads output that begins at an offset.
func (m modes) follow(text string, offset int64) {
	for _, at := range modeSwitch.FindAllStringSubmatchIndex(text, -1) {
		for mode := range strings.SplitSeq(text[at[2]:at[3]], ";") {
			if text[at[4]] == 'l' {
				delete(m, mode)
			} else if slices.Contains(lastingModes, mode) {
				m[mode] = offset + int64(at[0])
			}
		}
	}
}

// before returns what sets the modes that a replay from an offset would miss.
func (m modes) before(offset int64) (switches string) {
	for _, mode := range slices.Sorted(maps.Keys(m)) {
		if m[mode] < offset {
			switches += "\x1b[?" + mode + "h"
		}
	}
	return switches
}
