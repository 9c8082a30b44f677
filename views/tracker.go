package views

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"clark/server/wire"
)

// The tracker's pages.
const (
	TrackerTaskPath     = wire.TrackerPath + "/task"
	TrackerSettingsPath = wire.TrackerPath + "/settings"
)

// EveryContainer is the filter's value for none, since an absent one means the default container.
const EveryContainer = "*"

var stageTones = map[string]string{"active": "good", "done": "good", "blocked": "bad", "review": "warn"}

// TrackerFilter is the query of the board's address.
type TrackerFilter struct {
	Query, Container, Stage, Assignee, Label, Claim, View, Cursor string
}

// Search returns the search that it stands for.
func (f TrackerFilter) Search(limit int) wire.SearchTracker {
	search := wire.SearchTracker{
		Stages: strings.Fields(f.Stage), AssigneeID: f.Assignee, Claim: f.Claim, TrackerPaging: wire.TrackerPaging{Query: f.Query, Cursor: f.Cursor, Limit: limit},
	}
	if f.Container != EveryContainer {
		search.ContainerID = f.Container
	}
	if f.Label != "" {
		search.Labels = []string{f.Label}
	}
	return search
}

func (f TrackerFilter) pairs() []string {
	return []string{"q", f.Query, "container", f.Container, "stage", f.Stage, "assignee", f.Assignee, "label", f.Label, "claim", f.Claim, "view", f.View}
}

// TrackerScreen is a page of tasks, or the fault that stands in its place.
type TrackerScreen struct {
	Health     wire.TrackerHealth
	Fault      *wire.TrackerFault
	Filter     TrackerFilter
	Containers []wire.TrackerContainer
	Tasks      wire.TrackerTasks
	Longer     map[string]bool // The stages that have more tasks than those.
	RequestID  string          // So that a form which is sent twice makes one change.
}

func (s TrackerScreen) at(stage string) []wire.TrackerSummary {
	return slices.DeleteFunc(slices.Clone(s.Tasks.Items), func(task wire.TrackerSummary) bool { return task.Stage != stage })
}

func (s TrackerScreen) laneAddress(stage string) string {
	s.Filter.Stage = stage
	return address(wire.TrackerPath, s.Filter.pairs()...)
}

// count marks a number of tasks that may not be all of its stage's.
func (s TrackerScreen) count(stage string) string {
	count := strconv.Itoa(len(s.at(stage)))
	if s.Longer[stage] || s.Tasks.NextCursor != "" {
		return count + "+"
	}
	return count
}

// choices keeps the chosen container among the options, even if the provider did not list it.
func (s TrackerScreen) choices() []wire.TrackerContainer {
	chosen := s.Filter.Container
	if chosen == "" || chosen == EveryContainer || slices.ContainsFunc(s.Containers, func(c wire.TrackerContainer) bool { return c.ID == chosen }) {
		return s.Containers
	}
	return append(slices.Clip(s.Containers), wire.TrackerContainer{TrackerRef: wire.TrackerRef{ID: chosen}, Label: chosen})
}

// TrackerTaskScreen is one task, or the fault that stands in its place.
type TrackerTaskScreen struct {
	wire.TrackerDetail
	Health    wire.TrackerHealth
	Fault     *wire.TrackerFault
	Profiles  []wire.AgentProfile
	Actors    []wire.TrackerActor
	RequestID string
}

// unknown returns the task's own unknown writes, or all of them if it could not be read.
func (s TrackerTaskScreen) unknown() []wire.TrackerUnknownWrite {
	return slices.DeleteFunc(slices.Clone(s.Health.Unknown), func(write wire.TrackerUnknownWrite) bool { return s.Fault == nil && write.ID != s.Task.Ref.ID })
}

// offers reports whether the person can make a change to the task as it is.
func (s TrackerTaskScreen) offers(action string) bool {
	edits := action == wire.TrackerAssign || action == wire.TrackerComment
	return slices.Contains(s.Health.Changes, action) && (edits || slices.Contains(s.Task.AvailableIntents, action))
}

// TrackerSetup is the tracker's settings, and what their forms can name.
type TrackerSetup struct {
	Settings   wire.TrackerSettings
	Connectors []wire.Connector
	Profiles   wire.AgentProfiles
	Models     []wire.ModelProfile
}

func (s TrackerSetup) modelName(profileID string) (string, bool) {
	if i := slices.IndexFunc(s.Models, func(m wire.ModelProfile) bool { return m.ProfileID == profileID }); i >= 0 {
		return s.Models[i].Name, true
	}
	return "", false
}

// emptyKey does not claim that nothing matches while the provider has more to look through.
func (s TrackerScreen) emptyKey() string {
	if s.Tasks.NextCursor != "" {
		return "tracker.noneSoFar"
	}
	return "tracker.none"
}

func titleOfTask(task wire.TrackerSummary) string {
	return cmp.Or(strings.TrimSpace(task.Title), task.Ref.ID)
}
