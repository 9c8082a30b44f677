package search

import "testing"

func TestProseLosesMarksAndKeepsWords(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"## Plan\n\n- [x] **Ship** it\n- see [the _docs_](https://a.example)\n\n> ~~No~~\n> yes": "Plan Ship it see the docs No yes",
		"| a | b |\n|---|---|\n| 1 | 2 |":                           "a b 1 2",
		"Call `__init__`:\n```py\nx = a ** b\n```":                  "Call __init__: x = a ** b",
		`2 * 3 \* snake_case &amp; <b>this</b> <https://a.example>`: "2 * 3 * snake_case & <b>this</b> https://a.example",
	} {
		if got := snippet(prose(markdown), nil); got != want {
			t.Errorf("%q reads %q, want %q", markdown, got, want)
		}
	}
}
