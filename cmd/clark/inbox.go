package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"clark/server/client"
	"clark/server/wire"
)

func (r *remote) inboxCommand() *cobra.Command {
	var snooze time.Duration
	cmd := r.command("inbox [ACTION NOTICE_ID]", "Show what waits for you, or act on a notice", cobra.MaximumNArgs(2), func(cmd *cobra.Command, c *client.Client, args []string) error {
		switch len(args) {
		case 0:
			inbox, err := c.Inbox(cmd.Context())
			if err != nil {
				return err
			}
			return r.print(cmd, inbox, inbox.Text()+"\n")
		case 1:
			return errors.New("give an action and a notice's id, as clark inbox lists them")
		}
		request := wire.ActOnNotice{Action: args[0], NoticeID: args[1]}
		if request.Action == wire.ActionSnooze {
			request.Body.Until = time.Now().Add(snooze)
		}
		done, err := c.ActOnNotice(cmd.Context(), request)
		if err != nil {
			return err
		}
		return r.print(cmd, done, "Done.\n")
	})
	cmd.Long = "Show what waits for you, or act on a notice.\n\nAn approval is shown with its link. It can only be decided there, signed in with a passkey."
	cmd.Example = `  clark inbox
  clark inbox dismiss NOTICE_ID
  clark inbox snooze NOTICE_ID --for 3h`
	cmd.Flags().DurationVar(&snooze, "for", time.Hour, "how long to snooze")
	return cmd
}
