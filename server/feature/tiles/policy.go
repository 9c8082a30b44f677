package tiles

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"clark/server/core/prefs"
	"clark/server/platform/egress"
	"clark/server/wire"
)

const (
	maxOriginLength      = 300
	maxTemplateLength    = 300
	maxAttributionLength = 200
	maxNameLength        = 64
	maxZoom              = 19
)

// Policy names a person's provider. It is null, and maps are offline, until they choose one.
var Policy = prefs.Key[*wire.TilePolicy]{
	Name: "maps.tilePolicy", Guards: true, Default: func() *wire.TilePolicy { return nil }, Check: checkPolicy,
}

// checkPolicy also gives the origin its one spelling, so that it can be compared with a key's.
// No refusal quotes what it was given, since a key may have been pasted there.
func checkPolicy(policy *wire.TilePolicy) (err error) {
	if policy.Origin, err = parseOrigin(policy.Origin); err != nil {
		return err
	}
	switch text := policy.Attribution; {
	case strings.TrimSpace(text) == "" || len(utf16.Encode([]rune(text))) > maxAttributionLength:
		return fmt.Errorf("attribution must credit the provider in 1 to %d characters", maxAttributionLength)
	case strings.ContainsFunc(text, wire.Hidden) || strings.ContainsAny(text, "\n\t"):
		return errors.New("attribution must be one line, without hidden characters")
	case policy.MaxZoom == nil || *policy.MaxZoom < 0 || *policy.MaxZoom > maxZoom:
		return fmt.Errorf("maxZoom must be a whole number from 0 to %d", maxZoom)
	}
	return cmp.Or(checkTemplate(policy.Template), checkCredential(policy))
}

func parseOrigin(text string) (string, error) {
	text = strings.TrimSuffix(strings.TrimSpace(text), "/")
	_, host, _ := strings.Cut(text, "://")
	origin, err := egress.Origin(text)
	if err != nil || len(text) > maxOriginLength || !madeOf(host, ".-_:[]") {
		return "", errors.New("origin must be only a scheme, a host and perhaps a port, such as https://tiles.example.com")
	}
	parsed, _ := url.Parse(origin) // Origin wrote it.
	address, _ := netip.ParseAddr(parsed.Hostname())
	if parsed.Scheme != "https" && parsed.Hostname() != "localhost" && !address.IsLoopback() {
		return "", errors.New("origin must start with https://, unless it is a loopback address")
	}
	return origin, nil
}

func checkTemplate(template string) error {
	if len(template) > maxTemplateLength || !strings.HasPrefix(template, "/") || strings.HasPrefix(template, "//") {
		return fmt.Errorf("template must be a path that starts with one /, of at most %d characters, such as /{z}/{x}/{y}.png", maxTemplateLength)
	}
	for _, placeholder := range []string{"{z}", "{x}", "{y}"} {
		if strings.Count(template, placeholder) != 1 {
			return errors.New("template must hold each of {z}, {x} and {y} once")
		}
	}
	if !madeOf(square{}.fill(template), "/._~-=&?") {
		return errors.New("template may hold only letters, digits and / . _ ~ - = & ? around {z}, {x} and {y}")
	}
	for _, name := range queryNames(template) {
		for _, word := range []string{"key", "token", "secret", "sig", "auth", "pass", "credential", "session"} {
			if strings.Contains(strings.ToLower(name), word) {
				return fmt.Errorf("template has a query parameter whose name holds %q: leave it out, and save the key on its own, where it is never shown", word)
			}
		}
	}
	return nil
}

func queryNames(template string) (names []string) {
	_, query, _ := strings.Cut(template, "?")
	for _, pair := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == '?' }) {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}

// ownHeaders steer a request, or are the proxy's to set.
var ownHeaders = []string{
	"accept", "accept-encoding", "connection", "content-length", "expect", "host", "keep-alive",
	"proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", "user-agent",
}

func checkCredential(policy *wire.TilePolicy) error {
	credential := policy.Credential
	if credential == nil {
		return nil
	}
	switch name := credential.Header + credential.Query; {
	case credential.Secret != wire.TileSecret:
		return fmt.Errorf("credential.secret must be %q, the name of the saved key", wire.TileSecret)
	case (credential.Header == "") == (credential.Query == ""):
		return errors.New("the key goes in exactly one of a header and a query parameter")
	case len(name) > maxNameLength || !madeOf(name, "-_."):
		return fmt.Errorf("the name of the key's header or query parameter must be at most %d letters, digits and - _ . characters", maxNameLength)
	case slices.Contains(ownHeaders, strings.ToLower(credential.Header)):
		return errors.New("that header cannot carry a key")
	case credential.Query != "" && slices.Contains(queryNames(policy.Template), credential.Query):
		return errors.New("template must not hold the key's query parameter, which is added for you")
	}
	return nil
}

// madeOf reports that a text has only ASCII letters, digits and some other characters.
func madeOf(text, others string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+others) == ""
}
