// Package redact hides text that has the shape of a credential. It is a net for
// what was pasted or printed by accident; stored secrets are masked by value where
// they are used.
package redact

import (
	"regexp"
	"strings"
)

// Mask stands where a credential was.
const Mask = "[redacted]"

// shape masks the first group of its pattern, if confirm is nil or agrees.
type shape struct {
	pattern *regexp.Regexp
	confirm func(value string) bool
}

var shapes = []shape{
	{regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----\s*[A-Za-z0-9+/=].*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z))`), nil},
	{regexp.MustCompile(`\b(eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*)`), nil},
	{regexp.MustCompile(`(?i)\b(?:Bearer|Authorization: Basic)\s+([\w.~+/=-]{10,})`), nil},
	{regexp.MustCompile(`\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|gh[pousr]_\w{20,}|github_pat_\w{20,})`), nil},
	{regexp.MustCompile(`\b((?:clark|clarkapp|clarkrefresh|session|enrol)(?:_[a-z0-9]{26}){2,3})`), nil},
	{regexp.MustCompile(`://[^\s/:@]+:([^\s/@]+)@`), nil},
	{regexp.MustCompile(`\b((?:sk|pk|rk|ghp|gho|npm|glpat|xox[baprs])[-_][\w-]{16,})`), func(value string) bool {
		return mixed(value) && unbrokenRun.MatchString(value)
	}},
	{regexp.MustCompile(`(?i)\b((?:api|key|token|secret)[-_][a-z0-9]{16,})`), mixed},
	{regexp.MustCompile(`(?i)(?:token|secret|secret[_-]access[_-]key|api[_-]?key|password|passwd)["']?\s*[:=]\s*("[^"\n]{6,}"|'[^'\n]{6,}'|[^\s"',;&]{6,})`), assigned},
}

var (
	unbrokenRun = regexp.MustCompile(`[A-Za-z0-9]{10}`)
	// What follows "password =" in code, rather than in a configuration.
	reference = regexp.MustCompile(`^["']?(?:\$|\{\{|<|\[redacted)|^[A-Za-z_][\w.]*\(|^[A-Za-z_]+(?:\.[A-Za-z_]+)+$`)
)

func mixed(value string) bool { return strings.ContainsAny(value, "0123456789") }

func assigned(value string) bool {
	return !reference.MatchString(value) && (mixed(value) || len(value) >= 16 || value[0] == '"' || value[0] == '\'')
}

// Credentials returns text with each credential replaced by Mask.
func Credentials(text string) string {
	for _, s := range shapes {
		var out strings.Builder
		copied := 0
		for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			if start, end := match[2], match[3]; s.confirm == nil || s.confirm(text[start:end]) {
				out.WriteString(text[copied:start] + Mask)
				copied = end
			}
		}
		if copied > 0 {
			text = out.String() + text[copied:]
		}
	}
	return text
}
