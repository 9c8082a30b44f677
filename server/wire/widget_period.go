package wire

// PeriodFilter is a choice between a week and a month, which narrows the dated parts of a composed view.
type PeriodFilter = View[PeriodProps, Period, Days]

// PeriodProps describe a filter.
type PeriodProps struct {
	Title    string `json:"title,omitempty" maxLength:"200"`
	Period   string `json:"period,omitempty" enum:"week,month" default:"week"`
	Timezone string `json:"timezone,omitempty" maxLength:"64" doc:"The default is the person's."`
	Date     string `json:"date,omitempty" maxLength:"10" doc:"A day of the week and the month, such as 2026-03-10. The default is today."`
}

// Period is a filter's state, and its event period.change.
type Period struct {
	Period string `json:"period" enum:"week,month"`
}

// Days are a first and a last date.
type Days struct {
	From string `json:"from"`
	To   string `json:"to"`
}
