// Package sandbox runs programs under bubblewrap, each with a view of one
// person's workspace and the system's programs, and of nothing else.
package sandbox

const (
	// WorkspaceDir is where a program sees its workspace.
	WorkspaceDir = "/workspace"
	// ProxyAddress is where a program that was given a proxy finds it.
	ProxyAddress = "127.0.0.1:3128"
)
