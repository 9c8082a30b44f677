package timeline

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"clark/server/wire"
)

// Whatever drafts a reader is shown, applying the events leaves them with the final
// message, and an attempt that repeats the last takes nothing back.
func TestEventsAddUpToTheFinalMessage(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		repeats := seed%2 == 0
		shown := map[string]string{}
		teller := teller{told: map[string][]wire.Block{}, yield: func(event wire.Event, _ error) bool {
			switch data := event.Data.(type) {
			case wire.Delta:
				shown[event.Name] += data.Text
			case wire.Rewind:
				for name, end := range map[string]string{wire.EventDelta: data.Text, wire.EventReasoning: data.Reasoning} {
					var found bool
					if shown[name], found = strings.CutSuffix(shown[name], end); !found || !utf8.ValidString(end) || repeats {
						t.Fatalf("seed %d: took back %q from %q", seed, end, shown[name])
					}
				}
			}
			return true
		}}

		var blocks []wire.Block
		for attempt := range 3 {
			source := rand.New(rand.NewPCG(seed, 1))
			if !repeats {
				source = random
			}
			blocks = nil
			length := 12
			if attempt < 2 {
				length = random.IntN(12)
			}
			for range length {
				blockType := []wire.BlockType{wire.BlockText, wire.BlockText, wire.BlockReasoning}[source.IntN(3)]
				if len(blocks) == 0 || blocks[len(blocks)-1].Type != blockType {
					blocks = append(blocks, wire.Block{Type: blockType})
				}
				blocks[len(blocks)-1].Content += []string{"é", "è", "a"}[source.IntN(3)]
				if random.IntN(2) == 0 {
					teller.tell("m", blocks, false)
				}
			}
		}
		teller.tell("m", blocks, true)
		teller.tell("m", blocks[:1], false) // A late draft changes nothing.

		want := map[wire.BlockType]string{}
		for _, block := range blocks {
			want[block.Type] += block.Content
		}
		if shown[wire.EventDelta] != want[wire.BlockText] || shown[wire.EventReasoning] != want[wire.BlockReasoning] {
			t.Fatalf("seed %d: shown %q, want %q", seed, shown, want)
		}
	}
}
