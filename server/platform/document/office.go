package document

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// office is a docx or xlsx file: XML parts in a zip archive.
type office struct{ *zip.Reader }

func openOffice(data []byte) (office, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	return office{archive}, err
}

// walk calls visit for each token of a part, if the part is there.
func (o office) walk(name string, visit func(*xml.Decoder, xml.Token) error) error {
	part, err := o.Open(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		return nil
	} else if err != nil {
		return err
	}
	defer part.Close()
	decoder := xml.NewDecoder(transform.NewReader(part, unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		token, err := decoder.Token()
		if err == nil {
			err = visit(decoder, token)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// each decodes a part's elements of one name, one at a time.
func each[T any](o office, part, element string, use func(T) error) error {
	return o.walk(part, func(decoder *xml.Decoder, token xml.Token) error {
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != element {
			return nil
		}
		var value T
		if err := decoder.DecodeElement(&value, &start); err != nil {
			return err
		}
		return use(value)
	})
}

// related returns the parts that one refers to, by their id and by the last word of their type.
func (o office) related(part string) (map[string]string, error) {
	type relationship struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	}
	folder, name := path.Split(part)
	parts := map[string]string{}
	return parts, each(o, folder+"_rels/"+name+".rels", "Relationship", func(r relationship) error {
		target, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		parts[r.ID], parts[path.Base(r.Type)] = target, target
		return nil
	})
}

// main returns the name of the main part, and the parts that it refers to.
func (o office) main() (name string, parts map[string]string, err error) {
	if parts, err = o.related(""); err != nil {
		return "", nil, err
	}
	if name = parts["officeDocument"]; name == "" {
		return "", nil, unreadable("it is a zip archive, but no Word or Excel file")
	}
	parts, err = o.related(name)
	return name, parts, err
}

// wordText gives a line to each paragraph and to each row of a table. Footnotes come last.
func wordText(data []byte) (string, error) {
	file, err := openOffice(data)
	if err != nil {
		return "", err
	}
	body, parts, err := file.main()
	var w wordWriter
	for _, part := range []string{body, parts["footnotes"], parts["endnotes"]} {
		if err == nil {
			err = file.walk(part, w.take)
		}
	}
	text := strings.TrimSpace(string(w.text))
	if err == nil && text == "" {
		err = unreadable("it holds no text")
	}
	return text, err
}

type wordWriter struct {
	text      []byte
	cellDepth int
}

func (w *wordWriter) take(decoder *xml.Decoder, token xml.Token) (err error) {
	if len(w.text) > maxTextBytes {
		return io.EOF
	}
	switch token := token.(type) {
	case xml.StartElement:
		switch token.Name.Local {
		case "t":
			var run string
			err = decoder.DecodeElement(&run, &token)
			w.text = append(w.text, run...)
		case "tab":
			w.text = append(w.text, '\t')
		case "br", "cr":
			w.endLine()
		case "noBreakHyphen":
			w.text = append(w.text, '-')
		case "numPr":
			w.text = append(w.text, "- "...)
		case "tc":
			w.cellDepth++
		case "tabs", "del", "moveFrom", "pPrChange", "Fallback": // Tab stops, and text that is not shown.
			err = decoder.Skip()
		}
	case xml.EndElement:
		switch token.Name.Local {
		case "p":
			w.endLine()
		case "tc":
			w.cellDepth--
			w.text = append(bytes.TrimSuffix(w.text, []byte(" ")), '\t')
		case "tr":
			w.text = bytes.TrimSuffix(w.text, []byte("\t"))
			w.endLine()
		}
	}
	return err
}

func (w *wordWriter) endLine() {
	if w.cellDepth > 0 {
		w.text = append(w.text, ' ')
	} else {
		w.text = append(w.text, '\n')
	}
}
