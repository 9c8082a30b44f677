package wire

import "time"

// WindowLatest selects the newest page of a timeline.
const WindowLatest = "latest"

// ReadTimeline selects a page of a conversation: its start, unless told otherwise.
type ReadTimeline struct {
	ConversationRef
	After  int64  `query:"after" minimum:"0" doc:"Messages after this sequence."`
	Before int64  `query:"before" minimum:"0" doc:"The messages just before this sequence."`
	Window string `query:"window" enum:"latest" doc:"The newest messages."`
	Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"200"`
}

// Timeline is a page of a conversation, oldest first. A page that reaches the
// end also holds the reply being written and the queued messages.
type Timeline struct {
	ConversationID string           `json:"conversationId"`
	Title          string           `json:"title,omitempty"`
	Cursor         int64            `json:"cursor" doc:"Counts changes to the conversation."`
	Messages       []Message        `json:"messages"`
	HasOlder       bool             `json:"hasOlder"`
	HasNewer       bool             `json:"hasNewer"`
	Pins           []Pin            `json:"pins"`
	Instances      []WidgetInstance `json:"instances" doc:"The widgets of this page, and the pinned ones."`
	Snapshots      []WidgetSnapshot `json:"snapshots"`
	Metadata       TimelineMetadata `json:"metadata"`
	ActiveTaskIDs  []string         `json:"activeTaskIds" doc:"Its runs that have not ended, parked and background ones too."`
	Replying       bool             `json:"replying" doc:"A turn is running or queued."`
}

// TimelineMetadata counts over the whole conversation, not the page.
type TimelineMetadata struct {
	MessageCount int64     `json:"messageCount"`
	TaskCount    int64     `json:"taskCount"`
	UpdatedAt    time.Time `json:"updatedAt"`
}
