package client

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
)

// InProcess returns a client that calls a handler directly, on behalf of whoever is
// at remoteAddr. Replies stream, and a request's context reaches the handler. A
// handler's panic goes to log and breaks only its own reply.
func InProcess(handler http.Handler, log *slog.Logger, token, remoteAddr string) *Client {
	return &Client{URL: "http://clark.invalid", Token: token, HTTP: &http.Client{Transport: handlerTransport{handler, log, remoteAddr}}}
}

type handlerTransport struct {
	handler    http.Handler
	log        *slog.Logger
	remoteAddr string
}

func (t handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	served := request.Clone(ctx)
	served.RemoteAddr, served.RequestURI = t.remoteAddr, request.URL.RequestURI()
	if served.Body == nil {
		served.Body = http.NoBody
	}
	reader, writer := io.Pipe()
	body := &pipedBody{PipeReader: reader, cancel: cancel, ended: make(chan struct{})}
	w := &pipedWriter{PipeWriter: writer, header: http.Header{}, started: make(chan struct{})}
	go func() {
		defer close(body.ended)
		defer served.Body.Close()
		defer func() {
			if fault := recover(); fault != nil {
				t.log.ErrorContext(ctx, "a handler panicked", "panic", fmt.Sprint(fault), "stack", string(debug.Stack()))
				w.WriteHeader(http.StatusInternalServerError)
				writer.CloseWithError(io.ErrUnexpectedEOF)
			}
		}()
		t.handler.ServeHTTP(w, served)
		w.Flush()
		writer.Close()
	}()
	<-w.started // A handler returns once its context has ended.
	return &http.Response{StatusCode: w.status, Header: w.sent, Body: body, ContentLength: -1, Request: request}, nil
}

// pipedWriter hands each write to the reader, and waits for it to be taken.
type pipedWriter struct {
	*io.PipeWriter
	header, sent http.Header
	status       int
	started      chan struct{}
}

func (w *pipedWriter) Header() http.Header { return w.header }

func (w *pipedWriter) WriteHeader(status int) {
	if w.status == 0 {
		w.status, w.sent = status, w.header.Clone()
		close(w.started)
	}
}

func (w *pipedWriter) Flush() { w.WriteHeader(http.StatusOK) }

func (w *pipedWriter) Write(data []byte) (int, error) {
	w.Flush()
	return w.PipeWriter.Write(data)
}

// pipedBody owns the handler's goroutine.
type pipedBody struct {
	*io.PipeReader
	cancel func()
	ended  chan struct{}
}

func (b *pipedBody) Close() error {
	b.cancel()
	err := b.PipeReader.Close()
	<-b.ended
	return err
}
