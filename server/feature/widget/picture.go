package widget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"clark/server/core/artifact"
	"clark/server/wire"
)

const (
	familyMedia = "media"

	maxGallery  = 48
	maxCarousel = 24

	samplePictures = `"imageRefs": ["sample:hills", "sample:sea", "sample:night"],
		"alts": ["Green hills under a morning sun", "A sailing boat on a calm sea", "Mountains under a new moon"]`
)

// file returns one of the conversation's files, which must be of a kind unless that is
// empty. In the library, which has none, it returns an empty one.
func (h *holdings) file(ctx context.Context, ref *string, kind string) (artifact.File, error) {
	if h.samples != nil {
		return artifact.File{}, nil
	}
	f, err := h.Artifacts.Find(ctx, h.caller.UserID, h.conversationID, *ref)
	if err == nil && kind != "" && f.Ref.Kind != kind {
		return f, refuse("%s is %s, and no %s", quoted(f.Ref.Name), f.Ref.MimeType, kind)
	}
	*ref = f.Reference()
	return f, asRefusal(err)
}

// asRefusal makes what is wrong with a file a fault of the props that name it.
func asRefusal(err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refuse("%s", refusal.Message)
	}
	return err
}

func image() kind {
	return define(definition[wire.ImageProps, wire.None, wire.None]{
		about: about{name: "image", family: familyMedia, use: "a picture, by its file's id", sample: `{"imageRef": "sample:hills", "alt": "Green hills under a morning sun"}`},
		check: func(ctx context.Context, h *holdings, props *wire.ImageProps) error {
			f, err := h.file(ctx, &props.ImageRef, wire.FileImage)
			props.Width, props.Height = f.Width, f.Height
			return err
		},
		text: func(v *wire.ImageView) string { return "Picture: " + v.Props.Alt },
	})
}

func gallery() kind { return pictures("gallery", "pictures in a grid", maxGallery) }

func carousel() kind { return pictures("carousel", "pictures, one at a time", maxCarousel) }

func pictures(name, use string, most int) kind {
	choose := func(v *wire.GalleryView, in wire.PictureChoice) error {
		if in.SelectedIndex >= len(v.Props.ImageRefs) {
			return refuse("selectedIndex is %d, but there are %d pictures, counted from 0", in.SelectedIndex, len(v.Props.ImageRefs))
		}
		v.State = in
		return nil
	}
	return define(definition[wire.GalleryProps, wire.PictureChoice, wire.None]{
		about: about{name: name, family: familyMedia, use: use, sample: `{"title": "Postcards", ` + samplePictures + `}`},
		check: func(ctx context.Context, h *holdings, props *wire.GalleryProps) error {
			if h.composing && h.samples == nil {
				return h.newestPictures(ctx, props, most)
			}
			return h.namedPictures(ctx, props, most)
		},
		restore: func(v *wire.GalleryView) {
			if v.State.SelectedIndex >= len(v.Props.ImageRefs) {
				v.State.SelectedIndex = 0
			}
		},
		events: []event[wire.GalleryView]{on("media.select", choose), on("media.view", choose)},
		text: func(v *wire.GalleryView) string {
			lines := make([]string, len(v.Props.Alts))
			for i, alt := range v.Props.Alts {
				lines[i] = fmt.Sprintf("Picture %d: %s", i+1, alt)
			}
			return strings.Join(lines, "\n")
		},
		summary: func(v *wire.GalleryView) string {
			at := v.State.SelectedIndex
			return fmt.Sprintf("It is showing picture %d of %d: %s", at+1, len(v.Props.Alts), v.Props.Alts[at])
		},
	})
}

func (h *holdings) namedPictures(ctx context.Context, props *wire.GalleryProps, most int) error {
	switch count := len(props.ImageRefs); {
	case count == 0 || count > most:
		return refuse("imageRefs has %d pictures, and must have 1 to %d", count, most)
	case len(props.Alts) == 0:
		props.Alts = make([]string, count)
	case len(props.Alts) != count:
		return refuse("alts has %d texts, and must have one for each of the %d pictures", len(props.Alts), count)
	}
	for i := range props.ImageRefs {
		f, err := h.file(ctx, &props.ImageRefs[i], wire.FileImage)
		if err != nil {
			return err
		}
		props.Alts[i] = cmp.Or(strings.TrimSpace(props.Alts[i]), f.Ref.Name)
	}
	return nil
}

// newestPictures ignores those that the model named.
func (h *holdings) newestPictures(ctx context.Context, props *wire.GalleryProps, most int) error {
	in := wire.ListArtifacts{Page: wire.Page{Limit: most}, Kind: wire.FileImage}
	if !h.caller.Can(wire.ScopeRead) { // Their names would tell of other conversations.
		in.ConversationID = h.conversationID
	}
	page, err := h.Artifacts.List(ctx, h.caller, in)
	page.Artifacts = slices.DeleteFunc(page.Artifacts, func(picture wire.Artifact) bool { return picture.Problem != "" })
	if err == nil && len(page.Artifacts) == 0 {
		return refuse("the person has no pictures yet")
	}
	props.ImageRefs, props.Alts = nil, nil
	for _, picture := range page.Artifacts {
		props.ImageRefs, props.Alts = append(props.ImageRefs, "artifact:"+picture.Ref.ArtifactID), append(props.Alts, picture.Ref.Name)
	}
	return err
}
