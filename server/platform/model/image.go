package model

import (
	"regexp"
	"slices"

	"clark/server/wire"
)

const unseenImage = "(A picture is attached here, but this model cannot see pictures. Say so if the request needs it.)"

// HasImages reports whether a history holds a picture.
func HasImages(history []Message) bool {
	return slices.ContainsFunc(history, func(message Message) bool {
		return slices.ContainsFunc(message.Parts, func(part Part) bool { return part.Kind == Image })
	})
}

// WithoutImages returns a history that has a note in the place of each picture.
func WithoutImages(history []Message) []Message {
	history = slices.Clone(history)
	for i := range history {
		history[i].Parts = slices.Clone(history[i].Parts)
		for j, part := range history[i].Parts {
			if part.Kind == Image {
				history[i].Parts[j] = Part{Kind: Text, Text: unseenImage}
			}
		}
	}
	return history
}

// MayRefuseImages reports a fault that pictures may have caused. Providers share no way to
// say so: some reject the request in any words, and some answer 404 or 500.
func (e *Error) MayRefuseImages() bool {
	named, _ := regexp.MatchString(`(?i)image|vision|multi-?modal`, e.Message) // The pattern is well formed.
	return e.Fault == wire.FaultRejected || named && e.Fault != wire.FaultRateLimited
}
