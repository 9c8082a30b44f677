package servertest

import (
	"context"
	"path/filepath"
	"sync"

	"clark/server/client"
	"clark/server/runner"
	"clark/server/wire"
)

// Machine is a person's own machine, joined as `clark connect` joins one.
type Machine struct {
	wire.Paired
	Root string
	// Ended yields why it stopped dialling.
	Ended <-chan error
	// Disconnect ends it and its processes. The test's end does too.
	Disconnect func()
}

// ConnectMachine joins a machine with one new, empty root to a signed-in person's account,
// and returns once it is online.
func (n *Node) ConnectMachine(person *client.Client) Machine {
	t := n.t
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	offer := wire.PairingOffer{MachineTerms: wire.MachineTerms{Name: "laptop", Hostname: "laptop", OS: "linux", Roots: []string{root}}}
	paired, err := n.Client("").Pair(t.Context(), offer, func(pairing wire.Pairing) {
		Must[wire.Runner](t, person, "POST", "/pairings/confirm", map[string]string{"code": pairing.Code})
	})
	if err != nil {
		t.Fatal(err)
	}
	machine := Machine{Paired: paired, Root: root}
	machine.Ended, machine.Disconnect = n.DialRunner(runner.Config{Roots: offer.Roots}, paired.Credential)
	n.AwaitRunner(person, paired.RunnerID)
	return machine
}

// DialRunner runs a daemon that keeps a link to this node.
func (n *Node) DialRunner(config runner.Config, credential string) (ended <-chan error, stop func()) {
	n.t.Helper()
	daemon, err := runner.New(n.t.Context(), config)
	if err != nil {
		n.t.Fatal(err)
	}
	outcome := make(chan error, 1)
	var dialling sync.WaitGroup
	dialling.Go(func() { outcome <- daemon.Dial(context.Background(), "http://"+n.Address, credential, nil) })
	stop = sync.OnceFunc(func() {
		_ = daemon.Close()
		dialling.Wait()
	})
	n.t.Cleanup(stop)
	return outcome, stop
}

// AwaitRunner returns once a person's runner is online. Each request's round trip paces the next.
func (n *Node) AwaitRunner(person *client.Client, runnerID string) {
	n.t.Helper()
	for {
		for _, r := range Must[wire.Runners](n.t, person, "GET", "/runners", nil).Runners {
			if r.RunnerID == runnerID && r.Online {
				return
			}
		}
	}
}
