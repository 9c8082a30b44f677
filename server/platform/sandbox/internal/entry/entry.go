// Package entry is the first program in every sandbox: Clark's own binary, run
// again. It does what can only be done from the inside, then becomes the
// program that was asked for.
//
// It runs from an init function and imports only what package os does. Go
// therefore initialises it before the binary's large libraries, which keeps a
// start within a few milliseconds; a new import here can undo that.
package entry

import (
	"errors"
	"strconv"
)

const (
	// Argument makes the binary act as the entry, if it is the only one.
	Argument = "clark-sandbox-entry"
	// ControlFD is a Unix socket. The entry reads a Plan from it, and answers
	// with descriptors of the sandbox's /proc and of the proxy's listener.
	ControlFD = 3
	// BinaryFD is the binary itself, which has no path in the sandbox.
	BinaryFD = 4
)

// Plan is what the entry does. It travels by socket, so that the environment is
// in no argument list and does not affect bubblewrap. No string holds a NUL.
type Plan struct {
	Terminal  int64 // 1 makes standard input the controlling terminal.
	ProxyPort int64 // A port to listen on, or 0.
	// Resource limits, each 0 for none.
	Data, Threads, FileSize, CPUSeconds int64

	Dir       string
	Args, Env []string
}

func (p *Plan) numbers() []*int64 {
	return []*int64{&p.Terminal, &p.ProxyPort, &p.Data, &p.Threads, &p.FileSize, &p.CPUSeconds}
}

// Encode writes the plan as NUL-ended fields.
func (p *Plan) Encode() []byte {
	var data []byte
	add := func(fields ...string) {
		for _, field := range fields {
			data = append(append(data, field...), 0)
		}
	}
	for _, number := range p.numbers() {
		add(strconv.FormatInt(*number, 10))
	}
	add(p.Dir, strconv.Itoa(len(p.Args)))
	add(p.Args...)
	add(p.Env...)
	return data
}

// Decode reads what Encode wrote.
func (p *Plan) Decode(data []byte) (err error) {
	var fields []string
	start := 0
	for i, b := range data {
		if b == 0 {
			fields, start = append(fields, string(data[start:i])), i+1
		}
	}
	numbers := p.numbers()
	if len(fields) < len(numbers)+2 {
		return errors.New("the plan is incomplete")
	}
	for i, number := range numbers {
		if *number, err = strconv.ParseInt(fields[i], 10, 64); err != nil {
			return err
		}
	}
	fields = fields[len(numbers):]
	count, err := strconv.Atoi(fields[1])
	if err != nil || count < 1 || count > len(fields)-2 {
		return errors.New("the plan names no program")
	}
	p.Dir, p.Args, p.Env = fields[0], fields[2:2+count], fields[2+count:]
	return nil
}
