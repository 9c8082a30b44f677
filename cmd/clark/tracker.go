package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"clark/server/client"
	"clark/server/wire"
)

func (r *remote) trackerCommand() *cobra.Command {
	cmd := r.command("tracker", "Check the outside tracker, and read, change or work on its tasks", cobra.NoArgs, func(cmd *cobra.Command, c *client.Client, _ []string) error {
		health, err := c.TrackerHealth(cmd.Context())
		if err != nil {
			return err
		}
		for _, write := range health.Unknown {
			cmd.PrintErrln("[outcome unknown]", oneLine(write.Description), oneLine(write.URL))
		}
		if fault := health.Fault; fault != nil {
			return errors.Join(r.print(cmd, health, ""), wire.Conflict(fault.Code, "%s", fault.Message))
		}
		return r.print(cmd, health, fmt.Sprintf("%s (%s) answers. Writes are %s.\n", health.Capabilities.Kind, health.Capabilities.InstanceID, health.Settings.Writes))
	})
	cmd.AddCommand(r.trackerListCommand(), r.trackerShowCommand(), r.trackerWorkCommand(), r.trackerProfilesCommand())
	cmd.AddCommand(r.trackerChangeCommands()...)
	return cmd
}

func (r *remote) trackerListCommand() *cobra.Command {
	var search wire.SearchTracker
	cmd := r.command("list [WORDS...]", "List tasks", cobra.ArbitraryArgs, func(cmd *cobra.Command, c *client.Client, args []string) error {
		search.Query = strings.Join(args, " ")
		page, err := c.SearchTracker(cmd.Context(), search)
		if err != nil {
			return err
		}
		var text strings.Builder
		for _, task := range page.Items {
			text.WriteString(task.Text() + "\n")
		}
		if page.NextCursor != "" {
			cmd.PrintErrln("There may be more: add --cursor", oneLine(page.NextCursor))
		} else if len(page.Items) == 0 {
			cmd.PrintErrln("No task matches.")
		}
		return r.print(cmd, page, text.String())
	})
	flags := cmd.Flags()
	flags.StringVar(&search.ContainerID, "container", "", "only in the project or repository with this `ID`")
	flags.StringSliceVar(&search.Stages, "stage", nil, "only at these `STAGES`: "+strings.Join(wire.TrackerStages, ", "))
	flags.StringVar(&search.AssigneeID, "assignee", "", "only those assigned to this `ID`")
	flags.StringArrayVar(&search.Labels, "label", nil, "only those with this `LABEL`; give it once for each")
	flags.StringVar(&search.Claim, "claim", "", "only those that are `free` or claimed")
	flags.StringVar(&search.Cursor, "cursor", "", "go on from this `CURSOR`")
	flags.IntVar(&search.Limit, "limit", 50, "print at most `N` tasks, up to 100")
	return cmd
}

func (r *remote) trackerShowCommand() *cobra.Command {
	return r.command("show ID", "Print a task", cobra.ExactArgs(1), func(cmd *cobra.Command, c *client.Client, args []string) error {
		detail, err := c.TrackerTask(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		task := detail.Task
		text := strings.TrimSpace(task.Text()+"\n"+task.URL+"\n\n"+task.Description) + "\n"
		if len(task.AcceptanceCriteria) > 0 {
			text += "\nAcceptance criteria:\n- " + strings.Join(task.AcceptanceCriteria, "\n- ") + "\n"
		}
		return r.print(cmd, detail, text)
	})
}

func (r *remote) trackerProfilesCommand() *cobra.Command {
	return r.command("profiles", "List agent profiles and their grants", cobra.NoArgs, func(cmd *cobra.Command, c *client.Client, _ []string) error {
		profiles, err := client.Call[wire.AgentProfiles](cmd.Context(), c, client.Request{Method: http.MethodGet, Path: "/tracker/profiles"})
		if err != nil {
			return err
		}
		var text strings.Builder
		for _, profile := range append(profiles.BuiltIn, profiles.Own...) {
			fmt.Fprintf(&text, "%s: %s\n", profile.Name, strings.Join(profile.Grants, ", "))
		}
		return r.print(cmd, profiles, text.String())
	})
}

func (r *remote) trackerWorkCommand() *cobra.Command {
	var assignment wire.TrackerAssignment
	cmd := r.command("work ID [MESSAGE...]", "Have Clark inspect or work on a task, and stream the reply", cobra.MinimumNArgs(1), func(cmd *cobra.Command, c *client.Client, args []string) error {
		assignment.ID, assignment.Message = args[0], strings.Join(args[1:], " ")
		begun, err := c.WorkOnTask(cmd.Context(), assignment)
		if err != nil {
			return err
		}
		cmd.PrintErrln("conversation", oneLine(begun.ConversationID))
		return r.printTurn(cmd, c, begun.ConversationID, c.Follow(cmd.Context(), begun.TaskID))
	})
	cmd.Flags().StringVar(&assignment.Mode, "mode", wire.TrackerInspect, "`MODE`: inspect only reads the tracker, and work may change it")
	cmd.Flags().StringVar(&assignment.Profile, "profile", "", "the agent profile's `NAME` (default developer)")
	return cmd
}

// changeText words a change that was made, with the task as it then stood, if that could be read.
func changeText(job wire.Job) string {
	var task wire.TrackerTask
	if json.Unmarshal(job.Output, &task) != nil {
		return "The change was made.\n"
	}
	return "The change was made: " + task.Text() + "\n"
}

func (r *remote) trackerChangeCommands() []*cobra.Command {
	var c wire.TrackerChange // Only one of the commands runs.
	// change makes a command whose words, after any id, go into a field.
	change := func(action, use, short string, words *string) *cobra.Command {
		cmd := r.jobCommand(use, short, cobra.MinimumNArgs(1), func(cmd *cobra.Command, to *client.Client, args []string) (wire.Job, error) {
			if c.Action = action; action != wire.TrackerCreate {
				c.ID, args = args[0], args[1:]
			}
			*words = strings.Join(args, " ")
			return to.ChangeTracker(cmd.Context(), c, 0)
		})
		cmd.Flags().StringVar(&c.RequestID, "request-id", "", "a `KEY` of your own; the same command with the same key makes no second change")
		return cmd
	}
	create := change(wire.TrackerCreate, "create TITLE...", "Create a task", &c.Title)
	create.Flags().StringVar(&c.ContainerID, "container", "", "the project's or repository's `ID` (default the tracker's)")
	create.Flags().StringVar(&c.Description, "description", "", "the task's `TEXT`")
	create.Flags().StringArrayVar(&c.Labels, "label", nil, "a `LABEL`; give it once for each")
	review := change(wire.TrackerReview, "review ID SUMMARY...", "Submit a task for review", &c.Summary)
	review.Flags().StringArrayVar(&c.Evidence, "evidence", nil, "`TEXT` that says what was checked; give it once for each")
	review.Flags().StringVar(&c.NoEvidenceReason, "no-evidence", "", "the `REASON` that there is none")
	return []*cobra.Command{
		create, review,
		change(wire.TrackerAssign, "assign ID [ASSIGNEE]", "Set or clear a task's assignee", &c.AssigneeID),
		change(wire.TrackerComment, "comment ID TEXT...", "Comment on a task", &c.Body),
		change(wire.TrackerBlock, "block ID REASON...", "Mark a task as blocked", &c.Reason),
		change(wire.TrackerComplete, "complete ID [REASON...]", "Mark a task as done", &c.Reason),
		change(wire.TrackerReopen, "reopen ID [REASON...]", "Reopen a task", &c.Reason),
	}
}
