package ingest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func surveyOf(t *testing.T, tree Tree, choice Choice) *Inventory {
	t.Helper()
	found, err := Survey(t.Context(), tree, choice, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func reasons(leftOut []Omission) (lines []string) {
	for _, o := range leftOut {
		lines = append(lines, o.Path+": "+o.Reason)
	}
	return lines
}

func outcomes(found *Inventory) (lines []string) {
	for _, c := range found.Skills {
		switch {
		case c.ExcludedBy != "":
			lines = append(lines, c.Path+" excluded by "+c.ExcludedBy)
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
	if got := outcomes(surveyOf(t, Tree{Dir: root, Local: true}, Choice{})); !slices.EqualFunc(got, want, matches) {
		t.Errorf("found:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	part := surveyOf(t, Tree{Dir: root}, Choice{Paths: []string{"./linker/"}, Carry: []string{"shared"}})
	if got := outcomes(part); !slices.Equal(got, want[7:8]) {
		t.Errorf("under linker, found %q", got)
	}
	for _, under := range []string{"absent", "..", "shared/terms.md"} {
		_, err := Survey(t.Context(), Tree{Dir: root}, Choice{Paths: []string{under}}, Limits{})
		wantRefusal(t, err, "no folder "+under)
	}
	if _, err := Survey(t.Context(), Tree{Dir: filepath.Join(root, "absent")}, Choice{}, Limits{}); !os.IsNotExist(err) {
		t.Errorf("error for an absent root = %v", err)
	}
}

func TestSurveyNamesARootSkillAfterItsFolder(t *testing.T) {
	got := outcomes(surveyOf(t, Tree{Dir: folderOf(t, file("SKILL.md", named("")))}, Choice{}))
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
	choice := Choice{Paths: []string{"skills"}, Carry: []string{"shared", "vendor"}}
	if got := outcomes(surveyOf(t, Tree{Dir: root}, choice)); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestSurveyLooksAtNothingOutsideAFetchedTree(t *testing.T) {
	outside := folderOf(t, file("SKILL.md", tea))
	found := surveyOf(t, Tree{Dir: folderOf(t, link("there", outside), link("absent", outside+"/absent"))}, Choice{})
	wantLines(t, outcomes(found))
	wantLines(t, reasons(found.LeftOut), "absent: it is a link that leads out of the source", "there: it is a link that leads out of the source")
}

func TestSurveyStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Survey(ctx, Tree{Dir: folderOf(t, file("SKILL.md", tea))}, Choice{}, Limits{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestSkillInsideItsOwnCopy(t *testing.T) {
	var members []member
	for _, dir := range []string{"tea", "tea/tea", "tea/tea/tea"} {
		members = append(members, file(dir+"/SKILL.md", tea), file(dir+"/assets/a", "a"))
	}
	root := folderOf(t, append(members, file("tea/tea.zip", "packed"),
		file("pot/SKILL.md", named("pot")), file("pot/pot/SKILL.md", named("pot")), file("pot/pot/assets/more", "x"))...)
	const clash = ` refused: different skills claim the name "pot": pot, pot/pot; rename or exclude all but one`
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: root}, Choice{})), "pot"+clash, "pot/pot"+clash,
		"tea is tea: SKILL.md assets/a tea.zip", "tea/tea copies tea", "tea/tea/tea copies tea")

	pkg, leftOut, err := FromTree(Tree{Dir: root + "/tea/tea"}, Options{})
	wantLines(t, pathsOf(must(pkg, err)), "SKILL.md", "assets/a")
	wantLines(t, reasons(leftOut), "tea: it is a copy of the skill that holds it")
}

func TestLicences(t *testing.T) {
	root := folderOf(t, file("LICENSE-MIT", "mit"), file("LICENSE-APACHE", "apache"), file("license.py", "no"),
		file("a/SKILL.md", named("a")), file("a/LICENSE.txt", "its own"),
		file("p/Licence.md", "nearer"), file("p/skills/b/SKILL.md", named("b")))
	var got []string
	for _, c := range surveyOf(t, Tree{Dir: root}, Choice{}).Skills {
		for _, f := range c.Licences() {
			got = append(got, c.Name+" "+f.Path+" "+string(f.Content))
		}
	}
	wantLines(t, got, "a LICENSE-APACHE apache", "a LICENSE-MIT mit", "b p/Licence.md nearer")
}
