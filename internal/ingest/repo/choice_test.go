package repo

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

func TestPaths(t *testing.T) {
	dir := FolderOf(t, File("a/one/SKILL.md", Named("one")), File("a/deep/two/SKILL.md", Named("two")),
		File("b/three/SKILL.md", Named("three")), File("c/four/SKILL.md", Named("four")), File("docs/x.md", ""))
	found := surveyOf(t, Tree{Dir: dir}, Choice{Paths: []string{"b/", "a", "docs", "a/deep", "./b"}})
	var got []string
	for _, c := range found.Skills {
		got = append(got, c.Name+" under "+c.Under)
	}
	wantLines(t, got, "two under a/deep", "one under a", "three under b")
	wantLines(t, found.Paths, "a", "a/deep", "b")
	wantLines(t, found.Warnings, "the folder docs holds no SKILL.md")
}

func TestGlobs(t *testing.T) {
	for pattern, want := range map[string]bool{
		"skills/old/tea": true, "skills": true, "/skills/old/": true, "./skills/*": true, `skills\old`: true, "*/o??/t[a-e]a": true,
		"**/tea": true, "**/old": true, "skills/**/tea": true, "skills/old/tea/**": true, "**": true,
		"tea": false, "skill": false, "*/tea": false, "skills/old/tea/more": false, "**/skills/tea": false, ".": false,
	} {
		g := Must(Choice{Exclude: []string{pattern}}.compile()).globs[0]
		if got := g.matchesStart([]string{"skills", "old", "tea"}); got != want {
			t.Errorf("%q matches: %t", pattern, got)
		}
	}
}

func TestExclude(t *testing.T) {
	root := FolderOf(t, File("skills/tea/SKILL.md", Tea), File("skills/tea/inner/SKILL.md", Named("inner")),
		File("skills/drafts/new/SKILL.md", Tea+"A rival."), File("skills/drafts/broken/SKILL.md", "No header."))
	// Globs start at the repository's root, even when a folder of it is read.
	found := surveyOf(t, Tree{Dir: root + "/skills", Prefix: "skills"}, Choice{Exclude: []string{"skills/drafts", "**/inner", "drafts"}})
	wantLines(t, outcomes(found), "drafts/broken excluded by skills/drafts", "drafts/new excluded by skills/drafts",
		"tea is tea: SKILL.md", "tea/inner excluded by **/inner")
	wantLines(t, found.Names(), "broken", "inner", "tea")
	wantLines(t, found.Warnings, "the glob drafts excludes nothing; globs start at the repository's root")
}

func TestPrefixAndRenames(t *testing.T) {
	long := strings.Repeat("a", 60)
	dir := FolderOf(t, File("a/SKILL.md", Named("a")), File("b/SKILL.md", Named("Big B")), File("long/SKILL.md", Named(long)),
		File("sdk/web/SKILL.md", Named("sdk/web")), File("x/tea/SKILL.md", Tea), File("y/tea/SKILL.md", Tea+"Differs."))
	found := surveyOf(t, Tree{Dir: dir}, Choice{Prefix: "acme-", Renames: map[string]string{
		"Big B": "bee", "sdk/web": "sdk-web", "./y/tea/": "Other Tea", "absent": "z",
	}})
	wantLines(t, outcomes(found), "a is acme-a: SKILL.md", "b is bee: SKILL.md",
		`long refused: with its prefix, skill name "acme-`+long+`" has 65 characters; the limit is 64; rename the skill`,
		"sdk/web is sdk-web: SKILL.md", "x/tea is acme-tea: SKILL.md", "y/tea is other-tea: SKILL.md")
	wantLines(t, found.Warnings, "the rename of absent matches no skill's name, plugin:name, or folder from the repository's root")
	for _, name := range []string{"a", "acme-a", "big-b", "acme-big-b", "bee", "sdk-web"} {
		if !slices.Contains(found.Names(), name) {
			t.Errorf("a prune would not keep %s", name)
		}
	}
	if a := found.Skills[0]; a.OwnName != "a" || a.Digest != skill.Digest([]skill.File{{Path: "SKILL.md", Content: []byte(Named("a"))}}) {
		t.Errorf("a prefix changed the skill's own name or files: %+v", a)
	}

	found = surveyOf(t, Tree{Dir: dir}, Choice{Paths: []string{"a", "x"}, Renames: map[string]string{"a": "tea"}})
	for _, c := range found.Skills {
		WantRefusal(t, c.Err, `different skills claim the name "tea"`)
	}
}

func TestBadChoices(t *testing.T) {
	renames := map[string]string{}
	for i := range maxRenames + 1 {
		renames[fmt.Sprint(i)] = "a"
	}
	for cause, choice := range map[string]Choice{
		"65 paths; the limit is 64":       {Paths: make([]string, maxPaths+1)},
		"257 globs to exclude":            {Exclude: make([]string, maxExcludes+1)},
		"1001 renames":                    {Renames: renames},
		"at most 1024 bytes":              {Exclude: []string{strings.Repeat("a", maxChoiceBytes+1)}},
		"no folder ../a":                  {Paths: []string{"../a"}},
		"no folder /a":                    {Paths: []string{"/a"}},
		`"x/[a" is not a glob`:            {Exclude: []string{"x/[a"}},
		`"" is not a glob`:                {Exclude: []string{""}},
		`the prefix "Acme"`:               {Prefix: "Acme"},
		"must be 1 to 32":                 {Prefix: strings.Repeat("a", maxPrefix+1)},
		`cannot rename "a"`:               {Renames: map[string]string{"a": "b/c"}},
		"does not say which skill":        {Renames: map[string]string{"": "b"}},
		`one skill, renamed to both "b" `: {Renames: map[string]string{"Tea": "b", "tea": "c"}},
	} {
		if err := choice.Check(); !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("error = %v, want one that says %q", err, cause)
		}
	}
}
