package mcp

import "clark/server/wire"

func addWorkspaceTools(set toolset) {
	add(set, tool[wire.None, wire.Runners]{
		name: "list_machines", title: "List machines", effect: reads, call: get[wire.Runners]("/runners"),
		description: "List the sandbox and the user's own machines on which Clark can work, and whether each is online.",
	})
	add(set, tool[wire.None, wire.Projects]{
		name: "list_projects", title: "List projects", effect: reads, call: get[wire.Projects]("/projects"),
		description: "List the folders that the user has named as projects.",
	})
}
