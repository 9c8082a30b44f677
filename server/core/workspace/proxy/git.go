package proxy

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// gitHost is a name that only this proxy knows. Git is told to ask it over plain HTTP
// for every remote, so that the proxy sees the request and can add a token.
const gitHost = "git.clark.invalid"

const (
	fetchService = "git-upload-pack"
	pushService  = "git-receive-pack"

	// Hosts that take tokens accept any user name, and this one is GitHub's own.
	defaultGitUser = "x-access-token"
	maxGitError    = 2 << 10
)

// GitEnvironment returns the variables that send git through the proxy. The remotes
// that a repository stores stay as they are.
func GitEnvironment() map[string]string {
	rewrites := [][2]string{{"https", "https://"}, {"http", "http://"}, {"scp", "git@"}, {"ssh", "ssh://git@"}}
	env := map[string]string{"GIT_CONFIG_COUNT": strconv.Itoa(len(rewrites))}
	for i, rewrite := range rewrites {
		env["GIT_CONFIG_KEY_"+strconv.Itoa(i)] = "url.http://" + gitHost + "/" + rewrite[0] + "/.insteadOf"
		env["GIT_CONFIG_VALUE_"+strconv.Itoa(i)] = rewrite[1]
	}
	return env
}

var sshPort = regexp.MustCompile(`^([^/:]+):\d+/`)

// remoteOf undoes the rewriting. Remotes for SSH are reached over https.
func remoteOf(rewritten *url.URL) (*url.URL, error) {
	form, rest, _ := strings.Cut(strings.TrimPrefix(rewritten.RequestURI(), "/"), "/")
	switch form {
	case "scp":
		host, path, _ := strings.Cut(rest, ":")
		form, rest = "https", host+"/"+strings.TrimPrefix(path, "/")
	case "ssh":
		form, rest = "https", sshPort.ReplaceAllString(rest, "$1/")
	}
	return url.Parse(form + "://" + rest)
}

func pushes(target *url.URL) bool {
	return strings.HasSuffix(target.Path, "/"+pushService) || slices.Contains(target.Query()["service"], pushService)
}

var repositoryPath = regexp.MustCompile(`^(?:/[\pL\pN_~+@ .-]+)+$`)

// speaksGit reports whether a request is one of the four of git's smart protocol, and
// cannot be read as a call of the host's API.
func speaksGit(r *http.Request, target *url.URL) bool {
	segments := strings.Split(target.Path, "/")
	elsewhere := func(segment string) bool { return strings.Trim(segment, ". ") == "" || segment == "-" }
	if !repositoryPath.MatchString(target.Path) || slices.ContainsFunc(segments[1:], elsewhere) || strings.EqualFold(segments[1], "api") {
		return false
	}
	return slices.ContainsFunc([]string{fetchService, pushService}, func(service string) bool {
		if r.Method == http.MethodGet {
			return strings.HasSuffix(target.Path, "/info/refs") && target.RawQuery == "service="+service
		}
		return r.Method == http.MethodPost && strings.HasSuffix(target.Path, "/"+service) && target.RawQuery == "" &&
			r.Header.Get("Content-Type") == "application/x-"+service+"-request"
	})
}

// Token is what a git host is told in the person's name. The zero value is none.
type Token struct {
	User, Secret string
}

// sign adds the token, and drops every header that could make the host do more than git asks.
func (t Token) sign(r *http.Request) {
	r.URL.RawPath = ""
	r.Header = only(r.Header, "Accept", "Content-Encoding", "Content-Type", "Git-Protocol", "User-Agent")
	r.SetBasicAuth(cmp.Or(t.User, defaultGitUser), t.Secret)
}

// screen lets through git's answers and short errors, but no page or cookie that the token earned.
func (t Token) screen(response *http.Response) {
	response.Header = only(response.Header, "Content-Type", "Location")
	kind := response.Header.Get("Content-Type")
	if response.StatusCode == http.StatusOK && strings.HasPrefix(kind, "application/x-git-") {
		return
	}
	defer response.Body.Close()
	text := "The host answered " + strconv.Itoa(response.StatusCode) + ".\n"
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized: // Git would ask for a password.
		response.StatusCode, text = http.StatusForbidden, "The host refused the stored git token. The person can replace it in Settings, under Secrets.\n"
	case status < http.StatusMultipleChoices:
		response.StatusCode, text = http.StatusBadGateway, "The host did not answer as a git server does.\n"
	case status >= http.StatusBadRequest && strings.HasPrefix(kind, "text/plain"):
		if said, err := io.ReadAll(io.LimitReader(response.Body, maxGitError)); err == nil && len(said) < maxGitError {
			encoded := strings.TrimPrefix(response.Request.Header.Get("Authorization"), "Basic ")
			text = strings.NewReplacer(encoded, "[token]", t.Secret, "[token]").Replace(string(said))
		}
	}
	response.Header.Set("Content-Type", "text/plain; charset=utf-8")
	response.Body, response.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
}

// keepInProxy rewrites a redirect as git's own addresses are, since git does not.
func keepInProxy(response *http.Response) {
	if to, err := response.Location(); err == nil {
		response.Header.Set("Location", "http://"+gitHost+"/"+to.Scheme+"/"+to.Host+to.RequestURI())
	}
}

func only(header http.Header, names ...string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if value := header.Get(name); value != "" {
			kept.Set(name, value)
		}
	}
	return kept
}
