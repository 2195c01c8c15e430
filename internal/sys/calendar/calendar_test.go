package calendar_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
)

// Temporal fires whenever the wall clock shows the time, and at each stand-in. Every date must then have a start.
func TestEveryDateHasANight(t *testing.T) {
	for zone, at := range map[string]string{
		"America/New_York": "02:00", "Europe/Berlin": "02:30", "America/Santiago": "00:00", "Australia/Lord_Howe": "02:00", "UTC": "02:00",
	} {
		settings := config.Default().Schedule
		settings.TimeZone = zone
		settings.At = at
		nights, err := calendar.New(settings)
		require.NoError(t, err)
		from := time.Date(2027, 1, 1, 0, 0, 0, 0, nights.Zone)
		firings := nights.StandIns(from, 1)
		assert.Len(t, firings, map[bool]int{true: 0, false: 1}[zone == "UTC"], zone)

		for moment := from; moment.Year() == 2027; moment = moment.Add(30 * time.Minute) {
			if moment.Format("15:04") == at {
				firings = append(firings, moment)
			}
		}

		dates := map[string]bool{}
		for _, firing := range firings {
			assert.True(t, nights.IsStart(firing.UTC()), "%s", firing)
			assert.False(t, nights.IsStart(firing.Add(7*time.Second)))
			dates[nights.Date(firing)] = true
		}
		assert.Len(t, dates, 365, zone)
	}
}
