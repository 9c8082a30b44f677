package wire

import "time"

// The widgets that show things in time.
type (
	// TimelineView is entries in order of time.
	TimelineView = View[TimelineProps, TimelineState, TimelinePage]
	// Calendar is a dataset by day.
	Calendar = View[CalendarProps, CalendarState, CalendarPage]
)

// TimelineProps describe a timeline widget.
type TimelineProps struct {
	Title    string          `json:"title,omitempty" maxLength:"200"`
	Entries  []TimelineEntry `json:"entries" maxItems:"200"`
	Order    string          `json:"order,omitempty" enum:"newest,oldest"`
	PageSize int             `json:"pageSize,omitempty" minimum:"5" maximum:"50" default:"10"`
	Timezone string          `json:"timezone,omitempty" maxLength:"64" doc:"Such as Europe/Lisbon. The default is the person's."`
}

// TimelineEntry is something that happened.
type TimelineEntry struct {
	ID          string `json:"id" maxLength:"120"`
	At          string `json:"at" maxLength:"40" doc:"A date or a time, in ISO 8601."`
	Title       string `json:"title" maxLength:"200"`
	Description string `json:"description,omitempty" maxLength:"500" format:"multiline"`
	Actor       string `json:"actor,omitempty" maxLength:"100"`
	Tone        string `json:"tone,omitempty" enum:"neutral,info,success,warning,danger"`
}

// TimelineState is the page and the selection.
type TimelineState struct {
	Selection
	Page int `json:"page"`
}

// TimelinePage is the entries that are shown. Each is at a date, or a date and a local time.
type TimelinePage struct {
	Paging
	Entries []TimelineEntry `json:"entries"`
}

// The ways to look at a calendar.
const (
	CalendarMonth  = "month"
	CalendarWeek   = "week"
	CalendarAgenda = "agenda"
)

// CalendarProps describe a calendar.
type CalendarProps struct {
	Title      string `json:"title,omitempty" maxLength:"200"`
	DatasetRef string `json:"datasetRef" maxLength:"100" doc:"Its first column of dates is each event's start, one named end is its end, and one named title (else the first of text) names it."`
	Month      string `json:"month" maxLength:"7" doc:"YYYY-MM"`
	Timezone   string `json:"timezone,omitempty" maxLength:"64" doc:"Such as Europe/Lisbon. The default is the person's."`
	View       string `json:"view,omitempty" enum:"month,week,agenda"`
}

// CalendarPlace is what a calendar looks at, and the event calendar.view.
type CalendarPlace struct {
	View string `json:"view" enum:"month,week,agenda"`
	Date string `json:"date" maxLength:"10" doc:"Any day of the month or week."`
}

// CalendarState is where the person has gone in a calendar.
type CalendarState struct {
	CalendarPlace
	SelectedDate string `json:"selectedDate,omitempty"`
}

// CalendarPage is the days that are shown, in order. Weeks begin on Monday.
type CalendarPage struct {
	Days []CalendarDay `json:"days"`
}

// CalendarDay is a day with its first events.
type CalendarDay struct {
	Date   string          `json:"date"`
	Count  int             `json:"count,omitempty"`
	Events []CalendarEvent `json:"events,omitempty"`
}

// CalendarEvent is an event on one day.
type CalendarEvent struct {
	Time  string `json:"time,omitempty"` // Empty for the whole day.
	Title string `json:"title"`
}

// ParseMoment reads a date or a time in ISO 8601 into a zone. One without an offset is in that zone already.
func ParseMoment(text string, zone *time.Location) (at time.Time, timed, ok bool) {
	if len(text) == len(time.DateOnly) {
		// At noon, since a change of the clocks can skip midnight.
		at, err := time.ParseInLocation(time.DateTime, text+" 12:00:00", zone)
		return at, false, err == nil
	}
	if len(text) < len("2006-01-02T15:04") || text[10] != 'T' && text[10] != ' ' {
		return at, false, false
	}
	text = text[:10] + "T" + text[11:]
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at.In(zone), true, true
		}
	}
	return at, false, false
}
