package delegate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"clark/db"
	"clark/server/core/job"
	"clark/server/runner"
	"clark/server/wire"
)

const (
	claudeStream = `{"type":"system","subtype":"init","session_id":"s1","model":"opus"}
{"type":"assistant","message":{"content":[{"type":"thinking","thinking":"hm"},{"type":"tool_use","name":"Read","input":{"path":"a"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":[{"type":"text","text":"é"}]}]}}
{"type":"assistant","parent_tool_use_id":"t","message":{"content":[{"type":"text","text":"a subagent"}]}}
{"type":"rate_limit_event"}
{"type":"assistant","message":{"content":[{"type":"text","text":"Fine."}]}}
{"type":"result","subtype":"success","result":"Fine.","total_cost_usd":0.5,"usage":{"input_tokens":1,"cache_read_input_tokens":2,"cache_creation_input_tokens":4,"output_tokens":8},"permission_denials":[{"tool_name":"Edit"}]}
`
	codexStream = `Reading the prompt
{"type":"thread.started","thread_id":"t1"}
{"type":"error","message":"Reconnecting"}
{"type":"item.completed","item":{"type":"agent_message","text":"One."}}
{"type":"item.started","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"a","status":"completed"}}
{"type":"item.completed","item":{"type":"agent_message","text":"Two."}}
{"type":"turn.completed","usage":{"input_tokens":9,"cached_input_tokens":4,"output_tokens":2}}`
	geminiStream = `{"type":"init","session_id":"g1","model":"pro"}
{"type":"message","role":"user","content":"the prompt"}
{"type":"message","role":"assistant","content":"Look","delta":true}
{"type":"message","role":"assistant","content":"ing.","delta":true}
{"type":"tool_use","tool_name":"glob","parameters":{}}
{"type":"tool_result","status":"success","output":"a"}
{"type":"message","role":"assistant","content":"Found.","delta":true}
{"type":"result","status":"success","stats":{"input_tokens":5,"output_tokens":3}}
`
	geminiDocument = `Loaded cached credentials.
{
  "response": "Hi.",
  "stats": {"models": {
    "pro": {"tokens": {"prompt": 10, "candidates": 2, "cached": 1, "total": 12}},
    "flash": {"tokens": {"prompt": 3, "candidates": 1, "total": 4}}}}
}`
)

type heard struct {
	Answer, Failure, Log string
	Unfinished           bool
	Metadata             wire.ClinkMetadata
}

// hear feeds output in pieces of a random size.
func hear(parser, output string, random *rand.Rand) (heard, []job.Entry) {
	r := newReading(parser)
	var entries []job.Entry
	for piece := range slices.Chunk([]rune(output), 1+random.IntN(len(output))) {
		entries = append(entries, r.add(runner.Output{Text: string(piece)})...)
	}
	entries = append(entries, r.add(runner.Output{Exit: &runner.Exit{}})...)
	var log []string
	for _, entry := range entries {
		log = append(log, entry.Kind+" "+entry.Text)
	}
	return heard{r.text(), r.failure, strings.Join(log, "|"), !r.finished, r.metadata}, entries
}

func TestParsersReadTheSameHoweverOutputIsCut(t *testing.T) {
	t.Parallel()
	none := wire.ClinkMetadata{Usage: &wire.ClinkUsage{}}
	for name, tc := range map[string]struct {
		parser, output string
		want           heard
	}{
		"claude": {wire.ParserClaude, claudeStream, heard{
			Answer: "Fine.", Log: `reasoning hm|call Read {"path":"a"}|result é|message Fine.`,
			Metadata: wire.ClinkMetadata{SessionID: "s1", ModelUsed: "opus", Denied: []string{"Edit"}, Usage: &wire.ClinkUsage{InputTokens: 7, CachedInputTokens: 2, OutputTokens: 8, CostUSD: 0.5}},
		}},
		"claude, a list":          {wire.ParserClaude, `[{"type":"system"},{"type":"result","result":"Hi."}]`, heard{Answer: "Hi.", Log: "message Hi.", Metadata: none}},
		"claude, a failure":       {wire.ParserClaude, `{"type":"result","subtype":"success","is_error":true,"result":"Not logged in"}`, heard{Failure: "Not logged in", Metadata: none}},
		"claude, a spent budget":  {wire.ParserClaude, `{"type":"result","subtype":"error_max_budget_usd"}`, heard{Failure: "error_max_budget_usd", Metadata: none}},
		"claude, with no result":  {wire.ParserClaude, "Usage: claude\n{\"type\":\"res", heard{Unfinished: true}},
		"codex, a failure":        {wire.ParserCodex, `{"type":"turn.failed","error":{"message":"quota"}}`, heard{Failure: "quota"}},
		"gemini, a failed stream": {wire.ParserGemini, `{"type":"result","status":"error","error":{"message":"429"}}`, heard{Failure: "429", Metadata: none}},
		"gemini, a failure":       {wire.ParserGemini, `{"error":{"message":"no key"}}`, heard{Failure: "no key", Metadata: none}},
		"codex": {wire.ParserCodex, codexStream, heard{
			Answer: "One.\n\nTwo.", Log: "error Reconnecting|message One.|call ls|result a\n[completed]|message Two.",
			Metadata: wire.ClinkMetadata{SessionID: "t1", Usage: &wire.ClinkUsage{InputTokens: 9, CachedInputTokens: 4, OutputTokens: 2}},
		}},
		"gemini": {wire.ParserGemini, geminiStream, heard{
			Answer: "Looking.\n\nFound.", Log: "message Looking.|call glob {}|result a|message Found.",
			Metadata: wire.ClinkMetadata{SessionID: "g1", ModelUsed: "pro", Usage: &wire.ClinkUsage{InputTokens: 5, OutputTokens: 3}},
		}},
		"gemini, a document": {wire.ParserGemini, geminiDocument, heard{
			Answer: "Hi.", Log: "message Hi.", Metadata: wire.ClinkMetadata{ModelUsed: "pro", Usage: &wire.ClinkUsage{InputTokens: 13, CachedInputTokens: 1, OutputTokens: 3}},
		}},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		_, first := hear(tc.parser, tc.output, random)
		for range 20 {
			// A takeover relies on the same entries at the same positions.
			if got, entries := hear(tc.parser, tc.output, random); !cmp.Equal(tc.want, got) || !slices.Equal(entries, first) {
				t.Fatalf("%s: %s\n%v\n%v", name, cmp.Diff(tc.want, got), first, entries)
			}
		}
		if got, _ := hear(tc.parser, "\uFEFF"+strings.ReplaceAll(tc.output, "\n", "\r\n"), random); !cmp.Equal(tc.want, got) {
			t.Errorf("%s with CRLF: %s", name, cmp.Diff(tc.want, got))
		}
	}
}

