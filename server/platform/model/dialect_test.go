package model_test

import (
	"net/http"
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/platform/model"
	"clark/server/wire"
)

// deltas is a whole stream of Chat Completions.
func deltas(each ...string) *canned {
	for i, delta := range each {
		each[i] = `{"choices":[{"delta":` + delta + `}],"error":null}`
	}
	return events(append(each, "[DONE]")...)
}

func TestToolCallFragmentsAreKeptApart(t *testing.T) {
	t.Parallel()
	// Each fragment is its fields, whether it has the name, and its arguments.
	type fragment struct {
		fields string
		named  bool
		args   string
	}
	const one, two = `"{\"q\":1}"`, `"{\"q\":2}"`
	for name, test := range map[string]struct {
		fragments []fragment
		a, b      string
	}{
		"always index 0":   {[]fragment{{`"index":0,"id":"a",`, true, one}, {`"index":0,"id":"b",`, true, `"{\"q\""`}, {`"index":0,`, false, `":2}"`}}, "a", "b"},
		"no index":         {[]fragment{{`"id":"a",`, true, one}, {`"id":"b",`, true, `"{\"q\""`}, {``, false, `":2}"`}}, "a", "b"},
		"interleaved":      {[]fragment{{`"index":0,"id":"a",`, true, `""`}, {`"index":1,"id":"b",`, true, two}, {`"index":0,`, false, one}}, "a", "b"},
		"no ids":           {[]fragment{{`"index":0,`, true, one}, {`"index":0,`, true, two}}, "", ""},
		"one id for both":  {[]fragment{{`"index":0,"id":"a",`, true, one}, {`"index":1,"id":"a",`, true, two}}, "a", "a"},
		"all said again":   {[]fragment{{`"id":"a",`, true, `"{\"q\""`}, {`"id":"a",`, true, `":1}"`}, {`"id":"a",`, true, `""`}, {`"id":"b",`, true, two}}, "a", "b"},
		"objects, no text": {[]fragment{{`"id":"a",`, true, `{"q":1}`}, {`"id":"b",`, true, `{"q":2}`}}, "a", "b"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var each []string
			for _, f := range test.fragments {
				named := map[bool]string{true: `"name":"lookup",`}[f.named]
				each = append(each, `{"tool_calls":[{`+f.fields+`"function":{`+named+`"arguments":`+f.args+`}}]}`)
			}
			same(t, mustStream(t, openAI.answering(deltas(each...)), hello).Parts, []model.Part{call(test.a, `{"q":1}`), call(test.b, `{"q":2}`)})
		})
	}
}

func TestReasoningGoesBackTheWayItCame(t *testing.T) {
	t.Parallel()
	for field, test := range map[string]struct {
		deltas []string
		want   string
	}{
		"reasoning_content": {[]string{`{"reasoning_content":"a","reasoning":"a"}`, `{"reasoning_content":"b"}`}, `"ab"`},
		"reasoning":         {[]string{`{"reasoning":"a"}`, `{"reasoning":"b"}`}, `"ab"`},
		"reasoning_details": {[]string{
			`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","format":"f"}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","text":"b"}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","signature":"s","format":null},{"type":"reasoning.encrypted","data":"d"}]}`,
		}, `[{"format":"f","signature":"s","text":"ab","type":"reasoning.text"},{"data":"d","type":"reasoning.encrypted"}]`},
	} {
		response := mustStream(t, openAI.answering(deltas(append(test.deltas, `{"content":"c"}`)...)), hello)
		same(t, response.Parts[0].Text, "ab")
		want := map[string]string{"reasoning_content": "", "reasoning": "", "reasoning_details": "", "content": `"c"`}
		want[field] = test.want
		wantFields(t, openAI.sends(t, continued(response.Parts)).Get("messages.1"), want)
	}
}

