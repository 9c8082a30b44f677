package artifact

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"clark/server/platform/document"
	"clark/server/platform/media"
	"clark/server/wire"
)

const (
	maxNameLength = 255
	supported     = "Clark takes text, CSV, JSON, PDF, docx, xlsx, PNG, JPEG, WebP, GIF, WAV, MP3, Ogg, WebM and MP4"
)

// format is a type of file that Clark keeps.
type format struct {
	mediaType, kind string
	// container is what sniffing says of it, if that is less than its type.
	container string
	// names are its extensions, and what else its type is called.
	names []string
}

var formats = []format{
	{media.PNG, wire.FileImage, "", nil},
	{media.JPEG, wire.FileImage, "", []string{"image/jpg", "image/pjpeg"}},
	{media.WebP, wire.FileImage, "", nil},
	{media.GIF, wire.FileImage, "", nil},
	{media.PDF, wire.FilePDF, "", nil},
	{document.Word, wire.FileDocument, media.Zip, []string{".docx", ".docm"}},
	{document.Workbook, wire.FileSpreadsheet, media.Zip, []string{".xlsx", ".xlsm"}},
	{media.Text, wire.FileText, "", nil},
	{document.Markdown, wire.FileText, media.Text, []string{".md", ".markdown", "text/x-markdown"}},
	{document.CSV, wire.FileText, media.Text, []string{".csv", "application/csv", "application/vnd.ms-excel"}}, // So says Windows of a CSV.
	{document.TSV, wire.FileText, media.Text, []string{".tsv", ".tab"}},
	{document.JSON, wire.FileText, media.Text, []string{".json", ".jsonl", ".ndjson", "text/json"}},
	{media.WAV, wire.FileAudio, "", []string{"audio/x-wav", "audio/wave", "audio/vnd.wave"}},
	{media.MP3, wire.FileAudio, "", []string{"audio/mp3", "audio/x-mp3", "audio/x-mpeg", "audio/mpeg3"}},
	{media.Ogg, wire.FileAudio, "", []string{"application/ogg", "audio/opus", "audio/x-ogg"}},
	{media.WebMAudio, wire.FileAudio, "", nil},
	{media.MP4Audio, wire.FileAudio, "", []string{"audio/x-m4a"}},
	{media.WebMVideo, wire.FileVideo, "", nil},
	{media.MP4Video, wire.FileVideo, "", []string{"video/quicktime"}},
}

// formatOf takes a type or an extension, and is zero for one that Clark does not keep.
func formatOf(name string) format {
	for _, f := range formats {
		if f.mediaType == name || slices.Contains(f.names, name) {
			return f
		}
	}
	return format{}
}

// typesOf is nil for no kind, which means any.
func typesOf(kind string) (types []string) {
	for _, f := range formats {
		if f.kind == kind {
			types = append(types, f.mediaType)
		}
	}
	return types
}

func unsupported(format string, args ...any) error {
	return wire.Refuse(http.StatusUnsupportedMediaType, wire.CodeAttachmentUnsupported, format, args...)
}

// declaredType returns the usual name of a type, or "" for one that claims nothing.
func declaredType(declared string) (string, error) {
	bare, _, _ := mime.ParseMediaType(declared) // A faulty one is refused below.
	if declared == "" || bare == media.Unknown {
		return "", nil
	}
	if f := formatOf(bare); f.kind != "" && strings.Contains(bare, "/") {
		return f.mediaType, nil
	}
	return "", unsupported("the type %q is not supported: %s", wire.Cut(declared, 100), supported)
}

// settleType lets the declared type or the name choose only among formats that the bytes allow.
func settleType(name, declared, sniffed string) (string, error) {
	byName := formatOf(strings.ToLower(path.Ext(name)))
	switch {
	case declared != "" && declared != sniffed && formatOf(declared).container != sniffed:
		return "", wire.Refuse(http.StatusUnsupportedMediaType, wire.CodeAttachmentMismatch, "%q is said to be %s, but its bytes are %s", name, declared, sniffed)
	case declared != "":
		return declared, nil
	case byName.container == sniffed:
		return byName.mediaType, nil
	case formatOf(sniffed).kind != "":
		return sniffed, nil
	}
	advice := map[string]string{
		media.Compound: "it is an old Office file, or has a password: save it as docx or xlsx without one",
		media.HEIF:     "it is a HEIC or AVIF picture: save it as JPEG",
	}
	return "", unsupported("%q cannot be attached: %s", name, cmp.Or(advice[sniffed], supported))
}

// strayMarks are what systems leave in a copied name, where nobody can see them to remove them.
var strayMarks = strings.NewReplacer("\u200b", "", "\u200e", "", "\u200f", "", "\u202a", "", "\u202c", "", "\u2068", "", "\u2069", "", "\ufeff", "")

func checkName(name string) error {
	forbidden := func(r rune) bool { return wire.Hidden(r) || strings.ContainsRune("/\\\n\t", r) }
	if strings.Trim(name, ". ") == "" || !utf8.ValidString(name) || utf8.RuneCountInString(name) > maxNameLength || strings.ContainsFunc(name, forbidden) {
		return wire.Refuse(http.StatusBadRequest, wire.CodeAttachmentName, "a file's name has 1 to %d characters, and no slash or hidden character", maxNameLength)
	}
	return nil
}

func checkSize(mediaType string, size int64) error {
	if size > wire.MaxVideoBytes || size > wire.MaxAttachmentBytes && formatOf(mediaType).kind != wire.FileVideo {
		return wire.Refuse(http.StatusRequestEntityTooLarge, wire.CodeAttachmentTooLarge,
			"a file is at most %d MiB, and a video %d MiB", wire.MaxAttachmentBytes>>20, wire.MaxVideoBytes>>20)
	}
	return nil
}
