package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"clark/server/wire"
)

const (
	maxInput = 1 << 20
	// inputPatience tells a pipe that is about to speak from one that a parent left open.
	inputPatience = time.Second
)

var errInterrupted = errors.New("interrupted")

// interruptible returns early when ctx ends. A read of stdin cannot be cancelled, so
// its goroutine is left to the end of the process.
func interruptible[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	ended := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		ended <- err
	}()
	select {
	case err := <-ended:
		return value, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}

// readMessage joins the words of args and what is piped in. The word - waits for stdin.
func readMessage(cmd *cobra.Command, args []string) (string, error) {
	words := slices.DeleteFunc(slices.Clone(args), func(word string) bool { return word == "-" })
	text, stdin := strings.Join(words, " "), bufio.NewReader(io.LimitReader(os.Stdin, maxInput+1))
	piped := !term.IsTerminal(int(os.Stdin.Fd()))
	if len(words) < len(args) || piped && (len(args) == 0 || speaks(cmd, stdin)) {
		input, err := interruptible(cmd.Context(), func() ([]byte, error) { return io.ReadAll(stdin) })
		switch {
		case err != nil:
			return "", err
		case len(input) > maxInput:
			return "", wire.Refuse(0, wire.CodeTooLarge, "the input is over the limit of %d MiB", maxInput>>20)
		case !utf8.Valid(input):
			return "", wire.Invalid("the input is not UTF-8 text")
		case text != "" && len(input) > 0:
			text += "\n\n"
		}
		text += strings.TrimRight(string(input), "\r\n")
	}
	if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("there is nothing to ask: give %s some text, or pipe it in", cmd.CommandPath())
	}
	return text, nil
}

// speaks reports whether stdin has something to say within inputPatience.
func speaks(cmd *cobra.Command, stdin *bufio.Reader) bool {
	ctx, cancel := context.WithTimeout(cmd.Context(), inputPatience)
	defer cancel()
	_, err := interruptible(ctx, func() ([]byte, error) { return stdin.Peek(1) })
	if errors.Is(err, errInterrupted) {
		cmd.PrintErrf("Nothing came on stdin in %v, so it is left out. Add - to wait for it.\n", inputPatience)
	}
	return err == nil
}
