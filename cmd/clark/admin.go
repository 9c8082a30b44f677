package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"clark/auth"
	"clark/server"
	"clark/server/wire"
)

// admin holds the flags of the operator's commands.
type admin struct {
	flags *serverFlags
	json  bool
}

// adminAction returns its result twice: for --json, and for people.
type adminAction func(ctx context.Context, console server.Console, args []string) (result any, text string, err error)

func adminCommand() *cobra.Command {
	a := &admin{flags: newServerFlags()}
	cmd := group("admin", "Manage people and runners, on the server's machine")
	cmd.GroupID = serverGroup
	cmd.Long = "Manage people and runners. These commands take the server's flags and variables, and work whether or not it is running."
	cmd.PersistentFlags().AddFlagSet(a.flags.set)
	cmd.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")

	var administers bool
	add := a.command("add NAME", "Create an account, with an enrolment link and a token", cobra.ExactArgs(1),
		func(ctx context.Context, console server.Console, args []string) (any, string, error) {
			added, err := console.Accounts.AddUser(ctx, args[0], administers)
			return added, fmt.Sprintf("User id\t%s\nEnrolment link\t%s\nToken\t%s", added.UserID, added.EnrollURL, added.Token), err
		})
	add.Flags().BoolVar(&administers, "admin", false, "let this person administer the server")
	user := group("user", "Add and list people, and give them enrolment links")
	user.AddCommand(add,
		a.command("list", "List people, newest first", cobra.NoArgs, listUsers),
		a.command("enroll NAME|ID", "Print a new link at which a person can create a passkey", cobra.ExactArgs(1), enrolUser))

	signUp := a.command("sign-up [invite|open|closed]", "Show or set who may create an account", cobra.MaximumNArgs(1), setSignUp)
	signUp.ValidArgs = []string{string(wire.SignUpByInvitation), string(wire.SignUpOpen), string(wire.SignUpClosed)}
	cmd.AddCommand(user, signUp, a.runnerCommands(), a.command("invite", "Print an invitation for one new person", cobra.NoArgs, invite))
	return cmd
}

// group returns a command that only holds others, and fails for an unknown one.
func group(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}

func (a *admin) command(use, short string, args cobra.PositionalArgs, action adminAction) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: withUsage(args), RunE: func(cmd *cobra.Command, args []string) error {
		config, err := a.flags.resolve()
		if err != nil {
			return err
		}
		return server.Administer(cmd.Context(), config, func(console server.Console) error {
			result, text, err := action(cmd.Context(), console, args)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(cmd.OutOrStdout(), result)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, printable(text))
			return table.Flush()
		})
	}}
}

// withUsage makes a wrong number of arguments say which are wanted.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func listUsers(ctx context.Context, console server.Console, _ []string) (any, string, error) {
	users, lines := []wire.User{}, []string{"ID\tNAME\tROLE\tCREATED"}
	for page := (wire.Page{}); ; {
		more, next, err := console.Accounts.Users(ctx, page)
		if err != nil {
			return nil, "", err
		}
		for _, user := range more {
			role := "person"
			if user.Admin {
				role = "admin"
			}
			lines = append(lines, strings.Join([]string{user.UserID, user.Name, role, user.CreatedAt.Format(time.DateOnly)}, "\t"))
		}
		users = append(users, more...)
		if page.Cursor = next; next == "" {
			return map[string]any{"users": users}, strings.Join(lines, "\n"), nil
		}
	}
}

func enrolUser(ctx context.Context, console server.Console, args []string) (any, string, error) {
	user, err := console.Accounts.FindUser(ctx, args[0])
	if err != nil {
		return nil, "", err
	}
	link, err := console.Accounts.EnrolmentLink(ctx, user.UserID)
	return link, link.URL, err
}

func invite(ctx context.Context, console server.Console, _ []string) (any, string, error) {
	link, err := console.Accounts.Invite(ctx, auth.Caller{}, wire.None{})
	return link, link.URL, err
}

func setSignUp(ctx context.Context, console server.Console, args []string) (any, string, error) {
	if len(args) > 0 {
		if _, err := console.Accounts.SetSignUp(ctx, auth.Caller{}, wire.SetSignUp{Body: wire.SignUpSetting{Mode: wire.SignUpMode(args[0])}}); err != nil {
			return nil, "", err
		}
	}
	setting, err := console.Accounts.SignUp(ctx, auth.Caller{}, wire.None{})
	return setting, string(setting.Mode), err
}
