package wire

// Retention is how many days each kind of record is kept. Zero is for ever.
type Retention struct {
	Conversations int32 `json:"conversations" minimum:"0" maximum:"36500" doc:"Days after a conversation was last touched. 0 is for ever, here and below."`
	Journals      int32 `json:"journals" minimum:"0" maximum:"36500" doc:"Days that the log of a finished run is kept."`
	Audit         int32 `json:"audit" minimum:"0" maximum:"36500"`
	Usage         int32 `json:"usage" minimum:"0" maximum:"36500" doc:"Days that the record of a model call is kept. Daily totals stay."`
	Notices       int32 `json:"notices" minimum:"0" maximum:"36500"`
}

// SetRetention replaces the retention settings.
type SetRetention struct {
	Body Retention
}

// Pruned counts what one pass of the pruner removed.
type Pruned struct {
	Conversations int64 `json:"conversations"`
	Journals      int64 `json:"journals"` // Steps.
	Audit         int64 `json:"audit"`
	Usage         int64 `json:"usage"`
	Notices       int64 `json:"notices"`
	Expired       int64 `json:"expired"` // Links, sign-ins and the like.
}
