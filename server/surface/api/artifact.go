package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"clark/auth"
	"clark/server/wire"
)

const (
	// maxAttachmentBody holds a file in base64 that is a little over the limit, so that it is refused by name.
	maxAttachmentBody = wire.MaxAttachmentBytes * 3 / 2
	maxPieceBody      = 512 << 10
)

func (a *API) artifactRoutes() {
	const (
		attachment = "/attachments/{attachmentId}"
		artifact   = "/artifacts/{artifactId}"
		ofWidget   = "/conversations/{conversationId}/widgets/{instanceId}/artifacts"
	)
	g, s := a.group("Attachments and artifacts", "The files that you attach, and those that Clark makes."), a.config.Artifacts
	route(g, operation{method: http.MethodPost, path: "/attachments", id: "createAttachment", summary: "Store a file in base64, for a message to name", access: canChat, status: http.StatusCreated, maxBody: maxAttachmentBody}, s.Attach)
	uploadRoute(g, operation{method: http.MethodPost, path: "/conversations/{conversationId}/attachments", id: "uploadAttachment", summary: "Store the request's body, for a message to name", access: canChat, status: http.StatusCreated, maxBody: wire.MaxVideoBytes}, s.Upload)
	route(g, operation{method: http.MethodGet, path: attachment, id: "getAttachment", summary: "Describe an attachment", access: canRead}, s.GetAttachment)
	contentRoute(g, operation{method: http.MethodGet, path: attachment + "/content", id: "readAttachment", summary: "Read an attachment's bytes, or a range of them", access: canRead}, s.AttachmentContent)
	route(g, operation{method: http.MethodGet, path: "/artifacts", id: "listArtifacts", summary: "List your files, newest first", access: canRead}, s.List)
	route(g, operation{method: http.MethodGet, path: artifact, id: "getArtifact", summary: "Describe a file", access: canRead}, s.Get)
	contentRoute(g, operation{method: http.MethodGet, path: artifact + "/content", id: "readArtifact", summary: "Read a file's bytes, or a range of them", access: canRead}, s.Content)
	contentRoute(g, operation{method: http.MethodPost, path: artifact + "/export", id: "exportArtifact", summary: "Download a file", access: person}, s.Export)
	route(g, operation{method: http.MethodDelete, path: artifact, id: "deleteArtifact", summary: "Delete a file", access: person}, s.Delete)

	route(g, operation{method: http.MethodPost, path: ofWidget, id: "beginArtifact", summary: "Begin a file that is written in pieces", access: canChat, status: http.StatusCreated}, a.config.Widgets.BeginArtifact)
	route(g, operation{method: http.MethodPost, path: ofWidget + "/pick", id: "pickArtifact", summary: "Store a file that you chose for a widget", access: person, status: http.StatusCreated, maxBody: maxAttachmentBody}, a.config.Widgets.PickArtifact)
	route(g, operation{method: http.MethodPost, path: ofWidget + "/{artifactId}/chunks", id: "appendArtifact", summary: "Add a piece of up to 256 KiB", access: canChat, maxBody: maxPieceBody}, s.Append)
	route(g, operation{method: http.MethodPost, path: ofWidget + "/{artifactId}/finalize", id: "finalizeArtifact", summary: "Check the file, and end its writing", access: canChat}, s.Finalize)
	route(g, operation{method: http.MethodPost, path: ofWidget + "/{artifactId}/attach", id: "attachArtifact", summary: "Get the file as a message can name it", access: canChat}, s.AsAttachment)
}

// contentRoute registers an operation that answers with a stored file, in such a way that nothing in it runs.
func contentRoute[In any](g group, op operation, fn function[In, wire.Content]) {
	described := g.describe(op)
	described.Responses["200"] = &huma.Response{Description: "The file, under the type that its bytes have.", Content: binaryContent()}
	described.Responses["206"] = &huma.Response{Description: "The range that was asked for.", Content: binaryContent()}
	register(g, described, func(ctx context.Context, caller auth.Caller, in In) (*huma.StreamResponse, error) {
		file, err := fn(ctx, caller, in)
		if err != nil {
			return nil, err
		}
		return &huma.StreamResponse{Body: func(response huma.Context) {
			r, w := humago.Unwrap(response)
			disposition := attachment(file.Ref.Name)
			if file.Inline {
				disposition = "inline" + strings.TrimPrefix(disposition, "attachment")
			}
			header := w.Header()
			header.Set("Content-Type", file.Ref.MimeType)
			header.Set("Content-Disposition", disposition)
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
			header.Set("Cross-Origin-Resource-Policy", "same-origin")
			header.Set("Cache-Control", "private, no-cache")
			header.Set("ETag", `"`+file.Ref.Digest+`"`)
			if strings.Contains(r.Header.Get("Range"), ",") { // Each of many ranges would cost a chunk.
				r.Header.Del("Range")
			}
			control := http.NewResponseController(w)
			http.ServeContent(pacedResponse{w, pacedWriter{w, control}}, r, "", time.Time{}, file.Bytes)
			_ = control.SetWriteDeadline(time.Time{})
		}}, nil
	})
}

type pacedResponse struct {
	http.ResponseWriter
	paced pacedWriter
}

func (p pacedResponse) Write(data []byte) (int, error) { return p.paced.Write(data) }
