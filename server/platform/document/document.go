// Package document reads the files that people bring: their text, their tables and their
// pictures. Every parser runs in a capped child process, so a hostile or broken file can
// cost only that process.
package document

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"clark/server/platform/media"
	"clark/server/platform/sandbox"
)

// The types of file that a name tells apart, beside those of package media.
const (
	Workbook = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	Word     = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	CSV      = "text/csv"
	TSV      = "text/tab-separated-values"
	Markdown = "text/markdown"
	JSON     = "application/json"
)

const (
	maxTextBytes = 8 << 20
	maxMemory    = 512 << 20
	maxTime      = 30 * time.Second
)

func job() sandbox.Job {
	return sandbox.Job{Name: "document", Memory: maxMemory, Output: 4 * maxTextBytes, Time: maxTime}
}

func init() { job().Serve(serve) } //nolint:gochecknoinits // Any binary that reads documents, a test's too, must be able to be the child.

// UnreadableError says why a file cannot be read, in words for a person or a model.
type UnreadableError string

func (e UnreadableError) Error() string { return string(e) }

func unreadable(format string, args ...any) error {
	return UnreadableError(fmt.Sprintf(format, args...))
}

// Reading is a file in the form in which a model takes it.
type Reading struct {
	// Data is text in UTF-8, or a picture of moderate size.
	Data []byte `json:"-"`
	// Verbatim means that the file is such text already, and Data is empty.
	Verbatim  bool
	Truncated bool
	Pages     int // Of a PDF.
	// Width and Height are those of the original picture, upright.
	Width, Height int
}

// request and reply are each a line of JSON, which bytes follow.
type request struct {
	Type  string
	Size  int64
	Table *TableOptions
}

type reply struct {
	Fault   UnreadableError
	Reading Reading
	Table   Table
}

// Read returns the text of a file, or its picture. A fault of the file is an UnreadableError.
func Read(ctx context.Context, mediaType string, file *io.SectionReader) (Reading, error) {
	answer, err := ask(ctx, request{Type: mediaType}, file)
	return answer.Reading, err
}

// ReadTable returns the table in delimited text, JSON or a workbook.
func ReadTable(ctx context.Context, mediaType string, file *io.SectionReader, options TableOptions) (Table, error) {
	answer, err := ask(ctx, request{Type: mediaType, Table: &options}, file)
	return answer.Table, err
}

func ask(ctx context.Context, question request, file *io.SectionReader) (answer reply, _ error) {
	question.Size = file.Size()
	line, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	output, err := job().Run(ctx, io.MultiReader(bytes.NewReader(append(line, '\n')), io.NewSectionReader(file, 0, file.Size())))
	switch {
	case errors.Is(err, sandbox.ErrJobTime):
		return answer, unreadable("reading it took over the limit of %v", maxTime)
	case errors.Is(err, sandbox.ErrJobMemory), errors.Is(err, sandbox.ErrJobOutput):
		return answer, unreadable("reading it took over the limit of %d MiB of memory", maxMemory>>20)
	case err != nil:
		return answer, err
	}
	line, answer.Reading.Data, _ = bytes.Cut(output, []byte("\n"))
	if err := json.Unmarshal(line, &answer); err != nil || answer.Fault == "" {
		return answer, err
	}
	return answer, answer.Fault
}

// serve is the child.
func serve(input io.Reader, output io.Writer) error {
	var question request
	buffered := bufio.NewReader(input)
	line, err := buffered.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &question)
	}
	data := make([]byte, question.Size)
	if err == nil {
		_, err = io.ReadFull(buffered, data)
	}
	if err != nil {
		return err
	}
	answer := parse(question, data)
	if err := json.NewEncoder(output).Encode(answer); err != nil {
		return err
	}
	_, err = output.Write(answer.Reading.Data)
	return err
}

func parse(question request, data []byte) (answer reply) {
	var err error
	defer func() {
		if recover() != nil {
			err = errors.New("its structure is broken")
		}
		if fault, ok := errors.AsType[UnreadableError](err); ok {
			answer = reply{Fault: fault}
		} else if err != nil {
			answer = reply{Fault: UnreadableError(fmt.Sprintf("the file is damaged (%.200s)", err))}
		}
	}()
	if question.Table != nil {
		answer.Table, err = readTable(question.Type, data, *question.Table)
	} else {
		answer.Reading, err = read(question.Type, data)
	}
	return answer
}

func read(mediaType string, data []byte) (reading Reading, err error) {
	var text string
	switch mediaType {
	case media.PNG, media.JPEG, media.GIF, media.WebP:
		return readPicture(mediaType, data)
	case media.PDF:
		text, reading.Pages, err = pdfText(data)
	case Word:
		text, err = wordText(data)
	case Workbook:
		text, err = workbookText(data)
	default:
		if text, err = decodeText(data); text == string(data) {
			return Reading{Verbatim: true}, err
		}
	}
	reading.Truncated = len(text) > maxTextBytes
	reading.Data = bytes.ToValidUTF8([]byte(text[:min(len(text), maxTextBytes)]), nil)
	return reading, err
}
