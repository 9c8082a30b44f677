package server_test

import (
	"net/http"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"clark/auth"
	"clark/db/dbtest"
	"clark/server"
	"clark/server/client"
	"clark/server/platform/bus/bustest"
	"clark/server/runner"
	"clark/server/servertest"
	"clark/server/wire"
)

// administer returns the client of the operator's browser.
func administer(node *servertest.Node) *client.Client { return node.Enrol(node.EnrolURL).Client }

func idOf(t *testing.T, c *client.Client) string {
	t.Helper()
	return servertest.Must[wire.Account](t, c, "GET", "/account", nil).UserID
}

func TestTheLastAdministratorStays(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	first, second := administer(node), node.Enrol(node.AddUser("Second").EnrollURL).Client
	firstPath, secondPath := "/admin/users/"+idOf(t, first), "/admin/users/"+idOf(t, second)
	wantRefusal(t, call(t, first, "DELETE", firstPath+"/admin", nil), wire.CodeLastAdmin, "Operator")
	wantRefusal(t, call(t, first, "PUT", firstPath+"/suspension", nil), wire.CodeLastAdmin)
	wantRefusal(t, call(t, first, "PUT", "/admin/users/it's%20nobody/admin", nil), wire.CodeNotFound)

	servertest.Must[wire.User](t, first, "PUT", secondPath+"/admin", nil)
	servertest.Must[wire.User](t, first, "PUT", secondPath+"/suspension", nil)
	wantRefusal(t, call(t, first, "DELETE", firstPath+"/admin", nil), wire.CodeLastAdmin)
	servertest.Must[wire.User](t, first, "DELETE", secondPath+"/suspension", nil)

	var firstErr, secondErr error
	var resigning sync.WaitGroup
	resigning.Go(func() { firstErr = call(t, first, "DELETE", firstPath+"/admin", nil) })
	resigning.Go(func() { secondErr = call(t, second, "DELETE", secondPath+"/admin", nil) })
	resigning.Wait()
	gone, refusal := first, secondErr
	if firstErr != nil {
		gone, refusal = second, firstErr
	}
	wantRefusal(t, refusal, wire.CodeLastAdmin)
	wantRefusal(t, call(t, gone, "GET", "/admin/users", nil), wire.CodeAdminOnly)
}

func TestPeopleAreSearchedAndInvitationsRevoked(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	operator := administer(node)
	node.AddUser("Tester 100%")
	node.AddUser("Other tester")
	page := servertest.Must[wire.Users](t, operator, "GET", "/admin/users?q=TESTER&limit=1", nil)
	rest := servertest.Must[wire.Users](t, operator, "GET", "/admin/users?q=TESTER&limit=1&cursor="+page.NextCursor, nil)
	if page.Users[0].Name != "Other tester" || rest.Users[0].Name != "Tester 100%" || rest.NextCursor != "" {
		t.Errorf("the pages are %+v and %+v", page, rest)
	}
	if found := servertest.Must[wire.Users](t, operator, "GET", "/admin/users?q=%25", nil).Users; len(found) != 1 {
		t.Errorf("a percent sign finds %+v", found)
	}

	invitation := servertest.Must[wire.Invitation](t, operator, "POST", "/admin/invitations", args{"note": "for\nsupport"})
	listed := servertest.Must[wire.Invitations](t, operator, "GET", "/admin/invitations", nil).Invitations
	if len(listed) != 1 || listed[0].Note != "for support" || listed[0].URL != "" {
		t.Errorf("listed %+v, want one with its note and without its link", listed)
	}
	servertest.Must[wire.Removed](t, operator, "DELETE", "/admin/invitations/"+invitation.InvitationID, nil)
	wantRefusal(t, node.NewBrowser().Enrol(args{"invitation": path.Base(invitation.URL), "name": "Late"}), wire.CodeLinkInvalid)
}

