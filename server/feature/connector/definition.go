package connector

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/db"
	"clark/server/feature/connector/internal/store"
	"clark/server/wire"
)

const (
	// separator ends the connector's part of a tool's name, in which it cannot occur.
	separator          = "__"
	maxNameLength      = 64
	maxTitleLength     = 200
	maxDefinitionBytes = 64 << 10
	maxNesting         = 64
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// definition is what the person accepts of a tool. Its encoding is stored and digested,
// so a field that is added must be left out when empty.
type definition struct {
	Name         string `json:"name"`
	Title        string `json:"title,omitempty"`
	Description  string `json:"description,omitempty"`
	InputSchema  any    `json:"inputSchema,omitempty"`
	OutputSchema any    `json:"outputSchema,omitempty"`
	ReadOnly     bool   `json:"readOnly,omitempty"`
	Destructive  bool   `json:"destructive,omitempty"`
	// Oversized marks a definition that was too large to keep.
	Oversized bool `json:"oversized,omitempty"`
}

// listed is a tool as its server has just defined it.
type listed struct {
	name, serversName string
	encoded           json.RawMessage
	digest            string
}

func listedOf(connector string, tool *mcp.Tool) (listed, error) {
	d := definition{Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema}
	if hints := tool.Annotations; hints != nil {
		d.Title, d.ReadOnly = cmp.Or(d.Title, hints.Title), hints.ReadOnlyHint
		d.Destructive = !d.ReadOnly && hints.DestructiveHint != nil && *hints.DestructiveHint
	}
	encoded, err := json.Marshal(d)
	if err == nil && (len(encoded) > maxDefinitionBytes || deeperThan(maxNesting, []any{d.InputSchema, d.OutputSchema})) {
		encoded, err = json.Marshal(definition{Name: wire.Cut(d.Name, maxTitleLength), Title: wire.Cut(d.Title, maxTitleLength), Oversized: true})
	}
	name := connector + separator + safeName(tool.Name, maxNameLength-len(connector+separator))
	sum := sha256.Sum256(append([]byte(name), encoded...))
	return listed{name: name, serversName: tool.Name, encoded: db.StorableJSON(encoded), digest: "sha256:" + hex.EncodeToString(sum[:])}, err
}

// safeName returns a name that every provider accepts. One that had to change ends in
// a hash of the original, so that it stays apart from others and the same over time.
func safeName(name string, limit int) string {
	safe := unsafeInName.ReplaceAllString(name, "_")
	if safe == name && name != "" && len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "_" + hex.EncodeToString(sum[:3])
	return wire.Cut(safe, limit-len(suffix)) + suffix
}

// Split returns the two parts of a name that a model calls, if it has the form of a connector's tool.
func Split(name string) (connector, tool string, ok bool) {
	connector, tool, ok = strings.Cut(name, separator)
	return connector, tool, ok && validName.MatchString(connector)
}

func decode(stored json.RawMessage) (d definition) {
	_ = json.Unmarshal(stored, &d) // This package wrote it.
	return d
}

func (d definition) told(name string) wire.ToolDescription {
	return wire.ToolDescription{Name: name, Description: cmp.Or(strings.TrimSpace(d.Description), d.Title, d.Name), Schema: portableSchema(d.InputSchema)}
}

func statusOf(row store.ConnectorTool) string {
	switch {
	case row.AcceptedDigest == row.Digest:
		return wire.ToolOn
	case row.ReviewedDigest == row.Digest:
		return wire.ToolOff
	case row.ReviewedDigest == "":
		return wire.ToolNew
	}
	return wire.ToolChanged
}

func toolOf(row store.ConnectorTool) wire.ConnectorTool {
	d := decode(row.Definition)
	tool := wire.ConnectorTool{
		ToolDescription: d.told(row.Name), Title: wire.Cut(cmp.Or(d.Title, d.Name), maxTitleLength),
		Digest: row.Digest, Status: statusOf(row), ReadOnly: d.ReadOnly, Destructive: d.Destructive,
	}
	if d.Oversized {
		tool.Unusable = fmt.Sprintf("its definition is over the limit of %d KiB or %d levels", maxDefinitionBytes>>10, maxNesting)
	} else if tool.Status == wire.ToolChanged && row.Accepted != nil {
		tool.Change = udiff.Unified("accepted", "now", indented(decode(row.Accepted))+"\n", indented(d)+"\n")
	}
	return tool
}

// indented is JSON for people to read. value came from JSON.
func indented(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if !deeperThan(maxNesting, value) { // Indentation grows with the square of the depth.
		encoder.SetIndent("", "  ")
	}
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

func deeperThan(limit int, value any) bool {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		children = slices.Collect(maps.Values(value))
	case []any:
		children = value
	}
	return limit < 0 || slices.ContainsFunc(children, func(child any) bool { return deeperThan(limit-1, child) })
}
