package tracker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"clark/server/feature/tracker/protocol"
	"clark/server/wire"
)

// write is one call that a change makes. Its key is the change's, and then its suffix.
type write struct {
	Tool      string             `json:"tool"`
	Suffix    string             `json:"suffix,omitempty"`
	Arguments protocol.Arguments `json:"arguments"`
}

var webAddress = regexp.MustCompile(`^https?://\S+$`)

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func anyOver(limit int, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return wire.Cut(text, limit) != text })
}

// check refuses a change that no provider would take.
func check(c wire.TrackerChange) error {
	switch {
	case c.Action == wire.TrackerCreate && blank(c.Title):
		return wire.Invalid("a new task needs a title")
	case c.Action == wire.TrackerCreate && c.ContainerID == "":
		return wire.Invalid("a new task needs a container_id, since the tracker has no default container")
	case c.Action != wire.TrackerCreate && c.ID == "":
		return wire.Invalid("%s needs the id of a task", c.Action)
	case c.Action == wire.TrackerComment && blank(c.Body):
		return wire.Invalid("a comment needs a body")
	case c.Action == wire.TrackerBlock && blank(c.Reason):
		return wire.Invalid("blocking a task needs a reason")
	case c.Action == wire.TrackerReview && blank(c.Summary):
		return wire.Invalid("a review needs a summary")
	case c.Action == wire.TrackerReview && len(c.Artifacts) == 0 && blank(strings.Join(c.Evidence, "")+c.NoEvidenceReason):
		return wire.Invalid("a review needs evidence, an artifact or a no_evidence_reason")
	case anyOver(protocol.MaxTag, c.Labels...):
		return wire.Invalid("a label has at most %d characters", protocol.MaxTag)
	case anyOver(protocol.MaxItem, slices.Concat(c.AcceptanceCriteria, c.Evidence)...):
		return wire.Invalid("a criterion or a piece of evidence has at most %d characters", protocol.MaxItem)
	case slices.ContainsFunc(c.Artifacts, func(a wire.TrackerArtifact) bool { return a.URL != "" && !webAddress.MatchString(a.URL) }):
		return wire.Invalid("an artifact's url starts with http:// or https://, and has no spaces")
	}
	return nil
}

// writesOf returns the calls that make a change, in order.
func writesOf(c wire.TrackerChange, actor wire.TrackerActor, attaches bool) []write {
	w := write{Tool: protocol.Transition, Arguments: protocol.Arguments{Ref: &wire.TrackerRef{ID: c.ID}}}
	switch c.Action {
	case wire.TrackerCreate:
		w = write{Tool: protocol.Create, Arguments: protocol.Arguments{TrackerDraft: c.TrackerDraft, AssigneeID: protocol.Assignee(c.AssigneeID)}}
	case wire.TrackerAssign:
		if w.Tool, w.Arguments.AssigneeID = protocol.Assign, protocol.Assignee(c.AssigneeID); c.AssigneeID == "" {
			w.Arguments.AssigneeID = json.RawMessage("null")
		}
	case wire.TrackerComment:
		w.Tool, w.Arguments.Body = protocol.Comment, c.Body
	case wire.TrackerStart:
		w.Arguments.Intent, w.Arguments.Claimant = c.Action, &actor
	case wire.TrackerReview:
		w.Suffix, w.Arguments.Intent = ":transition", c.Action
		return append(publish(w.Arguments.Ref, c.TrackerSubmission, attaches), w)
	default:
		w.Arguments.Intent, w.Arguments.Reason = c.Action, c.Reason
	}
	return []write{w}
}

// publish returns what goes before a review's transition. A provider that takes no artifacts gets links.
func publish(ref *wire.TrackerRef, s wire.TrackerSubmission, attaches bool) (writes []write) {
	var links []string
	for i, artifact := range s.Artifacts {
		if attaches {
			writes = append(writes, write{protocol.AttachArtifact, fmt.Sprint(":artifact:", i), protocol.Arguments{Ref: ref, Artifact: &artifact}})
		} else {
			links = append(links, strings.TrimSpace(artifact.Label+" "+cmp.Or(artifact.URL, artifact.ExecutionID)))
		}
	}
	text := s.Summary + listed("Evidence", s.Evidence) + listed("Artifacts", links)
	if s.NoEvidenceReason != "" {
		text += "\n\nNo evidence: " + s.NoEvidenceReason
	}
	for part := 0; text != ""; part++ {
		body, suffix := wire.Cut(text, protocol.MaxComment), ":comment"
		if part > 0 {
			suffix += fmt.Sprint(":", part)
		}
		writes, text = append(writes, write{protocol.Comment, suffix, protocol.Arguments{Ref: ref, Body: body}}), text[len(body):]
	}
	return writes
}

func listed(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "\n\n" + heading + ":\n- " + strings.Join(items, "\n- ")
}

// inWords describes a change, for the inbox and the audit trail.
func inWords(c wire.TrackerChange) string {
	saying := func(words string) string { return strings.TrimSuffix(": "+words, ": ") }
	assignment := "Assign the tracker's task " + c.ID + " to nobody"
	if c.AssigneeID != "" {
		assignment = "Assign the tracker's task " + c.ID + " to " + c.AssigneeID
	}
	return map[string]string{
		wire.TrackerCreate:   "Create a task in " + c.ContainerID + ": " + c.Title,
		wire.TrackerAssign:   assignment,
		wire.TrackerComment:  "Comment on the tracker's task " + c.ID + saying(c.Body),
		wire.TrackerStart:    "Start the tracker's task " + c.ID,
		wire.TrackerBlock:    "Block the tracker's task " + c.ID + saying(c.Reason),
		wire.TrackerReview:   "Submit the tracker's task " + c.ID + " for review" + saying(c.Summary),
		wire.TrackerComplete: "Complete the tracker's task " + c.ID + saying(c.Reason),
		wire.TrackerReopen:   "Reopen the tracker's task " + c.ID + saying(c.Reason),
	}[c.Action]
}

// shown is what the person approves: every call, as the provider will get it.
func shown(writes []write) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	for _, w := range writes {
		text.WriteString(w.Tool + " ")
		_ = encoder.Encode(w.Arguments) // They came from JSON.
	}
	return strings.TrimSpace(text.String())
}