func TestCompatibleServersMayAnswerInOtherShapes(t *testing.T) {
	t.Parallel()
	mislabelled := deltas(`{"content":"Hi"}`)
	mislabelled.header.Set("Content-Type", "application/json")
	for _, answer := range []*canned{
		{header: http.Header{"Content-Type": {"application/json"}}, body: "\n" + `{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}`},
		mislabelled,
		events(`{"choices":[]}`, `{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}`),
		deltas(`{"content":null}`, `{"content":[{"type":"text","text":"Hi"}]}`),
		deltas(`{"refusal":"Hi"}`),
	} {
		same(t, mustStream(t, openAI.answering(answer), hello).Parts, []model.Part{text("Hi")})
	}
	wantFault(t, openAI.answering(&canned{body: `{"error":{"code":429,"message":"Slow down."}}`}), hello, wire.FaultRateLimited)
}

func TestOnlyOpenAIGetsItsOwnFields(t *testing.T) {
	t.Parallel()
	request := model.Request{Model: "m", Messages: hello.Messages, MaxOutputTokens: 9, CacheKey: "k", Reasoning: "low"}
	wantFields(t, openAI.sends(t, request), map[string]string{
		"max_completion_tokens": "9", "max_tokens": "", "prompt_cache_key": `"k"`, "reasoning_effort": `"low"`, "stream_options.include_usage": "true",
	})
	var other canned
	_, _ = openAI.at("http://other.invalid", &other).Stream(t.Context(), request, ignore)
	wantFields(t, other.sent, map[string]string{"max_completion_tokens": "", "max_tokens": "9", "prompt_cache_key": ""})
}

func TestReasoningIsTurnedOffWhereItExcludesTools(t *testing.T) {
	t.Parallel()
	client := openAI.serving(t, scripted.New(func(r scripted.Request) scripted.Reply {
		if !strings.Contains(string(r.Raw), `"reasoning_effort":"none"`) {
			return scripted.Reply{scripted.Refuse(400, "Function tools with reasoning_effort are not supported for m in /v1/chat/completions.")}
		}
		return scripted.Reply{scripted.Text(r.Tools...)}
	}))
	same(t, mustStream(t, client, model.Request{Model: "m", Messages: hello.Messages, Tools: []model.Tool{lookup}}).Parts, []model.Part{text("lookup")})
}

func TestUsageIncludesTheCacheAndReasoning(t *testing.T) {
	t.Parallel()
	same(t, mustStream(t, openAI.answering(events(
		`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"total_tokens":109,"prompt_tokens_details":{"cached_tokens":80}}}`, "[DONE]",
	)), hello).Usage, model.Usage{Input: 100, Output: 9, CacheRead: 80})
	same(t, mustStream(t, claude.answering(events(
		`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":80,"cache_creation_input_tokens":15,"output_tokens":1}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}}`, `{"type":"message_stop"}`,
	)), hello).Usage, model.Usage{Input: 100, Output: 9, CacheRead: 80, CacheWrite: 15})
	same(t, mustStream(t, google.answering(events(
		`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":80,"candidatesTokenCount":5,"thoughtsTokenCount":4}}`,
	)), hello).Usage, model.Usage{Input: 100, Output: 9, CacheRead: 80})
}

