package mcp

import (
	"context"

	"clark/server/client"
	"clark/server/wire"
)

func addNodeTools(set toolset) {
	add(set, tool[wire.None, wire.Node]{
		name: "node_status", title: "Describe the server", effect: reads,
		description: "Describe this Clark server, and the model that answers the user.",
		call: func(ctx context.Context, gateway *client.Client, _ wire.None) (wire.Node, error) {
			return gateway.Node(ctx)
		},
	})
	add(set, tool[wire.None, wire.AllStopped]{
		name: "stop_all_work", title: "Stop all work", effect: stops,
		description: "Stop everything that Clark is running or has queued for the user, in every conversation.",
		call: func(ctx context.Context, gateway *client.Client, _ wire.None) (wire.AllStopped, error) {
			return gateway.StopAll(ctx)
		},
	})
}
