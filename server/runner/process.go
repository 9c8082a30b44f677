package runner

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"clark/server/platform/sandbox"
	"clark/server/wire"
)

const (
	maxTimeout = 24 * time.Hour
	maxWait    = time.Minute
	listedLine = 1 << 10 // Bytes of a command line that Processes shows.

	// A finished process keeps its output for a later poll, and for longer its id
	// and exit, so that a repeat starts nothing. The counts are for each person.
	outputsKept, outputKeptFor = 64, time.Hour
	exitsKept, exitKeptFor     = 2000, 48 * time.Hour
)

type process struct {
	epoch int64 // Guarded by the person's mutex.
	done  chan struct{}
	// answer is the standard output of a Program. It is set under the person's mutex, as it starts.
	answer *process

	mu      sync.Mutex
	child   child // Nil once it has ended.
	info    Process
	ended   time.Time
	cause   string
	replay  replay
	changed wakeup
}

// wakeup wakes those who wait for a change to what a mutex guards. It is used under that mutex.
type wakeup struct{ waiting chan struct{} }

func (w *wakeup) next() <-chan struct{} {
	if w.waiting == nil {
		w.waiting = make(chan struct{})
	}
	return w.waiting
}

func (w *wakeup) raise() {
	if w.waiting != nil {
		close(w.waiting)
		w.waiting = nil
	}
}

func (p *person) start(_ context.Context, command Command) (none, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.processes[command.ID]; known != nil {
		return none{}, known.repeat(command.Epoch)
	}
	_, err := p.launch(command, nil, nil)
	return none{}, err
}

// repeat answers a second start of a process. The caller holds the person's mutex.
func (p *process) repeat(epoch int64) error {
	if epoch < p.epoch {
		return wire.Conflict(CodeStaleEpoch, "another node has taken this command over")
	}
	p.epoch = epoch
	return nil
}

