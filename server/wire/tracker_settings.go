package wire

import "time"

// TrackerGrant lets an agent use some of the tracker's tools.
type TrackerGrant = string

// The grants.
const (
	GrantTasksRead     TrackerGrant = "tasks.read"
	GrantTasksCreate   TrackerGrant = "tasks.create"
	GrantTasksAssign   TrackerGrant = "tasks.assign"
	GrantTasksComment  TrackerGrant = "tasks.comment"
	GrantTasksProgress TrackerGrant = "tasks.progress"
	GrantTasksReview   TrackerGrant = "tasks.review"
	GrantTasksComplete TrackerGrant = "tasks.complete"
)

// TrackerGrants lists them all.
var TrackerGrants = []TrackerGrant{GrantTasksRead, GrantTasksCreate, GrantTasksAssign, GrantTasksComment, GrantTasksProgress, GrantTasksReview, GrantTasksComplete}

// The modes in which a run is bound to a task.
const (
	TrackerInspect = "inspect"
	TrackerWork    = "work"
)

// TrackerSettings choose a provider, and say what may be written to it.
type TrackerSettings struct {
	ConnectorID      string         `json:"connectorId" minLength:"1" maxLength:"100" doc:"A connector that speaks clarvis.tasks.v2."`
	DefaultContainer string         `json:"defaultContainer,omitempty" maxLength:"512"`
	Writes           string         `json:"writes,omitempty" enum:"disabled,enabled" doc:"The default is disabled."`
	Grants           []TrackerGrant `json:"grants,omitempty" maxItems:"7" enum:"tasks.create,tasks.assign,tasks.comment,tasks.progress,tasks.review,tasks.complete" doc:"What tokens, and runs that are bound to no task, may do besides reading."`
}

// Writable reports whether the person has turned writes on.
func (s TrackerSettings) Writable() bool { return s.Writes == "enabled" }

// SetTracker replaces the settings, and accepts whichever instance the provider now is.
type SetTracker struct {
	Body TrackerSettings
}

// TrackerHealth is what the provider answered just now.
type TrackerHealth struct {
	Settings     *TrackerSettings     `json:"settings,omitempty"`
	Capabilities *TrackerCapabilities `json:"capabilities,omitempty" doc:"Absent if there is a fault."`
	Fault        *TrackerFault        `json:"fault,omitempty"`
	Changes      []string             `json:"changes" doc:"The actions that the caller may ask for directly."`

	Unknown []TrackerUnknownWrite `json:"unknown,omitempty" doc:"Writes that may or may not have arrived, until the person says which."`
}

// TrackerUnknownWrite is a change whose outcome is not known.
type TrackerUnknownWrite struct {
	EffectID    string `json:"effectId"`
	ID          string `json:"id,omitempty" doc:"The task. Absent if the change was to create one."`
	Description string `json:"description"`
	URL         string `json:"url" doc:"Where the person says what happened."`
}

// TrackerFault is why the provider cannot be used.
type TrackerFault struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// AgentProfile is who works on a task: a model, its instructions and its grants.
type AgentProfile struct {
	Name         string         `json:"name" minLength:"1" maxLength:"60"`
	Model        string         `json:"model,omitempty" maxLength:"100" doc:"A model profile's id. The default is the model that answers you."`
	Instructions string         `json:"instructions,omitempty" maxLength:"8000"`
	Grants       []TrackerGrant `json:"grants,omitempty" maxItems:"7" enum:"tasks.read,tasks.create,tasks.assign,tasks.comment,tasks.progress,tasks.review,tasks.complete"`
}

// AgentProfiles are those that Clark ships, and the person's own.
type AgentProfiles struct {
	BuiltIn []AgentProfile `json:"builtIn"`
	Own     []AgentProfile `json:"own"`
}

// SaveAgentProfile adds a profile, or replaces the one of its name.
type SaveAgentProfile struct {
	Body AgentProfile
}

// AgentProfileRef names a profile in a request's path.
type AgentProfileRef struct {
	Name string `path:"profileName"`
}

// TrackerAssignment asks for a run that is bound to a task.
type TrackerAssignment struct {
	ID      string `json:"id" minLength:"1" maxLength:"512" doc:"The task."`
	Mode    string `json:"mode,omitempty" enum:"inspect,work" doc:"inspect, the default, or work."`
	Profile string `json:"profile,omitempty" maxLength:"60" doc:"An agent profile's name. The default is developer."`
	Message string `json:"message,omitempty" maxLength:"16000" doc:"Your own words to the agent."`
}

// WorkOnTask begins a conversation whose runs are bound to a task.
type WorkOnTask struct {
	Body TrackerAssignment
}

// TrackerBinding ties a conversation to a task. It never changes.
type TrackerBinding struct {
	ConversationID string    `json:"conversationId"`
	ID             string    `json:"id"`
	ProviderKey    string    `json:"providerKey"`
	Mode           string    `json:"mode"`
	Profile        string    `json:"profile"`
	CreatedAt      time.Time `json:"createdAt"`
}

// TrackerWorkBegun is a binding and its first run.
type TrackerWorkBegun struct {
	TrackerBinding
	TaskID string `json:"taskId" doc:"The run."`
	URL    string `json:"url" doc:"The run's page in the dashboard."`
}

// TrackerDetail is a task, with the newest conversations that are bound to it.
type TrackerDetail struct {
	Task     TrackerTask      `json:"task"`
	Bindings []TrackerBinding `json:"bindings"`
}
