package query

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

var record = Record{
	State: "DRAFT", TargetState: "ACTIVE", DisplayName: `The "PDF" kit`, Labels: map[string]string{"team": "docs", "my_key": ""},
	CreateTime: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), UpdateTime: time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC),
}

var filterCases = map[string]bool{
	``:                                       true,
	`state=DRAFT`:                            true,
	`state = "STATE_DRAFT"`:                  true,
	`state=ACTIVE`:                           false,
	`state!=ACTIVE`:                          true,
	`targetState=TARGET_STATE_ACTIVE`:        true,
	`target_state=active`:                    true,
	`NOT state=DRAFT`:                        false,
	`-state=ACTIVE`:                          true,
	`NOT(state=ACTIVE OR state=DISABLED)`:    true,
	`state=DRAFT targetState=DRAFT`:          false,
	`createTime="2026-03-01T13:00:00+01:00"`: true,
	`createTime<2026-03-01T12:00:00Z`:        false,
	`createTime<=2026-03-01T12:00:00Z`:       true,
	`createTime!=2026-03-01T12:00:00Z`:       false,
	`updateTime>"2026-03-01T12:00:00.5Z"`:    true,
	`updateTime>="2027-01-01T00:00:00Z"`:     false,
	`labels.team=docs`:                       true,
	`labels.my_key=""`:                       true,
	`labels.absent=""`:                       false,
	`displayName="The \"PDF\" kit"`:          true,
	`display_name='The "PDF" kit'`:           true,
	// OR binds tighter than AND.
	`state=ACTIVE AND state=ACTIVE OR state=DRAFT`:   false,
	`(state=ACTIVE AND state=ACTIVE) OR state=DRAFT`: true,
}

func TestFilter(t *testing.T) {
	for text, want := range filterCases {
		f, err := ParseFilter(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := f.Match(&record); got != want {
			t.Errorf("%s matches: %v, want %v", text, got, want)
		}
		if want := strings.Contains(strings.ToLower(text), "state"); f.TestsState() != want {
			t.Errorf("%s tests the state: %v, want %v", text, f.TestsState(), want)
		}
	}
}

func TestAdmits(t *testing.T) {
	for text, want := range map[string]bool{
		"state=DRAFT": true, "state=ACTIVE": false, "NOT state=DRAFT": false,
		"targetState=ACTIVE": true, "state=ACTIVE OR labels.a=b": true,
	} {
		if f, err := ParseFilter(text); err != nil || f.Admits("DRAFT") != want {
			t.Errorf("%s should admit a draft: %v (error %v)", text, want, err)
		}
	}
}

func document() *Document {
	d := &Document{
		Name: "projects/acme/locations/global/skills/pdf-forms", ID: "pdf-forms",
		URN:         "urn:skill:projects-acme:locations:global:pdf-forms",
		DisplayName: "Paperwork", Description: "Fills in a user's forms. Café menus too. 填写表单",
	}
	d.Frontmatter.Name, d.Frontmatter.Description = "filler", "Android"
	d.Frontmatter.License, d.Frontmatter.Compatibility = "Apache-2.0", "Needs Python"
	return d
}

var keywordCases = map[string]bool{
	`PDF`:                             true,
	`pd`:                              false,
	`pd*`:                             true,
	`*`:                               true,
	`pdf-forms`:                       true,
	`"forms pdf"`:                     false,
	`"pdf for"*`:                      true,
	`forms pdf`:                       true,
	`pdf excel`:                       false,
	`pdf OR excel`:                    true,
	`pdf NOT menus`:                   false,
	`pdf -excel`:                      true,
	`ANDROID`:                         true,
	`user's`:                          true,
	"cafe\u0301":                      true,
	`表单`:                              true,
	`单表`:                              false,
	`skills`:                          false,
	`name:skills`:                     false,
	`name:forms`:                      true,
	`name:skills/pdf-forms`:           true,
	`name:paperwork`:                  false,
	`displayName:paper*`:              true,
	`description:python`:              false,
	`frontmatter.name:filler`:         true,
	`frontmatter.description:android`: true,
	`frontmatter.compatibility:python AND frontmatter.license:apache-2.0`: true,
	`skillId:pdf`:                       true,
	`skillId:"projects-acme:locations"`: true,
	`skillId=pdf-forms`:                 false,
	`skillId="urn:skill:projects-acme:locations:global:pdf-forms"`:       true,
	`skillId=urn:skill:projects-acme:locations:global:private-pdf-forms`: true,
	`skill_id="urn:skill:projects-acme:locations:global:pdf*"`:           true,
	`skillId="urn:skill:projects-acme:locations:global:pr*"`:             false,
}

func TestKeywords(t *testing.T) {
	for text, want := range keywordCases {
		k, err := ParseKeywords(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := k.Match(document()); got != want {
			t.Errorf("%s matches: %v, want %v", text, got, want)
		}
	}
}

func TestScorePrefersNamesAndMoreWords(t *testing.T) {
	k, err := ParseKeywords("pdf OR excel OR NOT slides")
	if err != nil {
		t.Fatal(err)
	}
	falling := []*Document{{ID: "pdf-excel"}, {ID: "pdf"}, {ID: "a", Description: "pdf"}, {ID: "slides"}}
	for i := 1; i < len(falling); i++ {
		if a, b := k.Score(falling[i-1]), k.Score(falling[i]); a <= b {
			t.Errorf("%s scores %d and %s %d", falling[i-1].ID, a, falling[i].ID, b)
		}
	}
}

func filterError(text string) error   { _, err := ParseFilter(text); return err }
func keywordsError(text string) error { _, err := ParseKeywords(text); return err }

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		parse      func(string) error
		text, want string
	}{
		{filterError, `active`, "not a comparison"},
		{filterError, `frontmatter.name=x`, "cannot be filtered on"},
		{filterError, `state=ALIVE`, "not a state"},
		{filterError, `state>ACTIVE`, "takes = or !="},
		{filterError, `createTime>yesterday`, "RFC 3339"},
		{filterError, `createTime:2026-03-01T12:00:00Z`, "not a colon"},
		{filterError, `state=`, "after character 6: expected a word"},
		{filterError, `(state=ACTIVE`, "never closed"},
		{filterError, `state=ACTIVE)`, "closes nothing"},
		{keywordsError, `pdf AND`, "expected a word"},
		{keywordsError, `OR pdf`, "both sides"},
		{keywordsError, `()`, "expected a word"},
		{keywordsError, `"pdf`, "quote is never closed"},
		{keywordsError, `body:pdf`, "cannot be searched"},
		{keywordsError, `name=pdf`, "takes a colon"},
		{keywordsError, "a\x00", "NUL"},
		{keywordsError, "a\xff", "not UTF-8"},
	} {
		if err := c.parse(c.text); !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want an invalid argument saying %q", c.text, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	for leaf, parse := range map[string]func(string) error{"state=ACTIVE": filterError, "pdf": keywordsError} {
		for _, c := range []struct {
			limit int
			build func(n int) string
			want  string
		}{
			{maxLength, func(n int) string { return leaf + strings.Repeat(" ", n-len(leaf)) }, "the limit is 2048"},
			{maxDepth, func(n int) string { return strings.Repeat("(", n) + leaf + strings.Repeat(")", n) }, "more than 32 deep"},
			{maxDepth, func(n int) string { return strings.Repeat("NOT ", n) + leaf }, "more than 32 deep"},
			{maxTerms, func(n int) string { return strings.Repeat(leaf+" ", n) }, "more than 64 terms"},
		} {
			if err := parse(c.build(c.limit)); err != nil {
				t.Errorf("%s at the limit of %d: %v", leaf, c.limit, err)
			}
			if err := parse(c.build(c.limit + 1)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s past the limit of %d: got %v, want %q", leaf, c.limit, err, c.want)
			}
		}
	}
}

