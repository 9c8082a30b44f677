// Loadtest holds the tools for trying and measuring Clark. None of it ships.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "loadtest", Short: "Tools for trying and measuring Clark", SilenceUsage: true}
	root.AddCommand(modelCommand())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}
