package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// zonedTime is a date, a time of day with or without seconds, and a zone.
var zonedTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ]+(\d\d:\d\d)(:\d\d(?:\.\d+)?)? *([A-Z]{1,5}|[+-][\d:]+)$`)

// parseTime reads a time with a zone: in RFC 3339, or as Headroom prints it. An
// abbreviation such as IST is ambiguous, so it must be UTC or the local zone's.
func parseTime(text string, local *time.Location) (time.Time, error) {
	notATime := fmt.Errorf("%q is not a time with a zone, such as 2026-03-10T03:12:00Z", text)
	parts := zonedTime.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return time.Time{}, notATime
	}
	seconds, zone := parts[3], parts[4]
	if seconds == "" {
		seconds = ":00"
	}
	stamp := parts[1] + " " + parts[2] + seconds + " " + zone
	for _, zoneLayout := range []string{"Z07:00", "Z0700", "Z07", "UTC", "GMT"} {
		if at, err := time.Parse(time.DateTime+" "+zoneLayout, stamp); err == nil {
			return at, nil
		}
	}
	at, err := time.ParseInLocation(time.DateTime+" MST", stamp, local)
	switch {
	case err != nil:
		return time.Time{}, notATime
	case at.Location() != local:
		return time.Time{}, fmt.Errorf("%s is not this machine's zone: write UTC, or an offset such as -08:00", zone)
	}
	return at, nil
}
