package tally_test

import (
	"testing"

	"clark/server/platform/tally"
)

func TestEachKeyHasItsOwnLimit(t *testing.T) {
	t.Parallel()
	var held tally.Tally
	take := func(key string, want bool) func() {
		t.Helper()
		release, ok := held.Take(key, 2)
		if ok != want {
			t.Fatalf("taking one for %s: got %v, want %v", key, ok, want)
		}
		return release
	}
	release := take("a", true)
	take("a", true)
	take("a", false)
	take("b", true)
	release()
	take("a", true)
	take("a", false)
}
