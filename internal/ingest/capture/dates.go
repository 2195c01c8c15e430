package capture

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006",
	}
	clockLayouts = []string{"", "15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "150405"}
	// Other names of zones are left out: Go would read them as UTC without a word.
	zoneLayouts = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 UTC"}

	dayAndMonth = lazyregexp.New(`^(\d{1,2})[/-](\d{1,2})[/-](\d{4}|\d{2})\b(.*)$`)
)

// ParseTime reads a time as programs and spreadsheets write it. One without a zone is in UTC.
func ParseTime(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	} else if !strings.ContainsAny(text, "0123456789") {
		return t, errors.New("a time needs digits; write it as 2026-03-01T09:30:00Z")
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && (len(text) != len("20060102") || strings.Contains(text, ".")) {
		if t, ok := fromNumber(number); ok {
			return t, nil
		}
	}

	if parts := dayAndMonth.FindStringSubmatch(text); parts != nil {
		day := strings.TrimLeft(parts[1], "0")
		month := strings.TrimLeft(parts[2], "0")
		isMonth := func(n string) bool { return len(n) == 1 || n <= "12" }
		if isMonth(day) && isMonth(month) && day != month {
			return time.Time{}, fmt.Errorf("%q could have the day or the month first; write it as YYYY-MM-DD", text)
		} else if isMonth(day) {
			day, month = month, day
		}
		text = "20"[:4-len(parts[3])] + parts[3] + "-" + month + "-" + day + parts[4]
	}

	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			for _, joint := range []string{" ", "T", ", "} {
				for _, zone := range zoneLayouts {
					if t, err := time.Parse(strings.TrimSuffix(date+joint+clock, joint)+zone, text); err == nil {
						return t, nil
					}
				}
			}
		}
	}

	return time.Time{}, fmt.Errorf("%q is not a time that can be read; write it as 2026-03-01T09:30:00Z", model.Shorten(Clean(text), 40))
}

// fromNumber tells a spreadsheet's days and an epoch's seconds, milliseconds, microseconds and nanoseconds apart by size.
func fromNumber(n float64) (time.Time, bool) {
	const daysBeforeEpoch = 25569
	if n > daysBeforeEpoch && n < 100_000 {
		return time.Unix(int64(math.Round((n-daysBeforeEpoch)*86400)), 0).UTC(), true
	}

	for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
		if seconds := n / perSecond; seconds >= 1e8 && seconds < 1e10 {
			return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC(), true
		}
	}
	return time.Time{}, false
}
