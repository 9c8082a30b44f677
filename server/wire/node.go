package wire

import "time"

// Health says that the process is alive. It carries no identity.
type Health struct {
	Status  string `json:"status"`
	Runtime struct {
		Node     string `json:"node" doc:"The language runtime's version."`
		Platform string `json:"platform"`
		Arch     string `json:"arch"`
	} `json:"runtime"`
	NegotiatedProtocol struct {
		Name string `json:"name"`
		Min  int    `json:"min"`
		Max  int    `json:"max"`
	} `json:"negotiatedProtocol"`
	CheckedAt time.Time `json:"checkedAt"`
}

// Readiness says that the node can serve requests.
type Readiness struct {
	Status string `json:"status"`
}

// Node describes the installation, as one person sees it.
type Node struct {
	NodeID       string     `json:"nodeId"`
	Label        string     `json:"label"`
	CreatedAt    time.Time  `json:"createdAt"`
	Fingerprint  string     `json:"fingerprint"`
	ClarkVersion string     `json:"clarkVersion"`
	Model        *ModelName `json:"model" doc:"The model that answers this person, or null."`
}

// ModelName names a model at a provider.
type ModelName struct {
	_        struct{} `nullable:"true"`
	Provider string   `json:"provider"`
	ID       string   `json:"id"`
}

// SocketProtocol names the frames of /ws.
const SocketProtocol = "clarkcant.ws.v1"

// Discovery lists the surfaces and how to authenticate to them.
type Discovery struct {
	Name       string `json:"name"`
	APIVersion string `json:"apiVersion"`
	Auth       struct {
		Scheme      string `json:"scheme"`
		Header      string `json:"header"`
		TokenSource string `json:"tokenSource"`
	} `json:"auth"`
	PersonDecisions struct {
		RefusedOn []string `json:"refusedOn"`
		Refusal   struct {
			Status int  `json:"status"`
			Code   Code `json:"code"`
		} `json:"refusal"`
	} `json:"personDecisions"`
	Surfaces struct {
		API struct {
			Transport string `json:"transport"`
			OpenAPI   string `json:"openapi"`
			Health    string `json:"health"`
			Streaming string `json:"streaming"`
		} `json:"api"`
		MCP struct {
			Endpoint         string   `json:"endpoint"`
			Transport        string   `json:"transport"`
			ProtocolVersions []string `json:"protocolVersions"`
		} `json:"mcp"`
		WebSocket struct {
			Endpoint string `json:"endpoint"`
			Protocol string `json:"protocol"`
			Auth     string `json:"auth"`
		} `json:"websocket"`
		CLI struct {
			Command  string `json:"command"`
			Package  string `json:"package"`
			MCPStdio string `json:"mcpStdio"`
		} `json:"cli"`
	} `json:"surfaces"`
}
