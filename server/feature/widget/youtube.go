package widget

import (
	"context"
	"strings"

	"clark/server/wire"
)

const (
	videoIDLength  = 11
	videoIDLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
)

func youTube() kind {
	return define(definition[wire.YouTubeProps, wire.None, wire.None]{
		about: about{name: "youtube", family: familyContent, use: "a link to a YouTube video", sample: `{"title": "Big Buck Bunny", "videoId": "aqz-KE-bpKQ"}`},
		check: func(_ context.Context, _ *holdings, props *wire.YouTubeProps) error {
			if len(props.VideoID) != videoIDLength || strings.Trim(props.VideoID, videoIDLetters) != "" {
				return refuse("videoId is %s, and must be the 11 letters, digits, - and _ after v= in the video's address", quoted(props.VideoID))
			}
			return nil
		},
		text: func(v *wire.YouTube) string { return v.Props.URL() },
	})
}
