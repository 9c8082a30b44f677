// Package docs embeds the manual, which Clark searches and the dashboard shows.
package docs

import "embed"

// Pages holds one Markdown file for each topic.
//
//go:embed *.md
var Pages embed.FS
