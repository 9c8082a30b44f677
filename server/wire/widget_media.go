package wire

import (
	"strings"
	"time"
)

// FileID returns the id in a reference such as artifact:ID or attachment:ID. An id stands for itself.
func FileID(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "artifact:"), "attachment:")
}

// FileProps describe a file, and offer it if it is held.
type FileProps struct {
	Title       string `json:"title,omitempty" maxLength:"200"`
	Name        string `json:"name" maxLength:"510"`
	MediaType   string `json:"mediaType,omitempty" maxLength:"200"`
	SizeBytes   int64  `json:"sizeBytes,omitempty" minimum:"0"`
	Summary     string `json:"summary,omitempty" maxLength:"500" format:"multiline"`
	ArtifactRef string `json:"artifactRef,omitempty" maxLength:"100" doc:"The id of a file of this conversation, which the person can then download."`
}

// ImageProps show one picture.
type ImageProps struct {
	Title    string `json:"title,omitempty" maxLength:"200"`
	ImageRef string `json:"imageRef" maxLength:"100" doc:"The id of a picture of this conversation."`
	Alt      string `json:"alt" maxLength:"300"`
	Width    int    `json:"width,omitempty" readOnly:"true"`
	Height   int    `json:"height,omitempty" readOnly:"true"`
}

// GalleryProps show pictures, of which one is selected.
type GalleryProps struct {
	Title     string   `json:"title,omitempty" maxLength:"200"`
	ImageRefs []string `json:"imageRefs,omitempty" maxItems:"48" maxLength:"100" doc:"Ids of pictures of this conversation: up to 48, or 24 in a carousel. In an overview the person's newest pictures are shown instead."`
	Alts      []string `json:"alts,omitempty" maxItems:"48" maxLength:"300" doc:"One for each. The default is the files' names."`
}

// PictureChoice is the event and the state of a gallery or a carousel.
type PictureChoice struct {
	SelectedIndex int `json:"selectedIndex" minimum:"0"`
}

// AudioProps play a recording. A model names exactly one source.
type AudioProps struct {
	Title        string `json:"title" maxLength:"200"`
	Transcript   string `json:"transcript,omitempty" maxLength:"4000" format:"verbatim"`
	ArtifactID   string `json:"artifactId,omitempty" maxLength:"100"`
	AttachmentID string `json:"attachmentId,omitempty" maxLength:"100"`
	URL          string `json:"url,omitempty" maxLength:"2000" doc:"Fetched only from an origin that the operator has listed."`

	AudioRef        string  `json:"audioRef,omitempty" readOnly:"true"`
	MimeType        string  `json:"mimeType,omitempty" readOnly:"true"`
	DurationSeconds float64 `json:"durationSeconds,omitempty" readOnly:"true"`
	SizeBytes       int64   `json:"sizeBytes,omitempty" readOnly:"true"`
	SourceOrigin    string  `json:"sourceOrigin,omitempty" readOnly:"true"`
}

// VideoProps play a video.
type VideoProps struct {
	Title     string `json:"title,omitempty" maxLength:"200"`
	VideoRef  string `json:"videoRef" maxLength:"100" doc:"The id of an MP4 or WebM file of this conversation."`
	Alt       string `json:"alt" maxLength:"300"`
	PosterRef string `json:"posterRef,omitempty" maxLength:"100" doc:"The id of a picture."`

	DurationSeconds float64 `json:"durationSeconds,omitempty" readOnly:"true"`
}

// The statuses of a player.
const (
	Playing = "playing"
	Paused  = "paused"
	Ended   = "ended"
)

// Playback is where a player stands, in seconds.
type Playback struct {
	Status   string    `json:"status" enum:"playing,paused,ended"`
	Position float64   `json:"position" minimum:"0" maximum:"1000000"`
	Duration float64   `json:"duration" minimum:"0" maximum:"1000000"`
	SavedAt  time.Time `json:"savedAt,omitzero" readOnly:"true"`
	// Ref is the recording that was played, since new props can name another.
	Ref string `json:"ref,omitempty" readOnly:"true"`
}

// DocumentProps preview a file's text. A model names exactly one source.
type DocumentProps struct {
	Title        string `json:"title,omitempty" maxLength:"200"`
	ArtifactID   string `json:"artifactId,omitempty" maxLength:"100"`
	AttachmentID string `json:"attachmentId,omitempty" maxLength:"100"`

	Name        string   `json:"name,omitempty" readOnly:"true"`
	MimeType    string   `json:"mimeType,omitempty" readOnly:"true"`
	DocumentRef string   `json:"documentRef,omitempty" readOnly:"true"`
	Pages       []string `json:"pages,omitempty" readOnly:"true"`
	SourcePages int      `json:"sourcePages,omitempty" readOnly:"true"`
	TotalChars  int      `json:"totalChars" readOnly:"true" required:"false"`
	Truncated   bool     `json:"truncated" readOnly:"true" required:"false"`
}

// PageChoice is the event and the state of a document.
type PageChoice struct {
	Page int `json:"page" minimum:"0"`
}

// The views of the widgets that show files.
type (
	// FileView is a card to download a file from.
	FileView = View[FileProps, None, None]
	// ImageView is one picture.
	ImageView = View[ImageProps, None, None]
	// GalleryView is a gallery or a carousel.
	GalleryView = View[GalleryProps, PictureChoice, None]
	// AudioView is a recording with its transcript.
	AudioView = View[AudioProps, Playback, None]
	// VideoView is a video with its poster.
	VideoView = View[VideoProps, Playback, None]
	// DocumentView is the first pages of a file's text.
	DocumentView = View[DocumentProps, PageChoice, None]
)
