package widget

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"clark/db"
	"clark/server/wire"
)

const (
	maxCodeLines = 400
	maxDiffLines = 600
)

func status() kind {
	return define(definition[wire.StatusProps, wire.None, wire.None]{
		about: about{name: "status", family: familyContent, use: "one condition, with a tone", sample: `{
			"title": "Shop", "label": "All checks pass", "tone": "success", "detail": "Orders and payments answer within 200 ms.", "asOf": "2026-03-10T09:30:00Z"}`},
		check: func(_ context.Context, _ *holdings, props *wire.StatusProps) error {
			if _, _, ok := wire.ParseMoment(props.AsOf, time.UTC); !ok && props.AsOf != "" {
				return refuse("asOf is %s, and must be a date or a time in ISO 8601", quoted(props.AsOf))
			}
			return nil
		},
		text: func(s *wire.StatusView) string {
			return joined("\n", s.Props.Label+" ("+s.Props.Tone+")", s.Props.Detail, labelled("As of", s.Props.AsOf))
		},
	})
}

func progress() kind {
	return define(definition[wire.ProgressProps, wire.None, wire.None]{
		about: about{name: "progress", family: familyContent, use: "a bar, or steps", sample: `{"title": "Release", "steps": [
			{"label": "Build", "status": "done"}, {"label": "Benchmarks", "status": "skipped"},
			{"label": "Tests", "status": "current"}, {"label": "Publish", "status": "pending"}]}`},
		check: func(_ context.Context, _ *holdings, p *wire.ProgressProps) error {
			switch bar := p.Value != nil || p.Max != nil; {
			case bar == (len(p.Steps) > 0) || bar && (p.Value == nil || p.Max == nil):
				return refuse("give either value and max, or steps")
			case bar && (*p.Max == 0 || *p.Value > *p.Max):
				return refuse("max must be above 0, and value no more than max")
			}
			return nil
		},
		text: func(p *wire.ProgressView) string {
			if p.Props.Value != nil {
				return plain(*p.Props.Value) + " of " + plain(*p.Props.Max)
			}
			return strings.Join(db.Map(p.Props.Steps, func(step wire.ProgressStep) string { return "- " + step.Label + ": " + step.Status }), "\n")
		},
	})
}

func details() kind {
	return define(definition[wire.DetailsProps, wire.None, wire.None]{
		about: about{name: "details", family: familyContent, use: "labelled values", sample: `{"title": "Order A-104", "items": [
			{"label": "Item", "value": "Green tea, 5 boxes"}, {"label": "Goes to", "value": "Cần Thơ"}, {"label": "Payment", "value": "By invoice, within 30 days"}]}`},
		text: func(d *wire.DetailsView) string {
			return strings.Join(db.Map(d.Props.Items, func(item wire.DetailItem) string { return item.Label + ": " + item.Value }), "\n")
		},
	})
}

func code() kind {
	place := func(props wire.CodeProps) string {
		last := props.StartLine + strings.Count(props.Code, "\n")
		return fmt.Sprintf("%s, lines %d to %d", cmp.Or(props.Path, props.Language, "Code"), props.StartLine, last)
	}
	return define(definition[wire.CodeProps, wire.None, wire.None]{
		about: about{name: "code", family: familyContent, use: "numbered lines of a file", sample: `{"path": "shop/price.go", "language": "go", "startLine": 12,
			"code": "// Total is in cents.\nfunc Total(boxes, price int) int {\n\treturn boxes*price + 250\n}"}`},
		check: func(_ context.Context, _ *holdings, props *wire.CodeProps) error {
			props.Code, props.StartLine = strings.TrimSuffix(strings.ReplaceAll(props.Code, "\r\n", "\n"), "\n"), max(1, props.StartLine)
			if lines := strings.Count(props.Code, "\n") + 1; lines > maxCodeLines {
				return refuse("code has %d lines, and the limit is %d: show a part, and set truncated", lines, maxCodeLines)
			}
			return nil
		},
		text:    func(c *wire.CodeView) string { return place(c.Props) + ":\n" + c.Props.Code },
		summary: func(c *wire.CodeView) string { return place(c.Props) + "." },
	})
}

func diff() kind {
	return define(definition[wire.DiffProps, wire.None, wire.None]{
		about: about{name: "diff", family: familyContent, use: "changes to files", sample: `{"title": "Free delivery", "files": [
			{"path": "shop/price.go", "hunks": [{"oldStart": 13, "newStart": 13, "lines": [
				{"kind": "context", "text": "func Total(boxes, price int) int {"}, {"kind": "remove", "text": "\treturn boxes*price + 250"},
				{"kind": "add", "text": "\treturn boxes * price"}, {"kind": "context", "text": "}"}]}]}]}`},
		check: checkDiff,
		text: func(d *wire.DiffView) string {
			var lines []string
			for _, file := range d.Props.Files {
				lines = append(lines, wordChanges(file))
				for _, hunk := range file.Hunks {
					lines = append(lines, fmt.Sprintf("@@ -%d +%d @@", hunk.OldStart, hunk.NewStart))
					lines = append(lines, db.Map(hunk.Lines, func(line wire.DiffLine) string { return line.Sign() + line.Text })...)
				}
			}
			return strings.Join(lines, "\n")
		},
		summary: func(d *wire.DiffView) string { return strings.Join(db.Map(d.Props.Files, wordChanges), "\n") },
	})
}

func wordChanges(file wire.DiffFile) string {
	return fmt.Sprintf("%s (+%d -%d)", file.Path, file.Count(wire.LineAdded), file.Count(wire.LineRemoved))
}

func checkDiff(_ context.Context, _ *holdings, props *wire.DiffProps) error {
	lines := 0
	for _, file := range props.Files {
		for _, hunk := range file.Hunks {
			if first(hunk.Lines, func(line wire.DiffLine) bool { return strings.Contains(line.Text, "\n") }).Text != "" {
				return refuse("a line of %s holds a line break: give each line by itself", quoted(file.Path))
			}
			lines += len(hunk.Lines)
		}
	}
	if lines > maxDiffLines {
		return refuse("the diff has %d lines, and the limit is %d", lines, maxDiffLines)
	}
	return distinct(db.Map(props.Files, func(file wire.DiffFile) string { return file.Path }))
}
