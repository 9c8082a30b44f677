package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/platform/egress"
	"clark/server/wire"
)

const (
	maxURLLength = 4000
	pageLength   = 40 << 10 // Bytes of text for one call.
)

var fetchBounds = egress.Bounds{Time: 30 * time.Second, Silence: 15 * time.Second, Bytes: 5 << 20}

// Fetch returns a web page as text, from an offset on. A request can carry data out in
// its address, so it is a plain read only if the person's own words name the host.
func (s *Service) Fetch(ctx context.Context, step gate.Step, address string, offset int, personsWords []string) (gate.Outcome, error) {
	return s.gate.Do(ctx, step, func(ctx context.Context) (gate.Operation, error) {
		origin, err := egress.Origin(address)
		if err != nil || len(address) > maxURLLength {
			return gate.Operation{}, wire.Invalid("url must be an http or https address of at most %d characters, without a password", maxURLLength)
		}
		allowed, err := s.workspace.HostAllowed(ctx, userOf(step), origin)
		part := policy.Part{Category: wire.CategoryRead, Origin: origin}
		if !allowed && !names(personsWords, origin) {
			part.Category, part.Unrequested = wire.CategoryExternalWrite, true
		}
		return gate.Operation{
			Operation: wire.Operation{Kind: kindFetch, URL: address}, Description: "Fetch " + address, Parts: []policy.Part{part}, Repeatable: true,
		}, err
	}, func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
		text, failed, err := s.download(ctx, effect.URL)
		if ctx.Err() != nil {
			return gate.Outcome{}, ctx.Err()
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		if errors.Is(err, egress.ErrNotAllowed) {
			err = egress.ErrNotAllowed // Without the address that the name has inside the network.
		}
		if err != nil {
			return gate.Outcome{Text: "The page could not be fetched: " + err.Error(), Failed: true}, nil
		}
		return gate.Outcome{Text: pageOf(text, offset), Failed: failed}, nil
	})
}

var hostLike = regexp.MustCompile(`[\w.@\[\]:-]+`)

// names reports whether a text holds the origin's host as a whole word.
func names(texts []string, origin string) bool {
	_, host, _ := strings.Cut(origin, "://")
	return slices.ContainsFunc(texts, func(text string) bool {
		return slices.ContainsFunc(hostLike.FindAllString(strings.ToLower(text), -1), func(word string) bool {
			return strings.TrimRight(word, ".:") == host
		})
	})
}

// reportForeignRedirect ends at a redirect to another origin, which must pass the gate itself.
func reportForeignRedirect(check func(*http.Request, []*http.Request) error) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, via []*http.Request) error {
		if check(next, via) != nil {
			return http.ErrUseLastResponse
		}
		return nil
	}
}

func (s *Service) download(ctx context.Context, address string) (text string, failed bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", false, err
	}
	request.Header = http.Header{"User-Agent": {"Clark"}, "Accept": {"text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5"}}
	response, err := s.web.Do(request)
	if err != nil {
		return "", false, err
	}
	defer response.Body.Close()
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		return fmt.Sprintf("The page redirects to %s, which was not followed.", next.Redacted()), false, nil
	}
	contentType := response.Header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if !strings.HasPrefix(mediaType, "text/") && !strings.HasSuffix(mediaType, "json") && !strings.HasSuffix(mediaType, "xml") && mediaType != "" {
		return "", false, fmt.Errorf("it is %s, not text", mediaType)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "", false, err
	}
	// The guess looks only at the start, so valid UTF-8 outranks it.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || strings.ToValidUTF8(string(body), "") != string(body) {
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", false, err
		}
	}
	if text = strings.TrimPrefix(string(body), byteOrderMark); strings.Contains(mediaType, "html") {
		text = readable(text, response.Request.URL)
	}
	if response.StatusCode >= http.StatusBadRequest {
		return "HTTP " + response.Status + "\n" + text, true, nil
	}
	return text, false, nil
}

func pageOf(text string, offset int) string {
	start := min(offset, len(text))
	end := min(start+pageLength, len(text))
	page := strings.ToValidUTF8(text[start:end], "")
	if end < len(text) {
		page += fmt.Sprintf("\n[the page has %d bytes; go on from offset %d]", len(text), end)
	}
	return page
}
