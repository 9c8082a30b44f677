package views

import (
	"fmt"
	"net/url"
	"strings"

	"clark/server/wire"
)

// ArtifactsPath lists a person's files.
const ArtifactsPath = "/app/artifacts"

// FromRuns is the value of its parameter from that lists what their runs made instead.
const FromRuns = "runs"

var fileKinds = []string{wire.FileImage, wire.FilePDF, wire.FileText, wire.FileDocument, wire.FileSpreadsheet, wire.FileAudio, wire.FileVideo}

// contentURL is where a file's bytes are. The library's pictures ship with the app.
func contentURL(ref string) string {
	if name, isSample := strings.CutPrefix(ref, "sample:"); isSample {
		return staticURL("widgets/sample-" + name + ".svg")
	}
	return "/artifacts/" + url.PathEscape(wire.FileID(ref)) + "/content"
}

// runningTime writes seconds as a player does.
func runningTime(seconds float64) string {
	whole := int(seconds)
	if whole >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", whole/3600, whole/60%60, whole%60)
	}
	return fmt.Sprintf("%d:%02d", whole/60, whole%60)
}
