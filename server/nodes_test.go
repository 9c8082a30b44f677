package server_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/platform/bus/bustest"
	"clark/server/wire"
)

func hundredWords(release <-chan struct{}, asked *atomic.Int32) scripted.Script {
	return func(scripted.Request) scripted.Reply {
		asked.Add(1)
		return scripted.Reply{scripted.Words(0, 50), scripted.Wait(release), scripted.Words(50, 100)}
	}
}

func TestAReaderJoinsMidReplyOnAnotherNode(t *testing.T) {
	t.Parallel()
	release, asked := make(chan struct{}), new(atomic.Int32)
	node, user, conversation := talk(t, hundredWords(release, asked), withRedis(bustest.Start(t)))
	ctx, leave := context.WithCancel(t.Context())
	first := read(t, user.AskStream(ctx, client.Message(conversation, "count"))).until("w049")
	leave()

	elsewhere := node.Peer().Client(user.Token)
	second := read(t, elsewhere.Follow(t.Context(), first.taskID)).until("w049")
	wantTranscript(t, timelineOf(t, elsewhere, conversation, ""), "user: count", "assistant: "+words(50)+" (streaming)")
	close(release)
	if reply := second.finish(); second.text != words(100) || reply.Text() != words(100) || asked.Load() != 1 {
		t.Errorf("streamed %q, stored %q, asked %d times; want each word once, from one request", second.text, reply.Text(), asked.Load())
	}
}

func TestRepliesAndStopsWorkWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	redis := bustest.Start(t)
	node, user, conversation := talk(t, hundredWords(nil, new(atomic.Int32)), withRedis(redis))
	taskID := read(t, user.AskStream(t.Context(), client.Message(conversation, "count"))).until("w000").taskID
	elsewhere := node.Peer().Client(user.Token)
	redis.Kill()

	stream := read(t, elsewhere.Follow(t.Context(), taskID)).until("w049")
	if _, err := elsewhere.Stop(t.Context(), conversation); err != nil {
		t.Fatal(err)
	}
	if reply := stream.finish(); reply.Status != wire.TaskStopped || stream.text != words(50) {
		t.Errorf("the turn is %s with %q, want stopped after 50 words", reply.Status, stream.text)
	}
}

func TestAStoppingNodeHandsItsTurnOver(t *testing.T) {
	t.Parallel()
	release, asked := make(chan struct{}), new(atomic.Int32)
	node, user, conversation := talk(t, hundredWords(release, asked), withRedis(bustest.Start(t)))
	first := read(t, user.AskStream(t.Context(), client.Message(conversation, "count"))).until("w049")
	second := read(t, node.Peer().Client(user.Token).Follow(t.Context(), first.taskID)).until("w049")

	node.Stop()
	_, err := first.end()
	wantRefusal(t, err, wire.CodeUnavailable)
	close(release)
	reply := second.finish()
	if second.text != words(100) || slices.Contains(second.names, wire.EventRewind) {
		t.Errorf("streamed %q by %v, want each word once and none taken back", second.text, slices.Compact(second.names))
	}
	wantTranscript(t, reply.Timeline, "user: count", "assistant: "+words(100))
}

func TestADifferentSecretKeyIsRefused(t *testing.T) {
	t.Parallel()
	config := startEchoing(t).Config
	config.DataDir, config.SecretKey = t.TempDir(), strings.Repeat("ff", 32)
	err := server.Serve(t.Context(), config, func(server.Started) { t.Fatal("the node started") })
	if err == nil || !strings.Contains(err.Error(), "CLARK_SECRET_KEY") {
		t.Errorf("Serve = %v, want the key named", err)
	}
	config.SecretKey = ""
	err = server.Serve(t.Context(), config, func(server.Started) { t.Fatal("the node started") })
	if _, absent := os.Stat(filepath.Join(config.DataDir, "secret.key")); absent == nil || !strings.Contains(fmt.Sprint(err), "is not here") {
		t.Errorf("with no key, Serve = %v, and the key's file gives %v", err, absent)
	}
}
