package views

import (
	"context"
	"hash/crc32"
	"math"
	"strconv"

	"clark/server/wire"
)

// maxMapLabel is how many characters of a label are on the picture. The table has them all.
const maxMapLabel = 28

// mapID changes with the props, so that a page keeps the picture until it shows something else.
func mapID(at slot, props wire.MapProps) string {
	return at.id("map-" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(asJSON(props)))), 36))
}

func mapLabel(label string) string {
	if wire.Cut(label, maxMapLabel) == label {
		return label
	}
	return wire.Cut(label, maxMapLabel-1) + "…"
}

// mapLayers lists the features from the bottom of the picture up, so that no area covers a point.
func mapLayers(features []wire.MapFeature) (order []int) {
	for _, layer := range []string{wire.GeometryPolygon, wire.GeometryLine, wire.GeometryPoint} {
		for i, feature := range features {
			if feature.Geometry.Type == layer {
				order = append(order, i)
			}
		}
	}
	return order
}

func whereOnMap(ctx context.Context, kind string, landmarks []wire.Position) string {
	first, last := compass(ctx, landmarks[0]), compass(ctx, landmarks[len(landmarks)-1])
	switch kind {
	case wire.GeometryLine:
		return t(ctx, "maps.between", "From", first, "To", last)
	case wire.GeometryPolygon:
		return t(ctx, "maps.around", "Middle", first)
	}
	return first
}

func compass(ctx context.Context, position wire.Position) string {
	half := func(degrees float64, key, negativeKey string) string {
		if degrees < 0 {
			key = negativeKey
		}
		return t(ctx, key, "Degrees", amount(ctx, math.Round(math.Abs(degrees)*1e4)/1e4))
	}
	return half(position[1], "script.maps.north", "script.maps.south") + ", " + half(position[0], "script.maps.east", "script.maps.west")
}
