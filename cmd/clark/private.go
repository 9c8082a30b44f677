package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// readPrivate reads a JSON file of the data directory. A missing one leaves value as it is.
func readPrivate(dir, name string, value any) error {
	path := filepath.Join(dir, name)
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(string(content), "\ufeff")), value)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// writePrivate replaces a file whole or not at all, readable by its owner only.
func writePrivate(dir, name string, value any) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) // It is gone once renamed.
	if err := errors.Join(printJSON(file, value), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(dir, name))
}
