package model_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"clark/server/platform/egress"
	"clark/server/wire"
)

func TestRefusalsAreKnownByTheirWords(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		status int
		body   string
		fault  wire.ModelFault
		shown  string
	}{
		"OpenAI out of credit":    {429, `{"error":{"message":"You exceeded your current quota.","code":"insufficient_quota"}}`, wire.FaultKey, "your current quota"},
		"Anthropic out of credit": {400, `{"type":"error","error":{"message":"Your credit balance is too low to access the Anthropic API."}}`, wire.FaultKey, "credit"},
		"Gemini's daily quota":    {429, `{"error":{"message":"Quota.","details":[{"violations":[{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}}`, wire.FaultKey, "Quota."},
		"Gemini's minute quota":   {429, `[{"error":{"message":"You exceeded your current quota, please check your plan and billing details."}}]`, wire.FaultRateLimited, "You exceeded"},
		"Gemini's bad key":        {400, `{"error":{"message":"API key not valid. Please pass a valid API key."}}`, wire.FaultKey, "API key"},
		"OpenAI too long":         {400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`, wire.FaultTooLong, "Too much."},
		"OpenAI over the minute":  {429, `{"error":{"message":"Request too large for gpt-4o on tokens per min (TPM)"}}`, wire.FaultTooLong, "TPM"},
		"Anthropic too long":      {400, `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, wire.FaultTooLong, "210000"},
		"Gemini too long":         {400, `{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}`, wire.FaultTooLong, "(9)"},
		"llama.cpp too long":      {400, `{"error":{"message":"the request exceeds the available context size, try increasing it"}}`, wire.FaultTooLong, "context size"},
		"Ollama's tools":          {400, `{"error":{"message":"library/gemma3:latest does not support tools"}}`, wire.FaultNoTools, "gemma3"},
		"vLLM's tools":            {400, `{"object":"error","message":"\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"}`, wire.FaultNoTools, `"auto"`},
		"llama.cpp's tools":       {500, `{"error":{"code":500,"message":"tools param requires --jinja flag"}}`, wire.FaultNoTools, "jinja"},
		"OpenRouter's tools":      {404, `{"error":{"message":"No endpoints found that support tool use."}}`, wire.FaultNoTools, "No endpoints"},
		"Gemma's tools":           {400, `{"error":{"message":"Function calling is not enabled for models/gemma-3-27b-it"}}`, wire.FaultNoTools, "gemma"},
		"a router's upstream":     {400, `{"error":{"message":"Provider returned error","metadata":{"raw":"bad schema"}}}`, wire.FaultRejected, "error: bad schema"},
		"an error as a string":    {404, `{"error":"model 'x' not found"}`, wire.FaultNoModel, "model 'x'"},
		"plain text":              {404, "404 page not found\n", wire.FaultNoModel, "page not found"},
		"a proxy's page":          {502, `<html>Bad gateway</html>`, wire.FaultOverloaded, "status 502"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, p := range providers {
				if fault := wantFault(t, p.answering(&canned{status: test.status, body: test.body}), hello, test.fault); !strings.Contains(fault.Message, test.shown) {
					t.Errorf("%s showed %q", p.name, fault.Message)
				}
			}
		})
	}
}

func TestRetryAfterIsReadInEveryForm(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "0.5": time.Second / 2, "-1": 0, "soon": 0, "NaN": 0, "1e300": 24 * time.Hour, "Mon, 02 Jan 2006 15:04:05 GMT": 0,
		time.Now().Add(5 * time.Hour).UTC().Format(http.TimeFormat): 5 * time.Hour,
	} {
		got := wantFault(t, openAI.answering(&canned{status: 429, header: http.Header{"Retry-After": {value}}}), hello, wire.FaultRateLimited).RetryAfter
		if got > want || got < want-want/100 {
			t.Errorf("%q gave %v, want %v", value, got, want)
		}
	}
}

func TestTransportFailuresAreClassifiedWithoutTheAddress(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			inner := &net.UnixAddr{Name: "inner.invalid"}
			for err, want := range map[error]wire.ModelFault{
				&net.OpError{Op: "dial", Addr: inner, Err: egress.ErrNotAllowed}: wire.FaultNotAllowed,
				&net.OpError{Op: "dial", Addr: inner, Err: syscall.ECONNREFUSED}: wire.FaultUnreachable,
				&net.DNSError{Err: "no such host", Name: inner.Name}:             wire.FaultUnreachable,
				fmt.Errorf("%w: over 1 byte", egress.ErrTooLarge):                wire.FaultMalformed,
				egress.ErrRedirect: wire.FaultNoModel,
				egress.ErrSilent:   wire.FaultUnreachable,
			} {
				if fault := wantFault(t, p.at("http://inner.invalid", &canned{err: err}), hello, want); strings.Contains(fault.Message, inner.Name) {
					t.Errorf("showed %q", fault.Message)
				}
			}
			wantFault(t, p.answering(&canned{header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, body: "<html>"}), hello, wire.FaultNoModel)
		})
	}
}