func TestALongAnswerBecomesItsSummaryOrAnExcerpt(t *testing.T) {
	t.Parallel()
	full := strings.Repeat("é", outputLimit)
	if got := limited(wire.ClinkResult{Content: full}); got.Content != full || got.Metadata.OutputLimit != 0 {
		t.Errorf("an answer at the limit became %+v", got.Metadata)
	}
	got := limited(wire.ClinkResult{Content: full + "<summary> In short. </summary>"})
	if got.Content != "In short." || !got.Metadata.OutputSummarized || got.Metadata.OutputOriginalLength != outputLimit+30 {
		t.Errorf("got %+v", got)
	}
	got = limited(wire.ClinkResult{Content: full + "é"})
	if strings.Count(got.Content, "é") != excerptLength || !got.Metadata.OutputTruncated || got.Metadata.OutputLimit != outputLimit {
		t.Errorf("got %+v", got.Metadata)
	}
}

func TestHistoryKeepsTheNewestTurnsThatFit(t *testing.T) {
	t.Parallel()
	var turns []turn
	for i := range 10 {
		turns = append(turns, turn{Request: fmt.Sprint("q", i), Answer: strings.Repeat("a", maxHistoryBytes/4)})
	}
	got := history(turns)
	if !strings.Contains(got, "7 earlier turns") || strings.Contains(got, "q6") || strings.Index(got, "q7") > strings.Index(got, "q9") {
		t.Errorf("got %.200s", got)
	}
}

func TestAnOptionThatTakesThePromptComesLast(t *testing.T) {
	t.Parallel()
	preset := func(name string) wire.Adapter {
		found, err := catalogue{entries: db.Map(presets, func(a wire.Adapter) entry { return entry{Adapter: a} })}.find(name, "")
		if err != nil {
			t.Fatal(err)
		}
		return found.Adapter
	}
	for want, adapter := range map[string]wire.Adapter{
		"agy --print-timeout 24h --print hi":                      preset("agy"),
		"grok --no-auto-update --output-format plain --single hi": preset("grok"),
		"own -a -r -p hi": {Command: "own", Args: []string{"-a"}, PromptMode: wire.PromptAsArgument, PromptFlag: "-p", Roles: map[string]wire.AdapterRole{"planner": {RoleArgs: []string{"-r"}}}},
		"wrapper":         {Name: "grok", Command: "wrapper"},
	} {
		words, _, err := invocation(completed(adapter), "planner")
		if got := (terms{Words: words, AsArgument: adapter.PromptMode == wire.PromptAsArgument}).line("hi"); got != want || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestAFileOfPALsBuildsOnThePresetOfItsName(t *testing.T) {
	t.Parallel()
	adapter := completed(wire.Adapter{
		Name: "codex", Command: "npx '@openai/codex'", AdditionalArgs: []string{"-m", "big"},
		Roles: map[string]wire.AdapterRole{"planner": {RoleArgs: []string{"--search"}}},
	})
	words, preamble, err := invocation(adapter, "planner")
	if got := strings.Join(words, " "); got != "npx @openai/codex exec --json --skip-git-repo-check -m big --search" || adapter.Parser != wire.ParserCodex || !strings.HasPrefix(preamble, "You plan") {
		t.Errorf("got %q, %q, %v", got, preamble, err)
	}
	if line := (terms{Words: []string{"a"}, AsArgument: true}).line("--it's $(x)"); line != `a ' --it'\''s $(x)'` {
		t.Errorf("a prompt as an argument: %s", line)
	}
}

func BenchmarkReadAStream(b *testing.B) {
	output := runner.Output{Text: strings.Repeat(claudeStream, 400)}
	b.SetBytes(int64(len(output.Text)))
	for b.Loop() {
		newReading(wire.ParserClaude).add(output)
	}
}

func TestDroppedOutputSpoilsAnAnswerThatIsNotRestated(t *testing.T) {
	t.Parallel()
	for parser, stream := range map[string]string{wire.ParserCodex: codexStream, wire.ParserClaude: claudeStream} {
		r := newReading(parser)
		if r.add(runner.Output{Text: stream, Dropped: 100, Exit: &runner.Exit{}}); r.lost != (parser == wire.ParserCodex) {
			t.Errorf("%s: lost = %v", parser, r.lost)
		}
	}
}
