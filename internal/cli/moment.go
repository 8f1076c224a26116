package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// moment is a flag that takes a time, or a span from now.
type moment struct {
	// past makes a span run back from now instead of ahead.
	past bool
	time *timestamppb.Timestamp
	text string
}

func (m *moment) String() string { return m.text }

func (m *moment) Type() string { return "time" }

// dayOrTime returns a date as it was given, for a call that takes it as the whole day, and
// anything else as an RFC 3339 time.
func (m *moment) dayOrTime() string {
	if _, err := time.Parse(time.DateOnly, m.text); err == nil || m.time == nil {
		return m.text
	}
	return m.time.AsTime().Format(time.RFC3339Nano)
}

func (m *moment) Set(text string) error {
	m.text = text
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			m.time = timestamppb.New(t)
			return nil
		}
	}
	if digits, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil {
			text = strconv.FormatUint(24*days, 10) + "h"
		}
	}
	span, err := time.ParseDuration(text)
	if err != nil || span <= 0 {
		return errors.New("want a span such as 12h or 90d, a UTC date such as 2030-01-31, or an RFC 3339 time")
	}
	if m.past {
		span = -span
	}
	m.time = timestamppb.New(time.Now().Add(span))
	return nil
}