// openSocket returns a function that waits for the next frame after the handshake.
func openSocket(t *testing.T, node *servertest.Node, token string) (next func() wire.Frame) {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), "ws://"+node.Address+"/ws", nil) //nolint:bodyclose // The library owns the body.
	if err == nil {
		t.Cleanup(func() { _ = conn.CloseNow() })
		err = wsjson.Write(t.Context(), conn, wire.Frame{Type: wire.FrameAuth, Token: token})
	}
	if err != nil {
		t.Fatal(err)
	}
	next = func() (frame wire.Frame) {
		if err := wsjson.Read(t.Context(), conn, &frame); err != nil {
			t.Fatal(err)
		}
		return frame
	}
	if ready := next(); ready.Type != wire.FrameReady {
		t.Fatalf("the first frame is %+v", ready)
	}
	return next
}

func TestSuspensionFromTheConsoleReachesEveryNodeWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	redis := bustest.Start(t)
	node, user, conversation := talk(t, hundredWords(nil, new(atomic.Int32)), withRedis(redis))
	peer, browser, other := node.Peer(), node.Enrol(user.EnrollURL), node.AddUser("Other")
	stream := read(t, user.AskStream(t.Context(), client.Message(conversation, "count"))).until("w000")
	nextFrame := openSocket(t, peer, user.Token)
	redis.Kill()

	ref := wire.UserRef{UserID: user.UserID}
	node.Administer(func(console server.Console) error {
		_, err := console.Operator.Suspend(t.Context(), auth.Caller{}, ref)
		return err
	})
	for _, c := range []*client.Client{user.Client, peer.Client(user.Token), browser.Client} {
		wantRefusal(t, call(t, c, "GET", "/conversations", nil), wire.CodeSuspended, "suspended")
	}
	wantRefusal(t, call(t, user.Client, "POST", "/mcp", args{"jsonrpc": "2.0", "id": 1, "method": "ping"}), wire.CodeSuspended)
	wantRefusal(t, browser.SignIn(), wire.CodeSuspended)
	if frame := nextFrame(); frame.Code != wire.CodeSuspended {
		t.Errorf("the socket heard %+v", frame)
	}
	if reply, err := stream.end(); wire.CodeOf(err) != wire.CodeSuspended && reply.Status != wire.TaskStopped {
		t.Errorf("the stream ended as %q, %v", reply.Status, err)
	}
	servertest.NewConversation(t, other.Client)

	node.Administer(func(console server.Console) error {
		_, err := console.Operator.Reinstate(t.Context(), auth.Caller{}, ref)
		return err
	})
	if reply := read(t, user.Follow(t.Context(), stream.taskID)).finish(); reply.Status != wire.TaskStopped {
		t.Errorf("the turn is %s", reply.Status)
	}
	servertest.Must[wire.Conversation](t, browser.Client, "GET", "/conversations/"+conversation, nil)
}

func TestSuspensionEndsCommandsTerminalsAndMachines(t *testing.T) {
	t.Parallel()
	a := act(t)
	operator, suspension := administer(a.node), "/admin/users/"+a.user.UserID+"/suspension"
	machine := a.node.ConnectMachine(a.person)
	a.grantingAll(a.do(toolCall{"run_command", args{"command": "sleep 600", "background": true}}))
	for _, cwd := range []string{"", machine.Root} {
		servertest.Must[wire.OpenedTerminal](t, a.person, "POST", "/terminals", args{"cwd": cwd})
	}

	servertest.Must[wire.User](t, operator, "PUT", suspension, nil)
	var linked bool
	if err := dbtest.Superuser(t, a.node.Config.DatabaseURL).QueryRow(t.Context(), "SELECT link_id <> '' FROM machines").Scan(&linked); err != nil || linked {
		t.Errorf("the machine is linked: %v, %v", linked, err)
	}
	wantRefusal(t, call(t, a.node.Client(machine.Credential), http.MethodGet, runner.LinkPath, nil), wire.CodeSuspended)

	servertest.Must[wire.User](t, operator, "DELETE", suspension, nil)
	a.node.AwaitRunner(a.person, machine.RunnerID)
	terminals := servertest.Must[wire.Terminals](t, a.person, "GET", "/terminals", nil).Terminals
	if slices.ContainsFunc(terminals, func(terminal wire.Terminal) bool { return terminal.ExitCode == nil }) {
		t.Errorf("a terminal lives: %+v", terminals)
	}
	if left := servertest.Must[wire.AllStopped](t, a.person, "POST", "/stop", nil).Stopped.Commands; left > 0 {
		t.Errorf("%d commands were still running", left)
	}
}
