package wire

import (
	"io"
	"time"
)

// Refusals about attachments and artifacts.
const (
	CodeAttachmentName        Code = "ATTACHMENT_NAME_NOT_ALLOWED"
	CodeAttachmentQuota       Code = "ATTACHMENT_QUOTA_EXCEEDED"
	CodeAttachmentTooLarge    Code = "ATTACHMENT_TOO_LARGE"
	CodeAttachmentUnsupported Code = "ATTACHMENT_TYPE_UNSUPPORTED"
	CodeAttachmentMismatch    Code = "ATTACHMENT_TYPE_MISMATCH"
	CodeArtifactNotFound      Code = "ARTIFACT_NOT_FOUND"
	CodeArtifactNotFinalized  Code = "ARTIFACT_NOT_FINALIZED"
	CodeMediaRefused          Code = "MEDIA_POLICY_REFUSED"
	CodeArtifactOffset        Code = "ARTIFACT_OFFSET_MISMATCH"
)

// Limits of files.
const (
	MaxAttachmentBytes = 25 << 20
	MaxVideoBytes      = 200 << 20
	MaxAttachments     = 8 // Of one message.
)

// The kinds of file.
const (
	FileImage       = "image"
	FilePDF         = "pdf"
	FileText        = "text"
	FileDocument    = "document"
	FileSpreadsheet = "spreadsheet"
	FileAudio       = "audio"
	FileVideo       = "video"
)

// Where a file came from.
const (
	SourceAttachment = "attachment"
	SourceClark      = "clark"
	SourceWeb        = "web"
	SourceWidget     = "widget"
)

// AttachmentRef is a file as a message holds it.
type AttachmentRef struct {
	AttachmentID string `json:"attachmentId"`
	Filename     string `json:"filename"`
	Mime         string `json:"mime" doc:"From the file's bytes."`
	Kind         string `json:"kind" doc:"image, pdf, text, document, spreadsheet, audio or video"`
	SizeBytes    int64  `json:"sizeBytes"`
	SHA256       string `json:"sha256"`
	BlobRef      string `json:"blobRef" doc:"What a widget takes for it."`
	Problem      string `json:"problem,omitempty" doc:"Why Clark cannot read it."`
}

// Attachment is the reply about one.
type Attachment struct {
	Ref AttachmentRef `json:"attachmentRef"`

	LocalProblem string `json:"localProblem,omitempty" doc:"Its problem in Vietnamese or Portuguese, if Accept-Language prefers one."`
}

// ArtifactRef names a stored file. An attachment is an artifact too, under the same id.
type ArtifactRef struct {
	V          int    `json:"v" doc:"1"`
	ArtifactID string `json:"artifactId"`
	Kind       string `json:"kind" doc:"image, pdf, text, document, spreadsheet, audio or video"`
	MimeType   string `json:"mimeType"`
	SizeBytes  int64  `json:"sizeBytes"`
	Name       string `json:"name"`
	Digest     string `json:"digest,omitempty" doc:"sha256: and the hash in hex. Absent until it is finalized."`
}

// Artifact is a stored file, with what is known of it.
type Artifact struct {
	Ref             ArtifactRef `json:"artifactRef"`
	ConversationID  string      `json:"conversationId"`
	Source          string      `json:"source" doc:"attachment, clark, web or widget"`
	SourceOrigin    string      `json:"sourceOrigin,omitempty" doc:"Where it was fetched from."`
	DurationSeconds float64     `json:"durationSeconds,omitempty"`
	Width           int         `json:"width,omitempty"`
	Height          int         `json:"height,omitempty"`
	Pages           int         `json:"pages,omitempty"`
	Problem         string      `json:"problem,omitempty" doc:"Why Clark cannot read it."`
	CreatedAt       time.Time   `json:"createdAt"`
}

// Artifacts is a page of a person's files, newest first.
type Artifacts struct {
	Artifacts  []Artifact `json:"artifacts"`
	NextCursor string     `json:"nextCursor,omitempty"`
	UsedBytes  int64      `json:"usedBytes" doc:"Of all the person's files."`
	LimitBytes int64      `json:"limitBytes"`
}

// ListArtifacts selects files.
type ListArtifacts struct {
	Page
	ConversationID string `query:"conversationId" maxLength:"100"`
	Kind           string `query:"kind" enum:"image,pdf,text,document,spreadsheet,audio,video"`
	Query          string `query:"q" maxLength:"200" doc:"Part of the name."`
}

// NewAttachment is a file in a request of JSON.
type NewAttachment struct {
	ConversationID string `json:"conversationId" maxLength:"100"`
	Filename       string `json:"filename"`
	Mime           string `json:"mime,omitempty" maxLength:"200" doc:"If it is given, the bytes must agree with it."`
	Content        []byte `json:"contentBase64"`
}

// CreateAttachment stores a file, for a message to name.
type CreateAttachment struct {
	Body NewAttachment
}

// UploadAttachment stores a request's body likewise.
type UploadAttachment struct {
	ConversationRef
	Filename string `query:"filename"`
}

// AttachmentID names a file in a request's path.
type AttachmentID struct {
	AttachmentID string `path:"attachmentId" maxLength:"100"`
}

// ArtifactID names a file in a request's path.
type ArtifactID struct {
	ArtifactID string `path:"artifactId" maxLength:"100"`
}

// ExportArtifact downloads a file.
type ExportArtifact struct {
	ArtifactID string `path:"artifactId" maxLength:"100"`
	Body       struct {
		SuggestedName string `json:"suggestedName,omitempty"`
	}
}

// BeginArtifact starts a file that is written in pieces.
type BeginArtifact struct {
	WidgetRef
	Body struct {
		MimeType string `json:"mimeType" maxLength:"200"`
		Name     string `json:"name,omitempty"`
	}
}

// PickArtifact stores a whole file that the person chose for a widget.
type PickArtifact struct {
	WidgetRef
	Body struct {
		Name     string   `json:"name"`
		MimeType string   `json:"mimeType,omitempty" maxLength:"200" doc:"If it is given, the bytes must agree with it."`
		Content  []byte   `json:"contentBase64"`
		Accept   []string `json:"accept,omitempty" maxItems:"16" doc:"The types that it may have, such as text/csv or image/*. The default is any."`
	}
}

// WidgetArtifactRef names a file that was begun for a widget.
type WidgetArtifactRef struct {
	WidgetRef
	ArtifactID string `path:"artifactId" maxLength:"100"`
}

// AppendArtifact adds a piece.
type AppendArtifact struct {
	WidgetArtifactRef
	Body struct {
		Offset  int64  `json:"offset" minimum:"0" doc:"The size so far."`
		Content []byte `json:"contentBase64" doc:"At most 256 KiB."`
	}
}

// Content is a stored file on its way to a client.
type Content struct {
	Ref ArtifactRef
	// Inline lets a browser show it, and not only save it.
	Inline bool
	Bytes  io.ReadSeeker
}
