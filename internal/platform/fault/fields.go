package fault

import (
	"strings"
	"unicode/utf8"
)

// Limits, in characters, on text that callers write outside packages.
const (
	MaxShortText = 256
	MaxLongText  = 2048
)

// CheckText refuses text that is too long, or that Postgres cannot hold.
func CheckText(field, text string, limit int) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return InField(field, Errorf(ErrInvalid, "%s must be UTF-8 without NUL bytes", field))
	}
	if n := utf8.RuneCountInString(text); n > limit {
		return InField(field, Errorf(ErrInvalid, "%s has %d characters; the limit is %d", field, n, limit))
	}
	return nil
}

// CheckRequired is CheckText for a field that must not be blank.
func CheckRequired(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return InField(field, Errorf(ErrInvalid, "%s is required", field))
	}
	return CheckText(field, text, limit)
}

// CheckCount refuses too many of something.
func CheckCount(what string, n, limit int) error {
	if n > limit {
		return Errorf(ErrInvalid, "there are %d %s; the limit is %d", n, what, limit)
	}
	return nil
}

// CheckETag refuses a write whose caller sent an ETag other than the current one.
func CheckETag(sent, current, kind, name string) error {
	if sent == "" || strings.Trim(sent, `"`) == current {
		return nil
	}
	return Errorf(ErrStale, "%s %q has changed since it was read; read it again", kind, name).Because("STALE_ETAG")
}
