package ingest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func outcomes(found []Candidate) (lines []string) {
	for _, c := range found {
		switch {
		case c.Err != nil:
			lines = append(lines, c.Path+" refused: "+c.Err.Error())
		case c.DuplicateOf != "":
			lines = append(lines, c.Path+" copies "+c.DuplicateOf)
		default:
			pkg := must(c.Load())
			lines = append(lines, c.Path+" is "+pkg.Name+": "+strings.Join(pathsOf(pkg), " "))
		}
	}
	return lines
}

func TestSurvey(t *testing.T) {
	root := folderOf(t,
		file(".agents/hidden/SKILL.md", named("hidden")),
		file("node_modules/x/SKILL.md", named("litter")),
		file("outer/SKILL.md", named("outer")),
		file("outer/assets/blank/SKILL.md", named("template")),
		file("outer/inner/skill.md", named("inner")),
		link("outer/shortcut", "inner"),
		file("shared/terms.md", "terms"),
		file("linker/SKILL.md", named("linker")),
		link("linker/references", "../shared"),
		link("alias-folder", "outer"),
		link("alias-file/SKILL.md", "../outer/SKILL.md"),
		file(".mirror/twin/SKILL.md", named("twin")),
		file("plugins/a/twin/SKILL.md", named("twin")),
		file("twin/SKILL.md", named("twin")),
		file("clash/exact/SKILL.md", named("a-b")),
		file("clash/tidied/SKILL.md", named("A_B")),
		file("tie/one/SKILL.md", named("tie")),
		file("tie/two/SKILL.md", named("tie")+"Differs."),
		file("broken/SKILL.md", "# No header"),
		file("escapes/SKILL.md", named("escapes")),
		link("escapes/a", "../../outside"),
		link("elsewhere", folderOf(t, file("SKILL.md", tea))),
	)
	want := []string{
		".agents/hidden is hidden: SKILL.md",
		".mirror/twin copies twin",
		"broken refused: SKILL.md:1: has no frontmatter",
		"clash/exact is a-b: SKILL.md",
		`clash/tidied refused: different skills claim the name "a-b": clash/exact, clash/tidied`,
		"elsewhere refused: the link to",
		"escapes refused: a: the link to ../../outside leaves",
		"linker is linker: SKILL.md references/terms.md",
		"outer is outer: SKILL.md assets/blank/SKILL.md inner/skill.md",
		"outer/inner is inner: SKILL.md",
		"plugins/a/twin copies twin",
		`tie/one refused: different skills claim the name "tie": tie/one, tie/two`,
		`tie/two refused: different skills claim the name "tie": tie/one, tie/two`,
		"twin is twin: SKILL.md",
	}
	matches := func(got, want string) bool {
		return got == want || strings.Contains(want, "refused") && strings.HasPrefix(got, want)
	}
	if got := outcomes(must(Survey(root, "", Limits{}))); !slices.EqualFunc(got, want, matches) {
		t.Errorf("found:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	part := must(Survey(root, "./linker/", Limits{}))
	if got := outcomes(part); !slices.Equal(got, want[7:8]) {
		t.Errorf("under linker, found %q", got)
	}
	for _, under := range []string{"absent", "..", "shared/terms.md"} {
		_, err := Survey(root, under, Limits{})
		wantRefusal(t, err, "no folder "+under)
	}
	if _, err := Survey(filepath.Join(root, "absent"), ".", Limits{}); !os.IsNotExist(err) {
		t.Errorf("error for an absent root = %v", err)
	}
}

func TestSurveyNamesARootSkillAfterItsFolder(t *testing.T) {
	got := outcomes(must(Survey(folderOf(t, file("SKILL.md", named(""))), ".", Limits{})))
	if want := []string{". is tea: SKILL.md"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestSurveyFollowsLinksOutOfItsFolder(t *testing.T) {
	root := folderOf(t,
		file("skills/a/SKILL.md", named("a")), link("skills/again", "a"), link("skills/top", ".."),
		file("shared/b/SKILL.md", named("b")), link("skills/b", "../shared/b"), link("skills/b2", "../shared/b"),
		file("shared/c/SKILL.md", named("c")), link("skills/c/SKILL.md", "../../shared/c/SKILL.md"),
		file("shared/unlinked/SKILL.md", named("unlinked")),
		file("vendor/d/SKILL.md", named("d")), link("skills/vendor", "../vendor"), link("vendor/loop", "."),
	)
	want := []string{"shared/b is b: SKILL.md", "shared/c is c: SKILL.md", "skills/a is a: SKILL.md", "vendor/d is d: SKILL.md"}
	if got := outcomes(must(Survey(root, "skills", Limits{}))); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}
