package views

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"path"
	"strings"
	"sync"
)

// StaticPath is where files are served. Their version and name follow, so that one
// module's relative imports are of the same release.
const StaticPath = "/app/static/"

//go:embed static
var static embed.FS

var contentTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".mjs": "text/javascript; charset=utf-8",
	".png": "image/png",
	".svg": "image/svg+xml",
}

// File is a static file. Its contents are read, and compressed, when they are first asked for.
type File struct {
	ContentType    string
	Plain, Gzipped func() []byte
}

// Static returns every file by name, and a version that changes when any of them does.
func Static() (files map[string]File, version string) { return loadStatic() }

var loadStatic = sync.OnceValues(func() (map[string]File, string) {
	files, digest := map[string]File{}, sha256.New()
	// Reading embedded files and writing to memory cannot fail.
	_ = fs.WalkDir(static, "static", func(name string, _ fs.DirEntry, _ error) error {
		if contentType, served := contentTypes[path.Ext(name)]; served {
			plain := func() []byte {
				content, _ := static.ReadFile(name)
				return content
			}
			files[strings.TrimPrefix(name, "static/")] = File{contentType, plain, sync.OnceValue(func() []byte { return gzipped(plain()) })}
			digest.Write(append([]byte(name), plain()...))
		}
		return nil
	})
	return files, hex.EncodeToString(digest.Sum(nil)[:6])
})

func gzipped(plain []byte) []byte {
	var out bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&out, gzip.BestCompression)
	_, _ = compressor.Write(plain)
	_ = compressor.Close()
	return out.Bytes()
}

func staticURL(name string) string {
	_, version := Static()
	return StaticPath + version + "/" + name
}