// fuzz checks that text is refused as invalid, or else answers the opposite of
// its own negation.
func fuzz(f *testing.F, seeds map[string]bool, match func(string) (bool, error)) {
	for text := range seeds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := match(text)
		if err != nil {
			if !errors.Is(err, fault.ErrInvalid) {
				t.Fatalf("%q: %v is not an invalid argument", text, err)
			}
			return
		}
		negated, err := match("NOT (" + text + ")")
		switch {
		case strings.TrimSpace(text) == "":
		case err == nil && negated == plain:
			t.Fatalf("%q and its negation both answer %v", text, plain)
		case err != nil && !strings.Contains(err.Error(), "deep") && !strings.Contains(err.Error(), "the limit is"):
			t.Fatalf("%q parses and its negation does not: %v", text, err)
		}
	})
}

func FuzzFilter(f *testing.F) {
	fuzz(f, filterCases, func(text string) (bool, error) {
		filter, err := ParseFilter(text)
		return err == nil && filter.Match(&record), err
	})
}

func FuzzKeywords(f *testing.F) {
	fuzz(f, keywordCases, func(text string) (bool, error) {
		k, err := ParseKeywords(text)
		return err == nil && k.Score(document()) >= 0 && k.Match(document()), err
	})
}

func TestNeedsRuleOutNoMatch(t *testing.T) {
	for text, want := range map[string]string{
		`pdf-forms`: "[[forms] [pdf]]", `pdf (a OR "b cc") -d`: "[[pdf] [a cc]]",
		`"pdf for"*`: "[[for*] [pdf]]", `pdf OR NOT excel`: "[]", `*`: "[]",
		`name:skills/pdf`: "[]", `skillId:"urn:skill"`: "[]", `skillId="urn:skill:private-a-b"`: "[[b]]", `skillId="urn:skill:a*"`: "[]",
	} {
		if k, err := ParseKeywords(text); err != nil || fmt.Sprint(k.Needs) != want {
			t.Errorf("%s needs %v, want %s (error %v)", text, k.Needs, want, err)
		}
	}
}
