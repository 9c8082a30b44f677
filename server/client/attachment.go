package client

import (
	"context"
	"io"
	"net/http"

	"clark/server/wire"
)

// Attach stores a file with a conversation, for a message to name in its AttachmentIDs.
func (c *Client) Attach(ctx context.Context, conversationID, filename string, content io.Reader) (wire.AttachmentRef, error) {
	path := conversationPath(conversationID) + "/attachments" + Query("filename", filename)
	stored, err := Call[wire.Attachment](ctx, c, Request{Method: http.MethodPost, Path: path, Content: content})
	return stored.Ref, err
}
