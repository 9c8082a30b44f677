package web

import (
	"cmp"
	"context"
	"encoding/json"

	"clark/server/feature/tiles"
	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) tileSettings(ctx context.Context, v visit) (settings views.TileSettings, err error) {
	preferences, preferencesErr := d.Prefs.List(ctx, v.caller, wire.None{})
	status, statusErr := d.Tiles.Status(ctx, v.caller, wire.None{})
	key, keyErr := d.Tiles.Key(ctx, v.caller, wire.None{})
	settings = views.TileSettings{Offline: status.Offline, Key: key.Key}
	for _, preference := range preferences.Preferences {
		if preference.Key == tiles.Policy.Name {
			settings.CanUndo, err = preference.CanUndo, json.Unmarshal(preference.Value, &settings.Policy)
		}
	}
	return settings, cmp.Or(preferencesErr, statusErr, keyErr, err)
}
