package main

import (
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// userService is how this system keeps `clark connect` running for its user.
type userService struct {
	file        string
	define      func(path string, command []string) string
	start, stop [][]string
	advice      string
}

func localService() (userService, error) {
	if runtime.GOOS == "darwin" {
		home, err := os.UserHomeDir()
		file, domain := filepath.Join(home, "Library", "LaunchAgents", launchdLabel+".plist"), "gui/"+strconv.Itoa(os.Getuid())
		return userService{
			file: file, define: launchdAgent,
			start: [][]string{{"launchctl", "bootstrap", domain, file}}, stop: [][]string{{"launchctl", "bootout", domain, file}},
		}, err
	}
	const unit = "clark-connect.service"
	config, err := os.UserConfigDir()
	return userService{
		file: filepath.Join(config, "systemd", "user", unit), define: systemdUnit,
		start:  [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", unit}},
		stop:   [][]string{{"systemctl", "--user", "disable", "--now", unit}},
		advice: "To keep it running while you are logged out, run loginctl enable-linger.\n",
	}, err
}

func installService(cmd *cobra.Command, dataDir string) error {
	service, err := localService()
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if dataDir, err = filepath.Abs(dataDir); err != nil {
		return err
	}
	_ = runEach(cmd, service.stop) // There may be no earlier one.
	if err := os.MkdirAll(filepath.Dir(service.file), 0o700); err != nil {
		return err
	}
	// A service's own PATH would lack the tools that the person's shell finds.
	if err := os.WriteFile(service.file, []byte(service.define(os.Getenv("PATH"), []string{program, "connect", "--data-dir", dataDir})), 0o600); err != nil {
		return err
	}
	if err := runEach(cmd, service.start); err != nil {
		return fmt.Errorf("%s was written, but did not start: %w", service.file, err)
	}
	cmd.Printf("Installed and started %s.\n%s", service.file, service.advice)
	return nil
}

func uninstallService(cmd *cobra.Command) error {
	service, err := localService()
	if err != nil {
		return err
	}
	if _, err := os.Stat(service.file); errors.Is(err, os.ErrNotExist) {
		return errors.New("clark connect is not installed as a service")
	}
	if err := errors.Join(runEach(cmd, service.stop), os.Remove(service.file)); err != nil {
		return err
	}
	cmd.Println("Removed the service. The machine can reconnect until you revoke it in Settings, under Machines.")
	return nil
}

func runEach(cmd *cobra.Command, commands [][]string) error {
	for _, command := range commands {
		if said, err := exec.CommandContext(cmd.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, strings.TrimSpace(string(said)))
		}
	}
	return nil
}

func systemdUnit(path string, command []string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "%", "%%").Replace
	var line strings.Builder
	for _, word := range command {
		line.WriteString(` "` + strings.ReplaceAll(quote(word), "$", "$$") + `"`)
	}
	return fmt.Sprintf(`[Unit]
Description=Clark's connection to this machine

[Service]
Environment="PATH=%s"
ExecStart=%s
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
`, quote(path), line.String()[1:])
}

const launchdLabel = "clark.connect"

func launchdAgent(path string, command []string) string {
	var words strings.Builder
	for _, word := range command {
		words.WriteString("<string>" + html.EscapeString(word) + "</string>")
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key><string>%s</string>
<key>ProgramArguments</key><array>%s</array>
<key>EnvironmentVariables</key><dict><key>PATH</key><string>%s</string></dict>
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
`, launchdLabel, words.String(), html.EscapeString(path))
}
