package wire

import "time"

// Refusals about quotas.
const (
	CodeQuotaExceeded Code = "QUOTA_EXCEEDED"
	CodeModelUnpriced Code = "MODEL_UNPRICED"
)

// QuotaPeriod is the stretch, in UTC, after which tokens and spend count from zero again.
type QuotaPeriod string

// The periods.
const (
	PerDay   QuotaPeriod = "day"
	PerMonth QuotaPeriod = "month"
)

// Quotas are what an administrator set. An absent one is inherited, and zero is no limit.
type Quotas struct {
	Period            QuotaPeriod `json:"period,omitempty" enum:"day,month" doc:"Of tokens and spend, in UTC."`
	Tokens            *int64      `json:"tokens,omitempty" minimum:"0" maximum:"1000000000000" doc:"Input and output, on shared models."`
	Spend             *float64    `json:"spend,omitempty" minimum:"0" maximum:"1000000000000" doc:"US dollars, on shared models."`
	StorageMiB        *int64      `json:"storageMiB,omitempty" minimum:"0" maximum:"1000000000" doc:"Of messages and files."`
	ConcurrentRuns    *int64      `json:"concurrentRuns,omitempty" minimum:"0" maximum:"1000000000" doc:"Parked and queued runs do not count."`
	RequestsPerMinute *int64      `json:"requestsPerMinute,omitempty" minimum:"0" maximum:"1000000000"`
	RequestBurst      *int64      `json:"requestBurst,omitempty" minimum:"0" maximum:"1000000000" doc:"Requests at once, before the rate holds."`
}

// Limits are the quotas that hold once inheritance is settled. Zero is no limit.
type Limits struct {
	Period            QuotaPeriod `json:"period" enum:"day,month"`
	Tokens            int64       `json:"tokens"`
	Spend             float64     `json:"spend"`
	StorageMiB        int64       `json:"storageMiB"`
	ConcurrentRuns    int64       `json:"concurrentRuns"`
	RequestsPerMinute int64       `json:"requestsPerMinute"`
	RequestBurst      int64       `json:"requestBurst"`
}

// QuotaSetting is the quotas of the installation or of one person.
type QuotaSetting struct {
	Set       Quotas `json:"set"`
	Inherited Limits `json:"inherited" doc:"What holds where nothing is set."`
	Limits    Limits `json:"limits"`
}

// SetDefaultQuotas replaces the quotas that everyone inherits.
type SetDefaultQuotas struct {
	Body Quotas
}

// SetQuotas replaces one person's quotas.
type SetQuotas struct {
	UserRef
	Body Quotas
}

// Allowance is a person's quotas, and how much of each is taken.
type Allowance struct {
	QuotaSetting
	Used         UsageSum  `json:"used" doc:"Of shared models, in this period."`
	ResetsAt     time.Time `json:"resetsAt"`
	StorageBytes int64     `json:"storageBytes"`
	WorkingRuns  int64     `json:"workingRuns"`
}

// UsageSum adds up model calls.
type UsageSum struct {
	Calls         int64    `json:"calls"`
	InputTokens   int64    `json:"inputTokens"`
	OutputTokens  int64    `json:"outputTokens"`
	UnpricedCalls int64    `json:"unpricedCalls" doc:"Calls whose cost is unknown."`
	Cost          *float64 `json:"cost,omitempty" doc:"US dollars. Absent if any call's cost is unknown."`
	CostAtLeast   float64  `json:"costAtLeast,omitempty" doc:"US dollars, of the calls that had prices."`
}

// Tokens is input and output together.
func (s UsageSum) Tokens() int64 { return s.InputTokens + s.OutputTokens }

// UsageLine is the usage of one day, model or person.
type UsageLine struct {
	Key  string `json:"key" doc:"The day, the model or the person's id."`
	Name string `json:"name,omitempty" doc:"The person's."`
	UsageSum
}

// ReadUsage selects the calls of a report. Days are in UTC, and both ends count.
type ReadUsage struct {
	From  string `query:"from" maxLength:"10" doc:"YYYY-MM-DD. The default makes 30 days."`
	To    string `query:"to" maxLength:"10" doc:"YYYY-MM-DD. The default is today."`
	Payer string `query:"payer" enum:"shared,own" doc:"Only shared models, or only people's own."`
}

// ReadAllUsage selects the calls of everyone, or of one person.
type ReadAllUsage struct {
	ReadUsage
	UserID string `query:"userId" maxLength:"100"`
}

// UsageReport is what was used in a period.
type UsageReport struct {
	From   string      `json:"from"`
	To     string      `json:"to"`
	Total  UsageSum    `json:"total"`
	Days   []UsageLine `json:"days" doc:"Every day, in order."`
	Models []UsageLine `json:"models" doc:"The first 100, by cost and then tokens."`
	People []UsageLine `json:"people,omitempty" doc:"Likewise, in a report on everyone."`
}
