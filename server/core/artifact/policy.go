package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"clark/server/platform/egress"
	"clark/server/platform/media"
	"clark/server/wire"
)

// The bounds of the media content policy.
const (
	maxOrigins      = 32
	maxRedirects    = 3
	maxAudioSeconds = 3600
	fetchTimeout    = 30 * time.Second
)

// ParseOrigins reads a comma-separated list of bare https origins. One faulty entry voids it.
func ParseOrigins(list string) (origins []string, _ error) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		host, secure := strings.CutPrefix(entry, "https://")
		origin, err := egress.Origin(entry)
		if origins = append(origins, origin); err != nil || !secure || strings.ContainsAny(host, "/?#@*") {
			return nil, fmt.Errorf("entry %d is not a bare https origin, such as https://example.com", len(origins))
		}
	}
	if len(origins) > maxOrigins {
		return nil, fmt.Errorf("it has %d origins, and the limit is %d", len(origins), maxOrigins)
	}
	return origins, nil
}

// breach is a refusal that ends with the rule that was broken.
func breach(rule, format string, args ...any) error {
	return wire.Refuse(http.StatusBadRequest, wire.CodeMediaRefused, "%s (media policy rule: %s)", fmt.Sprintf(format, args...), rule)
}

// Audio returns the recording that props name, once it has passed the policy. One from
// the web is fetched, and kept with the conversation.
func (s *Service) Audio(ctx context.Context, userID, conversationID string, props wire.AudioProps) (File, error) {
	sources := slices.DeleteFunc([]string{props.ArtifactID, props.AttachmentID, props.URL}, func(source string) bool { return source == "" })
	if len(sources) != 1 {
		return File{}, breach("source", "give exactly one of artifactId, attachmentId and url")
	}
	if props.URL != "" {
		return s.fetch(ctx, Draft{UserID: userID, ConversationID: conversationID, Source: wire.SourceWeb}, props.URL)
	}
	f, err := s.Find(ctx, userID, conversationID, sources[0])
	if wire.CodeOf(err) == wire.CodeArtifactNotFound {
		return f, breach("source", "this conversation has no file %q", sources[0])
	} else if err != nil {
		return f, err
	}
	if err := checkAudioType(f.Ref.MimeType); err != nil {
		return f, err
	}
	return f, checkDuration(f.DurationSeconds)
}

func checkAudioType(mediaType string) error {
	if !slices.Contains([]string{media.MP3, media.Ogg, media.WAV, media.WebMAudio}, mediaType) {
		return breach("type-not-allowed", "the file is not MP3, Ogg, WAV or WebM audio")
	}
	return nil
}

func checkDuration(seconds float64) error {
	switch {
	case seconds == 0:
		return breach("duration-unknown", "the file does not say how long it is")
	case seconds > maxAudioSeconds:
		return breach("too-long", "it lasts %.0f s, and the limit is %d s", seconds, maxAudioSeconds)
	}
	return nil
}

func checkAddress(address *url.URL) (origin string, _ error) {
	switch {
	case address.Scheme != "https":
		return "", breach("https-only", "audio is fetched only over https")
	case address.User != nil:
		return "", breach("credentials-in-url", "the address holds a user name or a password")
	}
	origin, err := egress.Origin(address.String())
	if err != nil {
		return "", breach("source", "url is not a usable address")
	}
	return origin, nil
}

// guardFor lets a listed origin be private only if the operator could see that it is.
func guardFor(host string) egress.Guard {
	if _, err := netip.ParseAddr(host); err == nil || strings.EqualFold(host, "localhost") {
		return egress.AnyPrivate()
	}
	return egress.Guard{}
}

func (s *Service) fetch(ctx context.Context, draft Draft, address string) (File, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme == "" {
		return File{}, breach("source", "url is not a usable address")
	}
	origin, err := checkAddress(request.URL)
	if err != nil {
		return File{}, err
	}
	if !slices.Contains(s.config.MediaOrigins, origin) {
		return File{}, breach("origin-not-allowed", "the operator has not listed %s in CLARK_MEDIA_ORIGINS", origin)
	}
	client := guardFor(request.URL.Hostname()).Client(egress.Bounds{Time: fetchTimeout, Silence: fetchTimeout, Bytes: wire.MaxAttachmentBytes})
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error { return checkRedirect(origin, next, len(via)) }
	request.Close = true // The client is not used again.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := client.Do(request)
	if err != nil {
		return File{}, fetchFault(ctx, err)
	}
	defer response.Body.Close()
	if draft.Type, err = checkResponse(response); err != nil {
		return File{}, err
	}
	if draft.Name, draft.sourceDetail = path.Base(request.URL.Path), origin; checkName(draft.Name) != nil {
		draft.Name = "audio"
	}
	draft.vet = func(info media.Info) error {
		if info.Type != draft.Type {
			return breach("type-mismatch", "it was sent as %s, but its bytes are %s", draft.Type, info.Type)
		}
		return checkDuration(info.Seconds)
	}
	return s.Store(ctx, draft, download{response.Body, func(err error) error { return fetchFault(ctx, err) }})
}

func checkRedirect(origin string, next *http.Request, count int) error {
	next.Header.Del("Referer")
	next.Close = true
	switch to, err := checkAddress(next.URL); {
	case err != nil:
		return err
	case to != origin:
		return breach("redirect-off-origin", "%s redirected to another origin", origin)
	case count > maxRedirects:
		return breach("too-many-redirects", "%s redirected more than %d times", origin, maxRedirects)
	}
	return nil
}

func checkResponse(response *http.Response) (mediaType string, _ error) {
	switch encoding := response.Header.Get("Content-Encoding"); {
	case response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone:
		return "", breach("not-found", "there is no file at that address")
	case response.StatusCode != http.StatusOK:
		return "", breach("fetch-failed", "the server answered with status %d", response.StatusCode)
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		return "", breach("type-mismatch", "the server sent the file compressed")
	case response.ContentLength > wire.MaxAttachmentBytes:
		return "", audioTooLarge()
	}
	mediaType, _ = declaredType(response.Header.Get("Content-Type")) // An unknown one is no audio.
	return mediaType, checkAudioType(mediaType)
}

func audioTooLarge() error {
	return breach("too-large", "the file is over the limit of %d MiB", wire.MaxAttachmentBytes>>20)
}

// fetchFault names the rule behind a failed request or read.
func fetchFault(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*wire.Error](err)
	switch network, ok := errors.AsType[net.Error](err); {
	case refused:
		return refusal
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, egress.ErrNotAllowed):
		return breach("private-address", "the origin's name leads to a private or reserved address")
	case errors.Is(err, egress.ErrTooLarge):
		return audioTooLarge()
	case errors.Is(err, egress.ErrSilent) || ok && network.Timeout():
		return breach("timeout", "the file did not arrive within %v", fetchTimeout)
	}
	return breach("fetch-failed", "the server could not be reached, or the transfer broke off")
}

// download tells a body's faults apart from those of storing it.
type download struct {
	body  io.Reader
	fault func(error) error
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.fault(err)
	}
	return n, err
}
