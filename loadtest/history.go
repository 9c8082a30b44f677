package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/pflag"

	"clark/db"
	"clark/loadtest/rig"
	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/views"
)

const (
	shortHistory  = 100
	fillerHistory = 1000
	historyPeople = 100
	historyRounds = 100
)

// history compares a long conversation with short ones, in a large database.
type history struct {
	long, total int
}

func (s *history) flags(set *pflag.FlagSet) {
	set.IntVar(&s.long, "long", 10_000, "messages in the long conversation")
	set.IntVar(&s.total, "total", 1_000_000, "messages in the database")
}

func (s *history) run(ctx context.Context, config rig.Config, out *report) error {
	r, stop, err := startRig(ctx, config, 1, func(scripted.Request) scripted.Reply { return twoHundredWords })
	if err != nil {
		return err
	}
	defer stop()
	people, err := r.AddPeople(ctx, historyPeople)
	if err := errors.Join(err, positive(s.long, s.total)); err != nil {
		return err
	}
	person := people[0].InBrowser(r.Nodes[0].Address)
	sample, err := askAnew(ctx, person, "hi", func(string) {})
	if err != nil {
		return err
	}
	seed := func(owner rig.Person, messages int) (string, error) {
		id := db.NewID("conv")
		return id, seedConversation(ctx, r, pgx.NamedArgs{"sampler": people[0].UserID, "sample": sample.TaskID, "user": owner.UserID, "id": id, "turns": messages / 2})
	}
	// A turn lengthens its conversation, so each round has a short one of its own.
	var shortIDs [historyRounds]string
	longID, err := seed(people[0], s.long)
	for i := 0; i < historyRounds && err == nil; i++ {
		shortIDs[i], err = seed(people[0], shortHistory)
	}
	for i, stored := 0, s.long+historyRounds*shortHistory; stored < s.total && err == nil; i, stored = i+1, stored+fillerHistory {
		_, err = seed(people[i%len(people)], fillerHistory)
	}
	var stored int
	for _, sql := range []string{"VACUUM ANALYZE", "CHECKPOINT"} {
		if err == nil {
			_, err = r.SQL.Exec(ctx, sql)
		}
	}
	if err := errors.Join(err, r.SQL.QueryRow(ctx, "SELECT count(*) FROM messages").Scan(&stored)); err != nil {
		return err
	}
	out.count("Messages in the database", stored)

	for _, action := range []struct {
		name string
		do   func(conversationID string) error
	}{
		{"Opening the page", func(id string) error { return openPage(ctx, person, id) }},
		{"A turn", func(id string) error {
			_, err := ask(ctx, person, id, "hi", func(string) {})
			return err
		}},
	} {
		var times [2][]time.Duration
		for round := range historyRounds {
			for i, id := range []string{shortIDs[round], longID} {
				began := time.Now()
				if err := action.do(id); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(began))
			}
		}
		short, long := percentile(times[0], 50), percentile(times[1], 50)
		out.duration(fmt.Sprintf("%s at %d messages, p50", action.name, shortHistory), short)
		out.duration(fmt.Sprintf("%s at %d messages, p50", action.name, s.long), long)
		out.add(action.name+", long ÷ short", long.Seconds()/short.Seconds(), "×")
	}
	return nil
}

func openPage(ctx context.Context, person *client.Client, conversationID string) error {
	response, err := person.Send(ctx, client.Request{Method: http.MethodGet, Path: views.ChatPath + conversationID})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if size, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK || size < int64(len(allWords)) {
		return errors.Join(fmt.Errorf("the page is %s, with %d bytes", response.Status, size), err)
	}
	return nil
}

// seedConversation fills a conversation with copies of a real turn: its run and both its messages.
func seedConversation(ctx context.Context, r *rig.Rig, args pgx.NamedArgs) error {
	batch := &pgx.Batch{}
	batch.Queue(`INSERT INTO conversations (user_id, conversation_id, title, last_sequence, message_count, turn_count, change_count)
		VALUES (@user, @id, 'Seeded', 2 * @turns::int, 2 * @turns::int, @turns::int, 2 * @turns::int)`, args)
	batch.Queue(`INSERT INTO runs (user_id, run_id, kind, lane, conversation_id, status, outcome, origin, scopes, token_id, epoch)
		SELECT @user, 'task_' || md5(@id::text || '/' || turn), kind, @id, @id, status, outcome, origin, scopes, '', epoch
		FROM runs, generate_series(0, @turns::int - 1) AS turn WHERE user_id = @sampler AND run_id = @sample`, args)
	batch.Queue(`WITH sample AS MATERIALIZED (SELECT * FROM messages WHERE user_id = @sampler AND run_id = @sample)
		INSERT INTO messages (user_id, conversation_id, message_id, sequence, role, blocks, transcript, run_id, origin)
		SELECT @user, @id, 'msg_' || md5(@id::text || '/' || turn || role), 2 * turn + sequence, role, blocks, transcript, 'task_' || md5(@id::text || '/' || turn), origin
		FROM generate_series(0, @turns::int - 1) AS turn, sample`, args)
	return r.SQL.SendBatch(ctx, batch).Close()
}
