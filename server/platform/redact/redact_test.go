package redact_test

import (
	"strings"
	"testing"

	"clark/server/platform/redact"
)

func TestCredentialsAreMasked(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Authorization: Bearer abcdefghijkl now":          "Authorization: Bearer [redacted] now",
		"postgres://app:hunter2@db/app":                   "postgres://app:[redacted]@db/app",
		"key AKIA" + strings.Repeat("A", 16) + ".":        "key [redacted].",
		"OPENAI=sk-proj-" + strings.Repeat("a1", 10):      "OPENAI=[redacted]",
		"ghp_" + strings.Repeat("x", 36):                  "[redacted]",
		"eyJhbGciOi.eyJzdWIiOi.c2ln":                      "[redacted]",
		`{"client_secret": "opensesame", "a": 1}`:         `{"client_secret": [redacted], "a": 1}`,
		"export DB_PASSWORD=hunter22; ls":                 "export DB_PASSWORD=[redacted]; ls",
		"a\n-----BEGIN RSA PRIVATE KEY-----\nMIIB\ncut o": "a\n[redacted]",
	} {
		if got := redact.Credentials(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestCodeAndIdentifiersAreLeftAlone(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"token_refresh_worker_2", "password: string", "password = readPassword(stdin2)", "api_key: ${API_KEY_1}", `password: "<your password>"`,
		"client_secret = config.oauth.clientSecret", "commit 3f786850e387550fdab836ed7e6dc881de23001b", "https://example.com:8443/a@b", "sk-learn-is-a-library-name",
	} {
		if got := redact.Credentials(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
