package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"clark/server/client"
	"clark/server/wire"
)

// checkFiles finds what is wrong with the files of --file before anything is sent.
func checkFiles(paths []string) error {
	if len(paths) > wire.MaxAttachments {
		return wire.Invalid("a message takes at most %d files", wire.MaxAttachments)
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if info.IsDir() {
			return fmt.Errorf("%s is a folder: give --file once for each file", path)
		}
	}
	return nil
}

func attachFile(cmd *cobra.Command, c *client.Client, conversationID, path string) (id string, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	stored, err := c.Attach(cmd.Context(), conversationID, filepath.Base(path), file)
	if stored.Problem != "" {
		cmd.PrintErrf("Clark cannot read %s: %s.\n", oneLine(stored.Filename), oneLine(stored.Problem))
	}
	return stored.AttachmentID, err
}
