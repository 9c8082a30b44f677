package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"clark/cmd/clark/internal/agents"
	"clark/server/client"
)

// agentToolsets are what a coding agent's MCP entry lists beside the core, which holds the tools of decisions.
var agentToolsets = []string{"routines"}

func (r *remote) initCommand() *cobra.Command {
	var agentsMD, onlyPrint bool
	validArgs := func(cmd *cobra.Command, args []string) error {
		_, names := splitFolder(args)
		return cobra.OnlyValidArgs(cmd, names)
	}
	cmd := r.command("init [FOLDER] [claude|codex|cursor|opencode]...", "Set your coding agents up to use Clark", validArgs, func(cmd *cobra.Command, c *client.Client, args []string) error {
		folder, names := splitFolder(args)
		if onlyPrint {
			setup, err := r.agentSetup(c.URL)
			if err != nil {
				return err
			}
			return printJSON(cmd.OutOrStdout(), setup.MCPConfig())
		}
		if agentsMD {
			if err := r.instruct(cmd, folder); err != nil || len(names) == 0 {
				return err
			}
		}
		return r.install(cmd, c, names)
	})
	cmd.Flags().BoolVar(&agentsMD, "agents-md", false, "tell agents of Clark in the AGENTS.md and CLAUDE.md of this project or FOLDER's, and set up only those that you name")
	cmd.Flags().BoolVar(&onlyPrint, "print", false, "change nothing, and print the MCP entry for any other client's configuration file")
	cmd.MarkFlagsMutuallyExclusive("agents-md", "print")
	cmd.Long = `Set your coding agents up to use Clark: those that you name, else those found here, else all.

Claude Code and Codex get two hooks, three skills and the MCP entry. Cursor and OpenCode get
the MCP entry. Your other settings stay as they are, and you can run this again at any time.

To find hints, the hooks send each prompt that you type to the server.`
	cmd.ValidArgsFunction = nil
	for _, agent := range agents.All {
		cmd.ValidArgs = append(cmd.ValidArgs, agent.Name)
	}
	return cmd
}

// splitFolder takes a first argument that is a folder, and no agent's name, as the project.
func splitFolder(args []string) (folder string, names []string) {
	if len(args) > 0 && !slices.ContainsFunc(agents.All, func(agent agents.Agent) bool { return agent.Name == args[0] }) {
		if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
			return args[0], args[1:]
		}
	}
	return ".", args
}

func (r *remote) instruct(cmd *cobra.Command, folder string) error {
	if folder = projectFolder(folder); folder == "" {
		return errors.New("run this in a project's folder")
	}
	changed, err := writeAgentsMD(folder)
	if err != nil {
		return err
	}
	report := "AGENTS.md and CLAUDE.md are up to date.\n"
	if len(changed) > 0 {
		report = "Wrote " + strings.Join(changed, " and ") + ".\n"
	}
	return r.print(cmd, map[string]any{"changed": append([]string{}, changed...)}, report)
}

func (r *remote) install(cmd *cobra.Command, c *client.Client, names []string) error {
	setup, err := r.agentSetup(c.URL)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(agents.All), func(agent agents.Agent) bool {
		return !slices.Contains(names, agent.Name) && (len(names) > 0 || !agent.Present(setup))
	})
	if len(chosen) == 0 {
		chosen = agents.All
	}
	var report strings.Builder
	installed, hooked := map[string]string{}, false
	for _, agent := range chosen {
		what, failure := agent.Install(cmd.Context(), setup)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", agent.Title, failure))
			continue
		}
		installed[agent.Name], hooked = what, hooked || agent.Hooks
		fmt.Fprintf(&report, "%s: %s.\n", agent.Title, what)
	}
	var notes []string
	if hooked {
		notes = append(notes, fmt.Sprintf("To find hints, the hooks send each prompt that you type, and its folder, to %s. The prompt is not stored there.", c.URL))
	}
	if r.givenToken() != "" || c.Token == "" {
		notes = append(notes, "No token was written. Run clark login, or start your agents with CLARK_TOKEN set.")
	}
	for _, note := range notes {
		fmt.Fprintf(&report, "\n%s\n", note)
	}
	return errors.Join(r.print(cmd, map[string]any{"installed": installed, "notes": notes}, report.String()), err)
}

func (r *remote) agentSetup(serverURL string) (setup agents.Setup, err error) {
	setup = agents.Setup{Getenv: os.Getenv, Toolsets: agentToolsets, Flags: []string{"--url", serverURL}}
	if setup.Home, err = os.UserHomeDir(); err != nil {
		return setup, err
	}
	if setup.DataDir, err = dataDir(r.dataDir); err == nil {
		setup.DataDir, err = filepath.Abs(setup.DataDir)
	}
	if err != nil {
		return setup, err
	}
	if setup.DataDir != filepath.Join(setup.Home, ".clark") {
		setup.Flags = append(setup.Flags, "--data-dir", setup.DataDir)
	}
	// The path by which it was found outlasts an upgrade, where the file behind a symlink may not.
	if setup.Program, err = exec.LookPath(os.Args[0]); err != nil {
		setup.Program, err = os.Executable()
	}
	if err == nil {
		setup.Program, err = filepath.Abs(setup.Program)
	}
	return setup, err
}
