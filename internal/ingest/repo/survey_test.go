package repo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/ingest"
	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

func surveyOf(t *testing.T, tree Tree, choice Choice) *Inventory {
	t.Helper()
	found, err := Survey(t.Context(), tree, choice, ingest.Limits{})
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

func wantStarts(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got:\n%s\nwant lines that start:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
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
		case c.PassedOver != "":
			lines = append(lines, c.Path+" passed over: "+c.PassedOver)
		case c.Err != nil:
			lines = append(lines, c.Path+" refused: "+c.Err.Error())
		case c.DuplicateOf != "":
			lines = append(lines, c.Path+" copies "+c.DuplicateOf)
		default:
			pkg := Must(c.Load())
			lines = append(lines, c.Path+" is "+pkg.Name+": "+strings.Join(PathsOf(pkg), " "))
		}
	}
	return lines
}

func TestSurvey(t *testing.T) {
	root := FolderOf(t,
		File(".agents/hidden/SKILL.md", Named("hidden")),
		File("node_modules/x/SKILL.md", Named("litter")),
		File("outer/SKILL.md", Named("outer")),
		File("outer/assets/blank/SKILL.md", Named("template")),
		File("outer/inner/skill.md", Named("inner")),
		Link("outer/shortcut", "inner"),
		File("shared/terms.md", "terms"),
		File("linker/SKILL.md", Named("linker")),
		Link("linker/references", "../shared"),
		Link("alias-folder", "outer"),
		Link("alias-file/SKILL.md", "../outer/SKILL.md"),
		File(".mirror/twin/SKILL.md", Named("twin")),
		File("plugins/a/twin/SKILL.md", Named("twin")),
		File("twin/SKILL.md", Named("twin")),
		File("clash/exact/SKILL.md", Named("a-b")),
		File("clash/tidied/SKILL.md", Named("A_B")),
		File("tie/one/SKILL.md", Named("tie")),
		File("tie/two/SKILL.md", Named("tie")+"Differs."),
		File("broken/SKILL.md", "# No header"),
		File("escapes/SKILL.md", Named("escapes")),
		Link("escapes/a", "../../outside"),
		Link("elsewhere", FolderOf(t, File("SKILL.md", Tea))),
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
		_, err := Survey(t.Context(), Tree{Dir: root}, Choice{Paths: []string{under}}, ingest.Limits{})
		WantRefusal(t, err, "no folder "+under)
	}
	if _, err := Survey(t.Context(), Tree{Dir: filepath.Join(root, "absent")}, Choice{}, ingest.Limits{}); !os.IsNotExist(err) {
		t.Errorf("error for an absent root = %v", err)
	}
}

func TestSurveyNamesARootSkillAfterItsFolder(t *testing.T) {
	got := outcomes(surveyOf(t, Tree{Dir: FolderOf(t, File("SKILL.md", Named("")))}, Choice{}))
	if want := []string{". is tea: SKILL.md"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestSurveyFollowsLinksOutOfItsFolder(t *testing.T) {
	root := FolderOf(t,
		File("skills/a/SKILL.md", Named("a")), Link("skills/again", "a"), Link("skills/top", ".."),
		File("shared/b/SKILL.md", Named("b")), Link("skills/b", "../shared/b"), Link("skills/b2", "../shared/b"),
		File("shared/c/SKILL.md", Named("c")), Link("skills/c/SKILL.md", "../../shared/c/SKILL.md"),
		File("shared/unlinked/SKILL.md", Named("unlinked")),
		File("vendor/d/SKILL.md", Named("d")), Link("skills/vendor", "../vendor"), Link("vendor/loop", "."),
	)
	want := []string{"shared/b is b: SKILL.md", "shared/c is c: SKILL.md", "skills/a is a: SKILL.md", "vendor/d is d: SKILL.md"}
	choice := Choice{Paths: []string{"skills"}, Carry: []string{"shared", "vendor"}}
	if got := outcomes(surveyOf(t, Tree{Dir: root}, choice)); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestSurveyLooksAtNothingOutsideAFetchedTree(t *testing.T) {
	outside := FolderOf(t, File("SKILL.md", Tea))
	found := surveyOf(t, Tree{Dir: FolderOf(t, Link("there", outside), Link("absent", outside+"/absent"))}, Choice{})
	wantLines(t, outcomes(found))
	wantLines(t, reasons(found.LeftOut), "absent: it is a link that leads out of the folder or repository",
		"there: it is a link that leads out of the folder or repository")
}

func TestSurveyStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Survey(ctx, Tree{Dir: FolderOf(t, File("SKILL.md", Tea))}, Choice{}, ingest.Limits{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestSkillInsideItsOwnCopy(t *testing.T) {
	var members []Member
	for _, dir := range []string{"tea", "tea/tea", "tea/tea/tea"} {
		members = append(members, File(dir+"/SKILL.md", Tea), File(dir+"/assets/a", "a"))
	}
	root := FolderOf(t, append(members, File("tea/tea.zip", "packed"),
		File("pot/SKILL.md", Named("pot")), File("pot/pot/SKILL.md", Named("pot")), File("pot/pot/assets/more", "x"))...)
	const clash = ` refused: different skills claim the name "pot": pot, pot/pot; rename or exclude all but one`
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: root}, Choice{})), "pot"+clash, "pot/pot"+clash,
		"tea is tea: SKILL.md assets/a tea.zip", "tea/tea copies tea", "tea/tea/tea copies tea")

	pkg, leftOut, err := FromTree(Tree{Dir: root + "/tea/tea"}, nil, ingest.Options{})
	wantLines(t, PathsOf(Must(pkg, err)), "SKILL.md", "assets/a")
	wantLines(t, reasons(leftOut), "tea: it is a copy of the skill that holds it")
}

func TestLicences(t *testing.T) {
	root := FolderOf(t, File("LICENSE-MIT", "mit"), File("LICENSE-APACHE", "apache"), File("license.py", "no"),
		File("a/SKILL.md", Named("a")), File("a/LICENSE.txt", "its own"),
		File("p/Licence.md", "nearer"), File("p/skills/b/SKILL.md", Named("b")))
	var got []string
	for _, c := range surveyOf(t, Tree{Dir: root}, Choice{}).Skills {
		for _, f := range c.Licences() {
			got = append(got, c.Name+" "+f.Path+" "+string(f.Content))
		}
	}
	wantLines(t, got, "a LICENSE-APACHE apache", "a LICENSE-MIT mit", "b p/Licence.md nearer")
}
