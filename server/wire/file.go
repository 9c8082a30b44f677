package wire

import (
	"io"
	"time"
)

// CodeFileExists refuses an upload that would replace a file without being told to.
const CodeFileExists Code = "FILE_EXISTS"

// MaxUploadBytes bounds one uploaded file.
const MaxUploadBytes = 256 << 20

// FileRef names a file or folder in a request's query.
type FileRef struct {
	Path     string `query:"path" maxLength:"4096" doc:"Absolute, relative to /workspace, or PROJECT:relative/path."`
	RunnerID string `query:"runnerId" maxLength:"100" doc:"A machine's id, or sandbox. The default is the one that holds the path."`
}

// File is a file or folder on a runner.
type File struct {
	Name       string    `json:"name"`
	Path       string    `json:"path" doc:"Absolute."`
	Folder     bool      `json:"folder"`
	Size       int64     `json:"size"`
	ModifiedAt time.Time `json:"modifiedAt,omitzero"`
}

// Folder is what a folder holds: folders first, then by name.
type Folder struct {
	RunnerID  string `json:"runnerId"`
	Path      string `json:"path"`
	Parent    string `json:"parent,omitempty" doc:"Absent at a root."`
	Files     []File `json:"files"`
	Truncated bool   `json:"truncated" doc:"The folder holds more than is listed."`
}

// UploadFile stores a request's body as a file, and makes the folders above it.
type UploadFile struct {
	FileRef
	Overwrite bool `query:"overwrite" doc:"Replace a file that exists."`
}

// Download is a file on its way to a client, who closes Content.
type Download struct {
	Name      string
	MediaType string // The default says nothing of the content.
	Content   io.ReadCloser
}
