package widget

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"clark/server/wire"
)

// A preview's bounds, in characters.
const (
	maxPreviewPages = 10
	maxPageLength   = 2000
	pageBreakSearch = 400
)

func file() kind {
	return define(definition[wire.FileProps, wire.None, wire.None]{
		about: about{name: "file", family: familyMedia, use: "a file's card, to download it", sample: `{
			"name": "orders-march.csv", "mediaType": "text/csv", "sizeBytes": 48200, "summary": "Every order of March, with its total."}`},
		check: func(ctx context.Context, h *holdings, props *wire.FileProps) error {
			if props.ArtifactRef == "" {
				return nil
			}
			f, err := h.file(ctx, &props.ArtifactRef, "")
			props.Name, props.MediaType, props.SizeBytes = f.Ref.Name, f.Ref.MimeType, f.Ref.SizeBytes // The card says what is really downloaded.
			return err
		},
		text: func(v *wire.FileView) string {
			return joined("\n", "File: "+v.Props.Name, v.Props.MediaType, v.Props.Summary, v.Props.ArtifactRef)
		},
	})
}

func document() kind {
	return define(definition[wire.DocumentProps, wire.PageChoice, wire.None]{
		about: about{name: "document", family: familyMedia, use: "the text of a PDF, docx or text file, in pages", sample: `{"title": "Brewing guide", "artifactId": "sample:guide"}`},
		check: checkDocument,
		restore: func(v *wire.DocumentView) {
			if v.State.Page >= len(v.Props.Pages) {
				v.State.Page = 0
			}
		},
		events: []event[wire.DocumentView]{on("media.view", func(v *wire.DocumentView, in wire.PageChoice) error {
			if in.Page >= len(v.Props.Pages) {
				return refuse("page is %d, but there are %d pages, counted from 0", in.Page, len(v.Props.Pages))
			}
			v.State = in
			return nil
		})},
		text: func(v *wire.DocumentView) string { return wordPage(v) + "\n" + v.Props.Pages[v.State.Page] },
		summary: func(v *wire.DocumentView) string {
			if v.Props.Truncated {
				return wordPage(v) + fmt.Sprintf(" The preview is cut short: the text has %d characters.", v.Props.TotalChars)
			}
			return wordPage(v)
		},
	})
}

func wordPage(v *wire.DocumentView) string {
	return fmt.Sprintf("%s, page %d of %d.", v.Props.Name, v.State.Page+1, len(v.Props.Pages))
}

func checkDocument(ctx context.Context, h *holdings, props *wire.DocumentProps) error {
	if (props.ArtifactID == "") == (props.AttachmentID == "") {
		return refuse("give exactly one of artifactId and attachmentId")
	}
	if h.samples != nil {
		props.Name, props.Pages = "brewing.txt", []string{
			sampleText(ctx, "Green tea\n\nSteep for two minutes at 80 °C."), sampleText(ctx, "Black tea\n\nSteep for four minutes at 95 °C."),
		}
		return nil
	}
	ref := cmp.Or(props.ArtifactID, props.AttachmentID)
	f, err := h.file(ctx, &ref, "")
	if err != nil {
		return err
	}
	text, err := h.Artifacts.Text(ctx, f)
	if err != nil {
		return asRefusal(err)
	}
	*props = wire.DocumentProps{Title: props.Title, Name: f.Ref.Name, MimeType: f.Ref.MimeType, DocumentRef: ref, SourcePages: f.Pages}
	return paginate(bufio.NewReader(text), props)
}

// paginate keeps the start of a text in pages, and counts the rest.
func paginate(text io.RuneReader, props *wire.DocumentProps) error {
	var start []rune
	for {
		r, _, err := text.ReadRune()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if r == '\f' && props.SourcePages > 0 {
			r = '\n'
		}
		if props.TotalChars++; len(start) <= maxPreviewPages*maxPageLength {
			start = append(start, r)
		}
	}
	if strings.TrimSpace(string(start)) == "" {
		return refuse("%s holds no text", quoted(props.Name))
	}
	for len(start) > 0 && len(props.Pages) < maxPreviewPages {
		end := pageEnd(start)
		props.Pages, start = append(props.Pages, string(start[:end])), start[end:]
	}
	props.Truncated = len(start) > 0
	return nil
}

func pageEnd(text []rune) int {
	if len(text) <= maxPageLength {
		return len(text)
	}
	const earliest = maxPageLength - pageBreakSearch
	for _, separator := range "\n " {
		for i, r := range slices.Backward(text[earliest:maxPageLength]) {
			if r == separator {
				return earliest + i + 1
			}
		}
	}
	return maxPageLength
}
