package portable

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"clark/db"
	"clark/server/core/chat"
	"clark/server/feature/portable/internal/store"
	"clark/server/platform/model"
	"clark/server/wire"
)

const excerptLength = 120

// talk is another product's conversation.
type talk struct {
	id, title string
	begun     time.Time
	said      []utterance
}

type utterance struct {
	id, text string
	role     wire.Role
	at       time.Time
}

// notImported stands where a file was.
func notImported(name string) string { return "[the file " + name + ", not imported]" }

// storeTalk derives ids from the other product's, so that a later export adds only what is new.
func (in *intake) storeTalk(ctx context.Context, conversations, messages shape, t talk) error {
	id, begun := db.DerivedID("conv", t.id), cmp.Or(t.begun, t.said[0].at, time.Now())
	at := begun
	for i, u := range t.said {
		if u.at.After(at) && u.at.Before(time.Now()) {
			at = u.at
		}
		t.said[i].id, t.said[i].at = db.DerivedID("msg", t.id+"/"+u.id), at
	}
	title := excerpt(cmp.Or(t.title, chat.Title(t.said[0].text)), 200)
	header := document(map[string]any{"conversation_id": id, "title": title, "created_at": begun.UTC(), "updated_at": at.UTC()})
	var added int
	err := in.config.DB.LockedTx(ctx, in.caller.UserID, id, func(tx *db.Tx) error {
		if _, err := in.insert(ctx, tx, conversations, [][]byte{[]byte(header)}); err != nil {
			return err
		}
		here, err := readThread(ctx, tx, id)
		if err != nil {
			return err
		}
		if added, err = in.insert(ctx, tx, messages, t.missingFrom(here)); err != nil || added == 0 {
			return err
		}
		return cmp.Or(store.New(tx).Freshen(ctx, store.FreshenParams{ConversationID: id, At: at}), store.New(tx).Settle(ctx, id))
	})
	if err == nil && added > 0 {
		in.progress.Added++
	} else if err == nil {
		in.progress.Present++
	}
	return err
}

// missingFrom returns rows for the messages that a thread lacks, which go to its end. Where
// one does not follow the message above it, a card between them says what it follows.
func (t talk) missingFrom(here *thread) (rows [][]byte) {
	add := func(u utterance, block wire.Block, told string) {
		fields := map[string]any{
			"conversation_id": here.id, "message_id": u.id, "sequence": here.next(), "role": u.role, "run_id": "", "created_at": u.at.UTC(),
			"blocks": document([]wire.Block{block}),
		}
		if u.role == wire.RoleAssistant {
			fields["transcript"] = document([]model.Message{{Role: model.Assistant, Parts: []model.Part{{Kind: model.Text, Text: told}}}})
		}
		rows, here.held[u.id], here.latest = append(rows, []byte(document(fields))), true, u.id
	}
	var before utterance
	for _, u := range t.said {
		if !here.held[u.id] {
			if here.latest != before.id {
				card := branchCard(before.text)
				add(utterance{id: db.DerivedID("msg", u.id), role: wire.RoleAssistant, at: u.at}, card, "["+card.Title+". "+card.Detail+"]")
			}
			format := wire.FormatPlain
			if u.role == wire.RoleAssistant {
				format = wire.FormatMarkdown
			}
			add(u, wire.TextBlock(format, u.text), u.text)
		}
		before = u
	}
	return rows
}

func branchCard(follows string) wire.Block {
	card := wire.Block{
		Type: wire.BlockSystemCard, Owner: "host", Subject: wire.SubjectBranch, Title: "Another branch, from a later import",
		Reason: "start", Detail: "The messages below begin the conversation again.",
	}
	if follows != "" {
		card.Reason, card.Detail = "earlier", "The messages below go on from an earlier one."
		card.Fields = []wire.Field{{Label: "follows", Value: excerpt(follows, excerptLength)}}
	}
	return card
}

func excerpt(text string, length int) string {
	return strings.Join(strings.Fields(wire.Cut(strings.TrimSpace(text), length)), " ")
}

// document returns a value as it is stored. A time that JSON cannot hold gives "", which Postgres refuses.
func document(value any) string {
	encoded, _ := json.Marshal(value)
	return string(db.StorableJSON(encoded))
}
