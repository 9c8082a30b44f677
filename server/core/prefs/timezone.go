package prefs

import (
	"context"
	"errors"
	"time"
	_ "time/tzdata" // A small image has no zone files.

	"clark/db"
)

// TimeZone is where the person lives, by its IANA name.
var TimeZone = Key[string]{
	Name: "experience.timeZone", Default: func() string { return "UTC" },
	Check: func(name string) error {
		if _, err := time.LoadLocation(name); err != nil || name == "" || name == "Local" {
			return errors.New("the value must name a time zone, such as Europe/Lisbon")
		}
		return nil
	},
}

// Location returns the person's time zone.
func Location(ctx context.Context, q db.Querier) (*time.Location, error) {
	name, err := TimeZone.Get(ctx, q)
	if err != nil {
		return nil, err
	}
	return time.LoadLocation(name)
}
