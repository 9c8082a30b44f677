package notice

import (
	"testing"
	"time"

	"clark/server/wire"
)

func TestQuietHoursAreInThePersonsZone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		zone, start, end, utc string
		quiet                 bool
	}{
		{"Asia/Ho_Chi_Minh", "22:00", "07:00", "2030-01-01 14:59:59", false},
		{"Asia/Ho_Chi_Minh", "22:00", "07:00", "2030-01-01 15:00:00", true},
		{"Asia/Ho_Chi_Minh", "22:00", "07:00", "2030-01-01 23:59:59", true},
		{"Asia/Ho_Chi_Minh", "22:00", "07:00", "2030-01-02 00:00:00", false},
		{"Europe/Lisbon", "13:00", "14:00", "2030-01-01 12:30:00", false},
		{"Europe/Lisbon", "13:00", "14:00", "2030-07-01 12:30:00", true},
		{"Europe/Lisbon", "13:00", "14:00", "2030-07-01 13:00:00", false},
	} {
		zone, _ := time.LoadLocation(c.zone)
		at, _ := time.Parse(time.DateTime, c.utc)
		s := Settings{Key.Default(), zone}
		s.QuietHours = wire.QuietHours{Start: c.start, End: c.end}
		if !s.Wants(wire.WaitingQuestion, at) {
			t.Errorf("%+v: quiet hours that are off held a notification back", c)
		}
		if s.QuietHours.Enabled = true; s.Wants(wire.WaitingQuestion, at) == c.quiet {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}

func TestEachSubjectHasItsGroup(t *testing.T) {
	t.Parallel()
	groups := map[wire.NotificationGroups][]string{
		{WaitingApprovals: true}:  {wire.WaitingCommandApproval, wire.WaitingTaskApproval, wire.WaitingQuestion, wire.WaitingUnknownOutcome},
		{BackgroundResults: true}: {wire.NoticeTaskDone, wire.NoticeTaskFailed, wire.NoticeTaskStopped},
		{Updates: true}:           {wire.NoticeApprovalExpired, wire.NoticeQuestionExpired},
	}
	for on := range groups {
		s := Settings{wire.NotificationSettings{Groups: on}, time.UTC}
		for group, subjects := range groups {
			for _, subject := range subjects {
				if got := s.Wants(subject, time.Now()); got != (group == on) {
					t.Errorf("with %+v, Wants(%s) = %v", on, subject, got)
				}
			}
		}
	}
}