// launch starts a command, which is a duplex one if it has stdin and stdout. The caller holds p.mu.
func (p *person) launch(command Command, stdin, stdout *os.File) (*process, error) {
	spec, err := p.specOf(command)
	if err != nil {
		return nil, err
	}
	if limit := p.daemon.limits.Commands; len(p.running()) >= limit {
		return nil, wire.Conflict(wire.CodeLimitReached, "%d commands are running, which is the limit: wait for one or kill one", limit)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	spec.Output, spec.Stdin, spec.Stdout = writer, stdin, stdout
	started, err := p.spawn(command.ID, spec)
	if err != nil {
		reader.Close()
		return nil, err
	}
	process := &process{
		epoch: command.Epoch, done: make(chan struct{}), child: started, replay: replay{rest: tail{limit: replayTail}},
		info: Process{ID: command.ID, Line: string(firstBytes([]byte(command.Line), listedLine)), Dir: spec.Dir, Started: time.Now()},
	}
	if len(p.processes) >= outputsKept {
		p.forgetProcesses(time.Now())
	}
	p.processes[command.ID] = process
	p.daemon.work.Go(func() { process.run(started, reader, command, p.daemon.limits.Output) })
	return process, nil
}

func (p *person) specOf(command Command) (spec sandbox.Spec, err error) {
	switch {
	case command.ID == "" || len(command.ID) > maxID:
		return spec, wire.Invalid("a command needs an id of at most %d bytes", maxID)
	case strings.TrimSpace(command.Line) == "":
		return spec, wire.Invalid("the command is empty")
	case strings.ContainsRune(command.Line, 0):
		return spec, wire.Invalid("the command holds a NUL character")
	case len(command.Line) > maxArgument:
		return spec, tooLarge("a command holds at most %s: write the rest to a file first", size(maxArgument))
	case command.Timeout < 0 || command.Timeout > maxTimeout:
		return spec, wire.Invalid("a command's timeout is at most %d hours", maxTimeout/time.Hour)
	}
	spec = sandbox.Spec{Args: []string{p.daemon.shell, "-c", "--", command.Line}, Proxy: command.Network}
	// Nobody is there to page through output or to answer a prompt.
	unattended := map[string]string{"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}
	if spec.Env, err = environment(unattended, command.Env, command.Secrets); err != nil {
		return spec, err
	}
	spec.Dir, err = p.workingDir(command.Dir)
	return spec, err
}

// run collects the output and the exit.
func (p *process) run(started child, output *os.File, command Command, limit int64) {
	defer close(p.done)
	defer output.Close()
	timeout := time.AfterFunc(cmp.Or(command.Timeout, maxTimeout), func() { p.stop(CauseTimeout) })
	defer timeout.Stop()

	masker, decoder := newMasker(command.Secrets), decoder{}
	add := func(data []byte, last bool) {
		text := storable(decoder.decode(masker.mask(data, last), last))
		p.mu.Lock()
		defer p.mu.Unlock()
		p.replay.add(text)
		p.changed.raise()
	}
	left := limit
	exit := follow(started, output, func(data []byte) {
		if left > 0 {
			add(data[:min(left, int64(len(data)))], false)
		}
		if left -= int64(len(data)); left < 0 {
			p.stop(CauseOutput)
		}
	})
	if left >= 0 { // Output that was cut may end in most of a secret.
		add(nil, true)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	exit.Cause = cmp.Or(exit.Cause, p.cause)
	p.child, p.info.Exit, p.ended = nil, &exit, time.Now()
	p.changed.raise()
}

func (p *process) stop(cause string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.child != nil && p.cause == "" {
		p.cause = cause
		p.child.Kill()
	}
}

func (p *process) describe() (info Process, ended time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.info, p.ended
}

func (p *person) process(id string) (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if process := p.processes[id]; process != nil {
		return process, nil
	}
	return nil, wire.Refuse(http.StatusNotFound, CodeProcessUnknown, "the runner knows no such process: it never started, ended long ago, or the runner was restarted")
}

func (p *person) output(ctx context.Context, request outputRequest) (Output, error) {
	process, err := p.process(request.ID)
	if err != nil {
		return Output{}, err
	}
	return process.awaitOutput(ctx, request)
}

func (p *process) awaitOutput(ctx context.Context, request outputRequest) (Output, error) {
	ctx, cancel := context.WithTimeout(ctx, min(request.Wait, maxWait))
	defer cancel()
	for {
		output, changed, err := p.read(request.Offset)
		if err != nil || output.Next > request.Offset || output.Exit != nil {
			return output, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return output, nil
		}
	}
}

func (p *process) read(offset int64) (Output, <-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if offset < 0 || offset > p.replay.size() {
		return Output{}, nil, wire.Invalid("the offset %d is outside the output, which has %d bytes", offset, p.replay.size())
	}
	output := p.replay.read(offset)
	if output.Next == p.replay.size() && p.info.Exit != nil {
		output.Exit, output.Took = p.info.Exit, p.ended.Sub(p.info.Started)
	}
	return output, p.changed.next(), nil
}

func (p *person) kill(ctx context.Context, request byID) (none, error) {
	process, err := p.process(request.ID)
	if err != nil {
		return none{}, err
	}
	process.stop(CauseKilled)
	return none{}, await(ctx, process.done)
}

func (p *person) killAll(ctx context.Context, _ none) (int, error) {
	p.mu.Lock()
	running, terminals := p.running(), slices.Collect(maps.Values(p.terminals))
	p.mu.Unlock()
	var ending []<-chan struct{}
	for _, process := range running {
		process.stop(CauseKilled)
		ending = append(ending, process.done)
	}
	for _, terminal := range terminals {
		if info := terminal.describe(); info.Running != "" && info.ExitCode == nil { // A shell at its prompt is doing nothing.
			terminal.child.Kill()
			ending = append(ending, terminal.done)
		}
	}
	for _, done := range ending {
		if err := await(ctx, done); err != nil {
			return 0, err
		}
	}
	return len(ending), nil
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *person) listProcesses(context.Context, none) ([]Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := []Process{}
	for _, process := range p.processes {
		if info, ended := process.describe(); ended.IsZero() || time.Since(ended) < outputKeptFor {
			list = append(list, info)
		}
	}
	slices.SortFunc(list, func(a, b Process) int { return a.Started.Compare(b.Started) })
	return list, nil
}

// running is called with p.mu held.
func (p *person) running() (running []*process) {
	for _, process := range p.processes {
		if _, ended := process.describe(); ended.IsZero() {
			running = append(running, process)
		}
	}
	return running
}

// forgetProcesses is called with p.mu held.
func (p *person) forgetProcesses(now time.Time) {
	var finished []*process
	for _, process := range p.processes {
		if _, ended := process.describe(); !ended.IsZero() {
			finished = append(finished, process)
		}
	}
	slices.SortFunc(finished, func(a, b *process) int { return b.ended.Compare(a.ended) })
	for newer, process := range finished {
		switch age := now.Sub(process.ended); {
		case newer >= exitsKept || age > exitKeptFor:
			delete(p.processes, process.info.ID)
		case newer >= outputsKept || age > outputKeptFor:
			process.forget()
		}
	}
}

// forget drops what a finished process printed.
func (p *process) forget() {
	if p.answer != nil {
		p.answer.forget()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replay.forget()
}