func TestASafetyStopIsNamed(t *testing.T) {
	t.Parallel()
	for reason, client := range map[string]model.Client{
		"content_filter":     openAI.answering(events(`{"choices":[{"delta":{},"finish_reason":"content_filter"}]}`, "[DONE]")),
		"refusal":            claude.answering(events(`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, `{"type":"message_stop"}`)),
		"SAFETY":             google.answering(events(`{"candidates":[{"finishReason":"SAFETY"}]}`)),
		"PROHIBITED_CONTENT": google.answering(events(`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`)),
	} {
		same(t, wantFault(t, client, hello, wire.FaultRejected), *model.Declined(reason))
	}
}

func TestEachModelIsAskedToThinkInItsOwnWay(t *testing.T) {
	t.Parallel()
	const config = "generationConfig.thinkingConfig"
	for _, test := range []struct {
		provider         provider
		model, reasoning string
		limit            int
		want             map[string]string
	}{
		{claude, "claude-3-5-haiku-latest", "", 0, map[string]string{"thinking": "", "max_tokens": "8192"}},
		{claude, "claude-sonnet-4-20250514", "low", 0, map[string]string{"thinking.budget_tokens": "2048", "max_tokens": "32000"}},
		{claude, "claude-haiku-4-5", "high", 4000, map[string]string{"thinking.budget_tokens": "2000", "max_tokens": "4000"}},
		{claude, "claude-haiku-4-5", "high", 1000, map[string]string{"thinking": ""}},
		{claude, "claude-opus-4-7", "", 0, map[string]string{"thinking": "", "output_config": ""}},
		{claude, "claude-opus-4-7", "medium", 0, map[string]string{"thinking.type": `"adaptive"`, "output_config.effort": `"medium"`, "thinking.block_binding": ""}},
		{claude, "claude-opus-5-5", "", 0, map[string]string{"thinking.display": `"summarized"`, "thinking.block_binding.prefix_mismatch_behavior": `"drop_block"`}},
		{google, "gemini-2.0-flash", "low", 9, map[string]string{config: "", "generationConfig.maxOutputTokens": "9"}},
		{google, "gemini-2.5-flash", "low", 0, map[string]string{config: `{"includeThoughts":true,"thinkingBudget":2048}`}},
		{google, "gemini-3-flash", "low", 0, map[string]string{config: `{"includeThoughts":true,"thinkingLevel":"LOW"}`}},
	} {
		request := model.Request{Model: test.model, Messages: hello.Messages, Reasoning: test.reasoning, MaxOutputTokens: test.limit}
		wantFields(t, test.provider.sends(t, request), test.want)
	}
}

func TestAnthropicCachesTheSystemPromptAndTheLastTwoUserMessages(t *testing.T) {
	t.Parallel()
	history := []model.Message{user(text("1")), assistant(text("2")), user(text("3")), assistant(call("a", "{}")), user(result("a", "5"))}
	sent := claude.sends(t, model.Request{Model: "m", System: "s", Messages: history})
	const marked = `{"type":"ephemeral"}`
	wantFields(t, sent, map[string]string{"system.0.cache_control": marked, "messages.2.content.0.cache_control": marked, "messages.4.content.0.cache_control": marked})
	same(t, strings.Count(sent.Raw, "cache_control"), 3)
}

func TestAnthropicGetsSignedThinkingUnchangedAndNoOther(t *testing.T) {
	t.Parallel()
	parts := mustStream(t, claude.playing(t, scripted.Reasoning(" a\n"), scripted.Reasoning(""), scripted.Text("b")), hello).Parts
	parts = append([]model.Part{{Kind: model.Reasoning, Text: "unsigned"}}, parts...)
	wantFields(t, claude.sends(t, continued(parts)).Get("messages.1.content"), map[string]string{
		"#.type": `["thinking","redacted_thinking","text"]`, "0.thinking": `" a\n"`,
		"0.signature": `"` + scripted.Signature("m", " a\n") + `"`, "1.data": `"` + scripted.Signature("m", "") + `"`,
	})
}

func TestASignatureThatNoLongerFitsDoesNotEndTheConversation(t *testing.T) {
	t.Parallel()
	client := claude.playing(t, scripted.Reasoning("a"), scripted.Text("b"))
	request := continued(mustStream(t, client, hello).Parts)
	request.Model = "replaced"
	same(t, mustStream(t, client, request).Parts[1].Text, "b")
}

func TestGeminiGetsItsSignaturesBackAndAStandInForForeignCalls(t *testing.T) {
	t.Parallel()
	for signed, step := range map[string]scripted.Step{"": scripted.Text("a", "b"), "lookup": scripted.Call("lookup", nil)} {
		parts := mustStream(t, google.playing(t, scripted.Reasoning("summary"), step), hello).Parts
		wantFields(t, google.sends(t, continued(parts)).Get("contents.1.parts"), map[string]string{"#": "1", "0.thoughtSignature": `"` + scripted.Signature("m", signed) + `"`})
	}
	foreign := google.sends(t, continued([]model.Part{call("a", "{}"), call("b", "{}")}))
	wantFields(t, foreign, map[string]string{"contents.1.parts.#.thoughtSignature": `["skip/thought/signature/validator"]`})
}

func TestGeminiIsNotAskedToContinueBehindTheBudgetsBack(t *testing.T) {
	t.Parallel()
	answer := events(`{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"CONTINUATION","continuationToken":"bW9yZQ=="}]}`)
	same(t, mustStream(t, google.answering(answer), hello), model.Response{Parts: []model.Part{text("a")}, Truncated: true})
}
