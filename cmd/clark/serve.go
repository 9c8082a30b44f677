package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"clark/server"
	"clark/server/platform/heap"
)

func serveCommand() *cobra.Command {
	flags := newServerFlags()
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the server", GroupID: serverGroup, Args: cobra.NoArgs,
		Long: `Run the server. The first start creates the operator's account and prints its enrolment link.

Each flag is also a variable: --data-dir is CLARK_DATA_DIR. These have no flag:

  CLARK_MODEL        openai/ID, anthropic/ID or gemini/ID: the model for everyone without their own
  OPENAI_API_KEY     its key; likewise ANTHROPIC_API_KEY and GEMINI_API_KEY
  OPENAI_BASE_URL    its address, if not the provider's; likewise for the other two
  CLARK_SECRET_KEY   32 bytes in hex that encrypt stored keys (default one in the data directory)
  CLARK_SECRET_KEY_OLD   the key before it, during a rotation`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.resolve()
			if err != nil {
				return err
			}
			if config.Model, err = operatorModel(); err != nil {
				return err
			}
			config.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: flags.logLevel}))
			// What libraries print becomes JSON too. It may quote a provider, so it is for debugging only.
			slog.SetDefault(config.Log)
			slog.SetLogLoggerLevel(slog.LevelDebug)
			for _, warning := range flags.warnings {
				config.Log.Warn(warning)
			}
			err = server.Serve(cmd.Context(), config, func(started server.Started) {
				config.Log.Info("serving", "address", started.Address, "origin", started.Origin, "version", server.Version())
				if exposure := config.Exposure(started.Address); exposure != "" {
					config.Log.Warn(exposure)
				}
				welcome(cmd.OutOrStdout(), config, started)
				heap.Settle()
			})
			if cmd.Context().Err() != nil && errors.Is(err, context.Canceled) {
				return nil // Stopped while it was starting.
			}
			return err
		},
	}
	cmd.Flags().AddFlagSet(flags.set)
	return cmd
}

func welcome(w io.Writer, config server.Config, started server.Started) {
	model := "whichever is chosen in Settings; CLARK_MODEL is not set"
	if config.Model != nil {
		model = config.Model.Provider + "/" + config.Model.Model
	}
	sandbox := "none on this node"
	if !config.NoRunner {
		sandbox = sandboxStatus(started.Sandbox)
	}
	text := fmt.Sprintf("Clark is running at %s\n\n  Listening  %s\n  Data       %s\n  Model      %s\n  Sandbox    %s\n\n",
		started.Origin, started.Address, config.DataDir, model, sandbox)
	if started.EnrolURL != "" {
		text += fmt.Sprintf("Open this link to create your passkey and sign in:\n\n  %s\n\n", started.EnrolURL)
	}
	fmt.Fprintln(w, text+"Press Ctrl-C to stop.")
}
