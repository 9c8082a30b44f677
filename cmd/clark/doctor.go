package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"clark/server"
	"clark/server/feature/doctor"
)

func doctorCommand() *cobra.Command {
	flags := newServerFlags()
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check a server's set-up, and say how to fix each fault", GroupID: serverGroup, Args: withUsage(cobra.NoArgs),
		Long: "Check a server's set-up, and say how to fix each fault. It takes the server's flags and variables, and changes nothing.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.resolve()
			if err == nil {
				config.Model, err = operatorModel()
			}
			var report doctor.Report
			if err != nil {
				report.Fail("configuration", err.Error(), "correct that flag or variable: see clark serve --help")
			} else {
				report = server.Examine(cmd.Context(), config)
			}
			failures := report.Failures()
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), map[string]any{"ok": failures == 0, "checks": report})
			} else {
				err = printReport(cmd.OutOrStdout(), report)
			}
			if failures > 0 {
				return fmt.Errorf("%d of %d checks failed", failures, len(report))
			}
			return err
		},
	}
	cmd.Flags().AddFlagSet(flags.set)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printReport(w io.Writer, report doctor.Report) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, finding := range report {
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Status, finding.Check, oneLine(finding.Detail))
		if finding.Fix != "" {
			fmt.Fprintf(table, "\t\tFix: %s\n", oneLine(finding.Fix))
		}
	}
	return table.Flush()
}
