package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// DecisionsPath is the dashboard's Decisions screen.
const DecisionsPath = "/app/decisions"

// Where a record's reason comes from, what found it, and what the person made of it.
const (
	EvidenceStated   = "stated"
	EvidenceInferred = "inferred"

	FoundByModel = "model"
	FoundByRule  = "rule"

	ReviewNone      = "none"
	ReviewConfirmed = "confirmed"
	ReviewCorrected = "corrected"
	ReviewRejected  = "rejected"
)

// DecisionRecord is the reason behind one commit.
type DecisionRecord struct {
	ID          int64     `json:"id" doc:"Unique within its repository."`
	Title       string    `json:"title"`
	Summary     string    `json:"summary"`
	Rationale   string    `json:"rationale"`
	ReasonQuote string    `json:"reason_quote" doc:"Words of the commit's message. Empty unless the reason is stated."`
	Evidence    string    `json:"evidence" doc:"stated, or inferred, which is a guess."`
	Confidence  float64   `json:"confidence"`
	CommitSHA   string    `json:"commit_sha"`
	CommittedAt time.Time `json:"committed_at"`
	Author      string    `json:"author"`
	Paths       []string  `json:"paths" doc:"As the files are named now."`
	FoundBy     string    `json:"found_by" doc:"model or rule"`
	Review      string    `json:"review" doc:"none, confirmed, corrected or rejected"`
	Stale       bool      `json:"stale" doc:"A later commit undid it."`
	RevertedBy  string    `json:"reverted_by,omitempty"`

	Score        float64  `json:"score,omitempty" doc:"Of a search: the share of the query that it matches, rare words counting for more. In the mode hybrid, the mean of that and the cosine of their meanings."`
	Overlap      int      `json:"overlap,omitempty" doc:"Of a check: how many of the files it is about."`
	MatchedFiles []string `json:"matched_files,omitempty"`
}

// Label begins Text, and tells the record from every other.
func (r DecisionRecord) Label() string {
	return fmt.Sprintf("#%d (commit %s)", r.ID, Cut(r.CommitSHA, 7))
}

// Text words the record.
func (r DecisionRecord) Text() string {
	const shownPaths = 10
	var text strings.Builder
	text.WriteString(r.Label() + " " + r.Title + "\n")
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-9s %s\n", name, value)
		}
	}
	if r.Stale {
		line("stale", "reverted by commit "+Cut(r.RevertedBy, 7))
	}
	evidence := r.Evidence
	if r.Evidence == EvidenceInferred && r.Review == ReviewNone {
		evidence += " (a guess)"
	}
	evidence += fmt.Sprintf(", confidence %.2g, found by %s", r.Confidence, r.FoundBy)
	if r.Review != ReviewNone {
		evidence += ", " + r.Review + " by the person"
	}
	line("evidence", evidence)
	if r.ReasonQuote != "" {
		line("quote", "“"+r.ReasonQuote+"”")
	}
	if r.Rationale != r.ReasonQuote {
		line("why", r.Rationale)
	}
	line("made", strings.TrimSuffix(r.CommittedAt.Format(time.DateOnly)+", "+r.Author, ", "))
	files := strings.Join(r.Paths[:min(shownPaths, len(r.Paths))], ", ")
	if len(r.Paths) > shownPaths {
		files += fmt.Sprintf(" and %d more", len(r.Paths)-shownPaths)
	}
	line("files", files)
	return text.String()
}

// AskCoverage asks how much of a project's history is indexed.
type AskCoverage struct {
	Project string `query:"project" maxLength:"4096" doc:"A path in the repository, its git remote, or its name. The default is the only one."`
}

// SearchDecisions looks for records by their words.
type SearchDecisions struct {
	Project string `query:"project" maxLength:"4096" doc:"A path in the repository, its git remote, or its name. The default is the only one."`
	Query   string `query:"query" required:"true" minLength:"1" maxLength:"2000"`
	Limit   int    `query:"limit" minimum:"1" maximum:"20" doc:"The default is 5."`
}

// AskWhy asks for the records of a file, or of everything in a folder.
type AskWhy struct {
	Project string `query:"project" maxLength:"4096" doc:"A path in the repository, its git remote, or its name. The default is the only one."`
	Path    string `query:"path" required:"true" minLength:"1" maxLength:"1000" doc:"From the repository's root, or absolute."`
	Limit   int    `query:"limit" minimum:"1" maximum:"20" doc:"The default is 5."`
}

// PlannedChange is files that are about to change.
type PlannedChange struct {
	Project string   `json:"project,omitempty" maxLength:"4096" doc:"A path in the repository, its git remote, or its name. The default is the only one."`
	Files   []string `json:"files" minItems:"1" maxItems:"50" doc:"From the repository's root, or absolute."`
	Limit   int      `json:"limit,omitempty" minimum:"1" maximum:"10" doc:"The default is 3."`
}

// CheckChange asks for the records that a change should heed.
type CheckChange struct{ Body PlannedChange }

// FoundDecisions answers a search, a why or a check, and repeats what was asked.
type FoundDecisions struct {
	Project string           `json:"project"`
	Query   string           `json:"query,omitempty"`
	Mode    string           `json:"mode,omitempty" doc:"Of a search: lexical, or hybrid if an embedding model took part."`
	Path    string           `json:"path,omitempty"`
	Files   []string         `json:"files,omitempty"`
	Results []DecisionRecord `json:"results"`
	More    bool             `json:"more,omitempty" doc:"There are records beyond the limit."`
	Note    string           `json:"note,omitempty"`
}

// Text words the records.
func (f FoundDecisions) Text() string {
	var parts []string
	if f.Note != "" {
		parts = append(parts, f.Note+"\n")
	}
	for _, record := range f.Results {
		parts = append(parts, record.Text())
	}
	if f.More {
		parts = append(parts, "There are more records than these: ask with a higher limit, or about less.\n")
	}
	return cmp.Or(strings.Join(parts, "\n"), "No decision is recorded for that in "+f.Project+".\n")
}

// ListDecisions selects a page of a repository's records.
type ListDecisions struct {
	RepositoryRef
	Page
	Show string `query:"show" enum:"unreviewed,confirmed,stale,rejected" doc:"The default is all but the rejected."`
}

// Shows reports whether a record belongs in the list.
func (l ListDecisions) Shows(r DecisionRecord) bool {
	return slices.Contains(l.Reviews(), r.Review) && (r.Stale || l.Show != "stale")
}

// Reviews returns those that the records of the list can have.
func (l ListDecisions) Reviews() []string {
	switch l.Show {
	case "unreviewed":
		return []string{ReviewNone}
	case "confirmed":
		return []string{ReviewConfirmed, ReviewCorrected}
	case "rejected":
		return []string{ReviewRejected}
	}
	return []string{ReviewNone, ReviewConfirmed, ReviewCorrected}
}

// DecisionRecords is a page of records, newest first.
type DecisionRecords struct {
	Decisions  []DecisionRecord `json:"decisions"`
	NextCursor string           `json:"nextCursor,omitempty"`
}

// DecisionReview is what the person makes of a record.
type DecisionReview struct {
	Review    string `json:"review" enum:"none,confirmed,corrected,rejected"`
	Title     string `json:"title,omitempty" maxLength:"80" doc:"With corrected, what is given of these three replaces the record's."`
	Summary   string `json:"summary,omitempty" maxLength:"500"`
	Rationale string `json:"rationale,omitempty" maxLength:"1500"`
}

// ReviewDecision confirms, corrects or rejects a record.
type ReviewDecision struct {
	RepositoryRef
	Number int64 `path:"number"`
	Body   DecisionReview
}
