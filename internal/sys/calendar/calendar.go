// Package calendar knows when nights fall, also on the days that clocks change.
package calendar

import (
	"errors"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/internal/config"
)

// Nights is a local time of day, on some days of the week.
type Nights struct {
	Hour, Minute int
	Days         []int
	Zone         *time.Location
}

// New reads the schedule settings.
func New(s config.Schedule) (Nights, error) {
	clock, errClock := s.Clock()
	zone, errZone := s.Location()
	return Nights{Hour: clock.Hour(), Minute: clock.Minute(), Days: s.Days, Zone: zone}, errors.Join(errClock, errZone)
}

// on returns when the night of a date starts. If the clock jumps over that time, it is the moment of the jump.
func (n Nights) on(date time.Time) (start time.Time, skipped bool) {
	year, month, day := date.Date()
	start = time.Date(year, month, day, n.Hour, n.Minute, 0, 0, n.Zone)
	wanted := time.Date(year, month, day, n.Hour, n.Minute, 0, 0, time.UTC)
	_, offset := start.Zone()
	zoneStart, zoneEnd := start.ZoneBounds()
	switch shown := start.Add(time.Duration(offset) * time.Second); {
	case shown.Before(wanted):
		return zoneEnd, true
	case shown.After(wanted):
		return zoneStart, true
	default:
		return start, false
	}
}

// StandIns returns the starts of the nights, in the coming years, whose usual time does not exist.
func (n Nights) StandIns(from time.Time, years int) []time.Time {
	var starts []time.Time
	for date := from.UTC().AddDate(0, 0, -1); date.Before(from.AddDate(years, 0, 0)); date = date.AddDate(0, 0, 1) {
		if start, skipped := n.on(date); skipped && slices.Contains(n.Days, int(date.Weekday())) {
			starts = append(starts, start)
		}
	}
	return starts
}

// IsStart reports whether the calendar, and not a person, fired a schedule at this time.
func (n Nights) IsStart(t time.Time) bool {
	t = t.In(n.Zone)
	start, _ := n.on(t)
	return t.Equal(start) || t.Hour() == n.Hour && t.Minute() == n.Minute && t.Second() == 0
}

// Date names the local date of a moment.
func (n Nights) Date(t time.Time) string { return t.In(n.Zone).Format(time.DateOnly) }
