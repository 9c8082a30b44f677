package wire

import "time"

// Refusals about runners and projects.
const (
	CodeRunnerUnavailable Code = "RUNNER_UNAVAILABLE"
	CodePairingInvalid    Code = "PAIRING_INVALID"
	CodeNameTaken         Code = "NAME_TAKEN"
	CodeUnknownPlace      Code = "UNKNOWN_PLACE"
)

// MachinesPath is the dashboard's page at which a person confirms a machine's code.
const MachinesPath = "/app/settings/machines"

// Runner is where a person's commands run and files lie: the sandbox, or a machine of theirs.
type Runner struct {
	RunnerID    string     `json:"runnerId" doc:"A machine's id, or sandbox."`
	Name        string     `json:"name"`
	Own         bool       `json:"own" doc:"A machine of the person's, where nothing is sandboxed."`
	Online      bool       `json:"online"`
	Roots       []string   `json:"roots" doc:"The folders whose files can be reached."`
	Hostname    string     `json:"hostname,omitempty"`
	OS          string     `json:"os,omitempty"`
	Unavailable string     `json:"unavailable,omitempty" doc:"Why it runs no commands, with the fix."`
	Warnings    []string   `json:"warnings" doc:"Caps that its host cannot enforce, with their fixes."`
	LastSeenAt  *time.Time `json:"lastSeenAt,omitempty"`
	CreatedAt   time.Time  `json:"createdAt,omitzero"`
}

// Runners are the sandbox, and then all of a person's machines.
type Runners struct {
	Runners []Runner `json:"runners"`
}

// RunnerRef names a machine in a request's path.
type RunnerRef struct {
	RunnerID string `path:"runnerId"`
}

// MachineTerms are what a machine says of itself when it asks to join.
type MachineTerms struct {
	Name     string   `json:"name" minLength:"1" maxLength:"100"`
	Hostname string   `json:"hostname" maxLength:"255"`
	OS       string   `json:"os" maxLength:"40"`
	Roots    []string `json:"roots" minItems:"1" maxItems:"16" doc:"Absolute paths of the folders it offers."`
}

// PairingOffer is a machine's request to join.
type PairingOffer struct {
	MachineTerms
	Replaces string `json:"replaces,omitempty" maxLength:"200" doc:"The machine's present credential, so that it keeps its id and projects."`
}

// BeginPairing asks for a code that a person can confirm.
type BeginPairing struct {
	Body PairingOffer
}

// Pairing is a request to join that waits for a person.
type Pairing struct {
	Code      string    `json:"code" doc:"For the person to enter."`
	URL       string    `json:"url" doc:"Where they enter it."`
	Secret    string    `json:"secret" doc:"For the machine to collect its credential with."`
	ExpiresAt time.Time `json:"expiresAt"`
}

// CollectPairing asks whether a person has confirmed.
type CollectPairing struct {
	Body struct {
		Secret string `json:"secret" maxLength:"100"`
	}
}

// Paired is how a pairing stands. The other fields are set once it is confirmed.
type Paired struct {
	Confirmed  bool   `json:"confirmed"`
	RunnerID   string `json:"runnerId,omitempty"`
	Account    string `json:"account,omitempty" doc:"The name of the person who confirmed."`
	Credential string `json:"credential,omitempty"`
}

// PairingCode is the code that a machine printed, in any case and spacing.
type PairingCode struct {
	Body struct {
		Code string `json:"code" minLength:"1" maxLength:"40"`
	}
}

// PairingPreview is what a person sees before confirming a machine.
type PairingPreview struct {
	MachineTerms
	Address   string    `json:"address" doc:"The network address that the request came from."`
	ExpiresAt time.Time `json:"expiresAt"`
}

// HostedRunner is a runner of sandboxes, as the operator sees it.
type HostedRunner struct {
	RunnerID    string `json:"runnerId"`
	Name        string `json:"name"`
	BuiltIn     bool   `json:"builtIn"`
	State       string `json:"state" enum:"online,offline,revoked"`
	Unavailable string `json:"unavailable,omitempty"`
	Credential  string `json:"credential,omitempty" doc:"Shown once."`
}

// ProjectTerms name a folder on a runner.
type ProjectTerms struct {
	Name     string `json:"name" minLength:"1" maxLength:"60" doc:"Paths can then be given as NAME:relative/path."`
	RunnerID string `json:"runnerId,omitempty" maxLength:"100" doc:"A machine's id, or sandbox. The default is the one that holds the path."`
	Path     string `json:"path" minLength:"1" maxLength:"4096" doc:"A folder that exists."`
}

// Project is a registered folder on a runner.
type Project struct {
	ProjectID string `json:"projectId"`
	ProjectTerms
	RunnerName string    `json:"runnerName"`
	CreatedAt  time.Time `json:"createdAt"`
}

// Projects are all of a person's projects, by name.
type Projects struct {
	Projects []Project `json:"projects"`
}

// CreateProject registers a folder.
type CreateProject struct {
	Body ProjectTerms
}

// ProjectRef names a project in a request's path.
type ProjectRef struct {
	ProjectID string `path:"projectId"`
}

// Command is a shell line that is running.
type Command struct {
	ProcessID  string    `json:"processId"`
	RunnerID   string    `json:"runnerId"`
	RunnerName string    `json:"runnerName"`
	Command    string    `json:"command"`
	Directory  string    `json:"directory"`
	StartedAt  time.Time `json:"startedAt"`
}

// Commands is all that is running for a person, oldest first.
type Commands struct {
	Commands []Command `json:"commands"`
}

// CommandRef names a running command.
type CommandRef struct {
	RunnerID  string `path:"runnerId"`
	ProcessID string `path:"processId"`
}
