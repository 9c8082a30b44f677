// Loadtest holds the tools for trying and measuring Clark. None of it ships.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"clark/loadtest/rig"
	"clark/loadtest/scripted"
)

func main() {
	root := &cobra.Command{
		Use: "loadtest", Short: "Tools for trying and measuring Clark", SilenceUsage: true,
		Long: "Each scenario starts all that it needs on loopback, prints a table and a line of JSON, and removes what it started.",
	}
	root.AddCommand(modelCommand(),
		scenarioCommand("turns", "Turns per second, first token and memory, beside peers", &turns{}),
		scenarioCommand("sockets", "Memory of signed-in sockets, and how soon an approval reaches them", &sockets{sockets: 10_000, people: 2000}),
		scenarioCommand("approvals", "How soon an approval reaches its owner on otherwise quiet nodes", &sockets{sockets: 100, people: 50}),
		scenarioCommand("streams", "Many slow replies at once", &streams{}),
		scenarioCommand("flood", "One person's turns while another floods the node", &flood{}),
		scenarioCommand("history", "A turn and the page in a long conversation of a large database", &history{}),
		scenarioCommand("faults", "What clients were told against what is stored, while parts fail", &faults{}))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// scenario is one measurement.
type scenario interface {
	flags(*pflag.FlagSet)
	run(ctx context.Context, config rig.Config, out *report) error
}

func scenarioCommand(name, short string, s scenario) *cobra.Command {
	var config rig.Config
	var limit time.Duration
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(command.Context(), limit)
			defer cancel()
			out := &report{Scenario: name, Broken: []string{}}
			err := s.run(ctx, config, out)
			if printErr := out.print(command.OutOrStdout()); err == nil {
				err = printErr
			}
			if err == nil && len(out.Broken) > 0 {
				err = fmt.Errorf("%d results were wrong", len(out.Broken))
			}
			return err
		},
	}
	command.Flags().StringVar(&config.Binary, "clark", "", "the `binary` to measure (default one built from this clone)")
	command.Flags().StringArrayVar(&config.Env, "env", nil, "a `NAME=VALUE` for the nodes")
	command.Flags().DurationVar(&limit, "limit", 30*time.Minute, "give up after this long")
	s.flags(command.Flags())
	return command
}

// startRig runs nodes whose model follows a script.
func startRig(ctx context.Context, config rig.Config, nodes int, script scripted.Script) (_ *rig.Rig, stop func(), err error) {
	var stopModel func()
	if config.ModelURL, stopModel, err = rig.ServeModel(ctx, script); err != nil {
		return nil, nil, err
	}
	config.Nodes = nodes
	r, err := rig.Start(ctx, config)
	if err != nil {
		stopModel()
		return nil, nil, err
	}
	return r, func() {
		r.Close()
		stopModel()
	}, nil
}

// positive refuses a count that would make a scenario measure nothing.
func positive(counts ...int) error {
	for _, count := range counts {
		if count <= 0 {
			return fmt.Errorf("every count must be more than 0, and one is %d", count)
		}
	}
	return nil
}
