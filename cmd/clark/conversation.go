package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"clark/server/client"
	"clark/server/wire"
)

const largestPage = 200

func (r *remote) conversationsCommand() *cobra.Command {
	var limit uint16
	cmd := r.command("conversations", "List conversations, last updated first", cobra.NoArgs, func(cmd *cobra.Command, c *client.Client, _ []string) error {
		all := wire.Conversations{Conversations: []wire.Conversation{}}
		var text strings.Builder
		for more := true; more; {
			size := largestPage
			if limit > 0 {
				size = min(size, int(limit)-len(all.Conversations))
			}
			page, err := c.Conversations(cmd.Context(), wire.Page{Cursor: all.NextCursor, Limit: size})
			if err != nil {
				return err
			}
			for _, conversation := range page.Conversations {
				fmt.Fprintf(&text, "%s  %s\n", conversation.ConversationID, cmp.Or(oneLine(conversation.Title), "(untitled)"))
			}
			all.Conversations, all.NextCursor = append(all.Conversations, page.Conversations...), page.NextCursor
			more = page.NextCursor != "" && (limit == 0 || len(all.Conversations) < int(limit))
		}
		return r.print(cmd, all, text.String())
	})
	cmd.Flags().Uint16VarP(&limit, "limit", "n", 0, "list only the newest `N` (default all)")
	return cmd
}

func (r *remote) newCommand() *cobra.Command {
	return r.command("new [TITLE...]", "Start a conversation, and print its id", cobra.ArbitraryArgs, func(cmd *cobra.Command, c *client.Client, args []string) error {
		conversation, err := c.CreateConversation(cmd.Context(), strings.Join(args, " "))
		if err != nil {
			return err
		}
		return r.print(cmd, conversation, conversation.ConversationID+"\n")
	})
}

func (r *remote) readCommand() *cobra.Command {
	return r.command("read ID", "Print a whole conversation", cobra.ExactArgs(1), func(cmd *cobra.Command, c *client.Client, args []string) error {
		timeline, err := c.WholeTimeline(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		var messages []string
		for _, message := range timeline.Messages {
			author := "clark"
			if message.Role == wire.RoleUser {
				author = "you"
			}
			messages = append(messages, author+": "+message.Text()+"\n")
		}
		return r.print(cmd, timeline, strings.Join(messages, "\n"))
	})
}

func (r *remote) stopCommand() *cobra.Command {
	return r.command("stop [ID]", "Stop all of your work, or one conversation's reply", cobra.MaximumNArgs(1), func(cmd *cobra.Command, c *client.Client, args []string) error {
		report := map[bool]string{true: "Stopped.\n", false: "Nothing was running.\n"}
		if len(args) == 1 {
			one, err := c.Stop(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return r.print(cmd, one, report[one.Stopped])
		}
		all, err := c.StopAll(cmd.Context())
		if err != nil {
			return err
		}
		return r.print(cmd, all, report[all.Stopped != wire.StopCounts{}])
	})
}
