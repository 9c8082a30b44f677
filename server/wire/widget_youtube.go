package wire

import "net/url"

// YouTube is a link to a video there. It is not embedded, since a page loads nothing from another origin.
type YouTube = View[YouTubeProps, None, None]

// YouTubeProps name a video.
type YouTubeProps struct {
	VideoID string `json:"videoId" maxLength:"200" doc:"The 11 characters after v= in its address."`
	Title   string `json:"title" maxLength:"200"`
}

// URL is where the video is watched.
func (p YouTubeProps) URL() string {
	return "https://www.youtube.com/watch?v=" + url.QueryEscape(p.VideoID)
}
