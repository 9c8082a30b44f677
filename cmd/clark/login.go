package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"clark/server/client"
	"clark/server/wire"
)

const (
	loginsFile     = "logins.json"
	identityFile   = "identity.json"
	maxTokenLength = 4096
)

func (r *remote) loginCommand() *cobra.Command {
	var paste bool
	cmd := r.command("login", "Log in to a server, by a code or with a token", cobra.NoArgs, func(cmd *cobra.Command, c *client.Client, _ []string) (err error) {
		if c.Token = r.token; c.Token == "" && (paste || !term.IsTerminal(int(os.Stdin.Fd()))) {
			if c.Token, err = readToken(cmd, c.URL); err != nil {
				return err
			}
		}
		if c.Token == "" {
			if c.Token, err = loginByCode(cmd, c); err != nil {
				return err
			}
		}
		account, err := c.Account(cmd.Context())
		if err != nil {
			return err
		}
		saved, err := loadLogins(r.dataDir)
		if err != nil {
			return err
		}
		replaced := &client.Client{URL: c.URL, HTTP: c.HTTP, Token: saved.Tokens[c.URL]}
		saved.Current, saved.Tokens[c.URL] = c.URL, c.Token
		if err := saved.save(); err != nil {
			return err
		}
		if replaced.Token != c.Token && strings.HasPrefix(replaced.Token, wire.AccessTokenPrefix) {
			_ = replaced.Logout(cmd.Context()) // Else it stays listed, and lapses.
		}
		return r.print(cmd, account, fmt.Sprintf("Logged in to %s as %s.\n", c.URL, account.Name))
	})
	cmd.Flags().BoolVar(&paste, "paste", false, "ask for an API token, instead of showing a code")
	return cmd
}

func loginByCode(cmd *cobra.Command, c *client.Client) (token string, err error) {
	hostname, _ := os.Hostname() // It is only a label.
	return c.Login(cmd.Context(), hostname, func(codes wire.DeviceCodes) {
		cmd.PrintErr(printable(fmt.Sprintf("Open %s\nand enter this code:\n\n  %s\n\n", codes.VerificationURI, codes.UserCode)))
	})
}

func (r *remote) logoutCommand() *cobra.Command {
	return r.command("logout", "End the login, or forget a pasted token", cobra.NoArgs, func(cmd *cobra.Command, c *client.Client, _ []string) error {
		saved, err := loadLogins(r.dataDir)
		if err != nil {
			return err
		}
		if c.Token = saved.Tokens[c.URL]; c.Token == "" {
			return fmt.Errorf("there is no login for %s", c.URL)
		}
		delete(saved.Tokens, c.URL)
		if saved.Current == c.URL {
			saved.Current = ""
		}
		if err := saved.save(); err != nil {
			return err
		}
		outcome := "Logged out.\n"
		if !strings.HasPrefix(c.Token, wire.AccessTokenPrefix) { // Other programs may use it too.
			outcome = fmt.Sprintf("Logged out. The token works until you revoke it at %s/app/settings/tokens\n", c.URL)
		} else if err := c.Logout(cmd.Context()); err != nil {
			return fmt.Errorf("the login is forgotten here, but works until you disconnect it at %s/app/settings/apps (%s)", c.URL, explain(err))
		}
		return r.print(cmd, map[string]string{"url": c.URL}, outcome)
	})
}

// readToken returns "" if the input is empty.
func readToken(cmd *cobra.Command, address string) (string, error) {
	read := func() ([]byte, error) {
		return bufio.NewReader(io.LimitReader(os.Stdin, maxTokenLength)).ReadBytes('\n')
	}
	stdin := int(os.Stdin.Fd())
	if state, err := term.GetState(stdin); err == nil {
		cmd.PrintErrf("Create a token at %s/app/settings/tokens\nPaste it here (it stays hidden): ", address)
		defer cmd.PrintErrln()
		defer term.Restore(stdin, state) //nolint:errcheck // Ctrl-C would leave echo off, and there is no other remedy.
		read = func() ([]byte, error) { return term.ReadPassword(stdin) }
	}
	line, err := interruptible(cmd.Context(), read)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if len(line) == 0 {
		return "", nil
	}
	fields := strings.Fields(string(line))
	if len(fields) != 1 {
		return "", errors.New("give the token alone, on one line")
	}
	return fields[0], nil
}

// logins are the saved tokens, each under the only URL that it is sent to.
type logins struct {
	dir     string
	Current string            `json:"current,omitempty"`
	Tokens  map[string]string `json:"tokens"`
}

func loadLogins(dirFlag string) (*logins, error) {
	dir, err := dataDir(dirFlag)
	if err != nil {
		return nil, err
	}
	saved := &logins{dir: dir}
	if err := readPrivate(dir, loginsFile, saved); err != nil {
		return nil, err
	}
	if saved.Tokens == nil {
		saved.Tokens = map[string]string{}
	}
	return saved, nil
}

func (l *logins) save() error { return writePrivate(l.dir, loginsFile, l) }

// localToken returns the operator's token of a server that ran in the directory, if any.
func (l *logins) localToken() string {
	var identity struct{ LocalToken string }
	_ = readPrivate(l.dir, identityFile, &identity) // Without a token, the server says what to do.
	return identity.LocalToken
}
