package runner

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"clark/server/wire"
)

const (
	maxLinesFile = 1 << 30   // Bytes in a file that is read by lines.
	maxLinesText = 256 << 10 // Bytes of text in one Lines.
	maxLine      = 16 << 10  // Bytes of one line in it.
	sniffed      = 8000      // A NUL among these first bytes marks a binary file, as it does for git.
	cutMark      = "…"
)

func (p *person) stat(_ context.Context, request byPath) (FileInfo, error) {
	at, err := p.locate(request.Path)
	if err != nil {
		return FileInfo{}, err
	}
	defer at.Close()
	info, err := at.Stat(at.name)
	if errors.Is(err, fs.ErrNotExist) {
		return FileInfo{Path: at.path}, nil
	}
	if err != nil {
		return FileInfo{}, fileFault(at.path, err)
	}
	return FileInfo{Path: at.path, Exists: true, Dir: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}, nil
}

func (p *person) openFile(name string) (*os.File, fs.FileInfo, error) {
	at, err := p.locate(name)
	if err != nil {
		return nil, nil, err
	}
	defer at.Close()
	file, info, err := openRegular(at.Root, at.name)
	return file, info, fileFault(at.path, err)
}

// openRegular opens a file to read, and never waits as opening a FIFO would.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	info, err := root.Stat(name)
	if err := regular(info, err); err != nil {
		return nil, nil, err
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err = file.Stat() // It may have been swapped meanwhile.
	if err := regular(info, err); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func regular(info fs.FileInfo, err error) error {
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder, not a file")
	case !info.Mode().IsRegular():
		return errors.New("it is a pipe, socket or device, not a file")
	}
	return nil
}

func (p *person) readFile(_ context.Context, request byPath) (File, error) {
	file, _, err := p.openFile(request.Path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxReadFile+1))
	if err != nil {
		return File{}, fileFault(request.Path, err)
	}
	if len(content) > MaxReadFile {
		return File{}, tooLarge("%s is larger than %s: read a range of its lines, or use a command", request.Path, size(MaxReadFile))
	}
	digest := sha256.Sum256(content)
	return File{Content: content, Digest: hex.EncodeToString(digest[:])}, nil
}

func (p *person) readLines(ctx context.Context, request linesRequest) (Lines, error) {
	if request.From < 0 || request.Count < 0 {
		return Lines{}, wire.Invalid("the first line and the count cannot be negative")
	}
	file, info, err := p.openFile(request.Path)
	if err != nil {
		return Lines{}, err
	}
	defer file.Close()
	if info.Size() > maxLinesFile {
		return Lines{}, tooLarge("%s is larger than %s: use a command such as head, tail or sed", request.Path, size(maxLinesFile))
	}
	defer context.AfterFunc(ctx, func() { file.Close() })()

	hash := sha256.New()
	reader := bufio.NewReaderSize(asText(io.TeeReader(io.LimitReader(file, maxLinesFile), hash)), maxLine)
	lines := Lines{First: max(1, request.From)}
	if start, _ := reader.Peek(sniffed); isBinary(start) {
		lines.Binary = true
		_, err = io.Copy(io.Discard, reader)
	} else {
		err = lines.fill(reader, request.Count)
	}
	lines.Digest = hex.EncodeToString(hash.Sum(nil))
	return lines, fileFault(request.Path, err)
}

// asText drops a byte-order mark, and converts the UTF-16 that one may announce.
func asText(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

func isBinary(start []byte) bool { return bytes.IndexByte(start[:min(len(start), sniffed)], 0) >= 0 }

// fill counts all lines, and keeps count of them from l.First on.
func (l *Lines) fill(reader *bufio.Reader, count int) error {
	var text []byte
	for full := false; ; {
		line, err := reader.ReadSlice('\n')
		long := errors.Is(err, bufio.ErrBufferFull)
		if len(line) > 0 {
			l.Total++
		}
		if index := l.Total - l.First; len(line) > 0 && index >= 0 && (count == 0 || index < count) {
			switch full = full || len(text)+len(line) > maxLinesText; {
			case full:
				l.Truncated = true
			case long:
				text, l.Truncated = append(append(text, firstBytes(line, len(line)-len(cutMark)-1)...), cutMark+"\n"...), true
			default:
				text = append(text, line...)
			}
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			l.Text = storable(string(text))
			return nil
		}
		if err != nil {
			return err
		}
	}
}
