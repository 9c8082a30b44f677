package widget

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"clark/server/wire"
)

// playingLife is how long "playing" is believed. A player saves every three seconds, but
// cannot be sure to as its page closes.
const playingLife = 8 * time.Second

func audio() kind {
	return define(definition[wire.AudioProps, wire.Playback, wire.None]{
		about: about{name: "audio", family: familyMedia, use: "a player for one recording", sample: `{
			"title": "Morning briefing", "artifactId": "sample:briefing", "transcript": "Good morning. Three orders ship today."}`},
		check: func(ctx context.Context, h *holdings, props *wire.AudioProps) error {
			if h.samples != nil {
				return nil
			}
			f, err := h.Artifacts.Audio(ctx, h.caller.UserID, h.conversationID, *props)
			*props = wire.AudioProps{
				Title: props.Title, Transcript: props.Transcript, AudioRef: f.Reference(), MimeType: f.Ref.MimeType,
				DurationSeconds: f.DurationSeconds, SizeBytes: f.Ref.SizeBytes, SourceOrigin: f.SourceOrigin,
			}
			return err
		},
		restore: func(v *wire.AudioView) { rewindFor(&v.State, v.Props.AudioRef, v.Props.DurationSeconds) },
		events: []event[wire.AudioView]{
			on("media.view", func(v *wire.AudioView, in wire.Playback) error { return play(&v.State, in) }).lightly(),
		},
		text: func(v *wire.AudioView) string {
			return joined("\n", "Audio, "+seconds(v.Props.DurationSeconds)+".", v.Props.Transcript)
		},
		summary: func(v *wire.AudioView) string {
			if v.Props.Transcript == "" {
				return wordPlayback(v.State) + " It has no transcript."
			}
			return wordPlayback(v.State) + " It has a transcript."
		},
	})
}

func video() kind {
	return define(definition[wire.VideoProps, wire.Playback, wire.None]{
		about: about{name: "video", family: familyMedia, use: "a player for a video file", sample: `{
			"title": "Harbour", "videoRef": "sample:harbour", "posterRef": "sample:sea", "alt": "A sailing boat leaves the harbour"}`},
		check: func(ctx context.Context, h *holdings, props *wire.VideoProps) error {
			f, err := h.file(ctx, &props.VideoRef, wire.FileVideo)
			if props.DurationSeconds = f.DurationSeconds; err == nil && props.PosterRef != "" {
				_, err = h.file(ctx, &props.PosterRef, wire.FileImage)
			}
			return err
		},
		restore: func(v *wire.VideoView) { rewindFor(&v.State, v.Props.VideoRef, v.Props.DurationSeconds) },
		events: []event[wire.VideoView]{
			on("media.view", func(v *wire.VideoView, in wire.Playback) error { return play(&v.State, in) }).lightly(),
		},
		text:    func(v *wire.VideoView) string { return "Video: " + v.Props.Alt },
		summary: func(v *wire.VideoView) string { return "Video: " + v.Props.Alt + "\n" + wordPlayback(v.State) },
	})
}

func rewindFor(state *wire.Playback, ref string, duration float64) {
	if state.Status == "" || state.Ref != ref {
		*state = wire.Playback{Status: wire.Paused, Duration: duration, Ref: ref}
	}
}

func play(state *wire.Playback, in wire.Playback) error {
	in.Duration = cmp.Or(in.Duration, state.Duration) // A browser does not know it until it has loaded.
	if in.Duration > 0 && in.Position > in.Duration+1 {
		return refuse("position is %v, past the duration of %v", in.Position, in.Duration)
	}
	in.Ref, in.SavedAt = state.Ref, time.Now().UTC()
	*state = in
	return nil
}

func wordPlayback(state wire.Playback) string {
	if state.Status == wire.Playing && time.Since(state.SavedAt) > playingLife {
		state.Status = wire.Paused
	}
	if state.Duration == 0 {
		return fmt.Sprintf("It is %s at %s.", state.Status, seconds(state.Position))
	}
	return fmt.Sprintf("It is %s at %s of %s.", state.Status, seconds(state.Position), seconds(state.Duration))
}

func seconds(count float64) string { return fmt.Sprintf("%.1f s", count) }
