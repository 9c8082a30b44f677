//go:build !linux

package sandbox

import "errors"

func onOwnThread(work func())       { go work() }
func expose(string) (string, error) { return "", errors.ErrUnsupported }
func socketPair() ([2]int, error)   { return [2]int{}, errors.ErrUnsupported }
func killAt(uintptr) error          { return errors.ErrUnsupported }
