package repo

import (
	"io/fs"
	"testing"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

func emptyFolder(name string) Member { return Member{Name: name, Mode: fs.ModeDir | 0o755} }

func TestFoldersLeaveOutSecretsAndToolsFolders(t *testing.T) {
	dir := FolderOf(t, File("SKILL.md", Tea),
		File(".env", "A=1"), File(".env.example", "A="), File("scripts/.env.local", "A=1"), File("scripts/prod.env", "A=1"),
		File("scripts/.envrc", "A=1"), File("scripts/sample.env", "A="), File("scripts/.env.prod.template", "A="),
		File("scripts/env.py", ""),
		File(".venv/pyvenv.cfg", ""), Link(".venv/bin/python", "/usr/bin/python3"), File(".venv/lib/x/SKILL.md", Named("x")),
		File("scripts/conda/conda-meta/history", ""), File(".ruff_cache/CACHEDIR.TAG", ""), File("assets/venv/notes.md", ""))
	files := []string{
		".env.example", "SKILL.md", "assets/venv/notes.md", "scripts/.env.prod.template", "scripts/env.py", "scripts/sample.env",
	}
	named := []string{
		".env: it may hold secrets", ".ruff_cache: it is a tool's cache", ".venv: it is a Python environment",
		"scripts/.env.local: it may hold secrets", "scripts/.envrc: it may hold secrets",
		"scripts/conda: it is a Python environment", "scripts/prod.env: it may hold secrets",
	}
	pkg, leftOut, err := FromTree(Tree{Dir: dir}, nil, ingest.Options{})
	wantLines(t, PathsOf(Must(pkg, err)), files...)
	wantLines(t, reasons(leftOut), named...)

	found := surveyOf(t, Tree{Dir: dir}, Choice{})
	if len(found.Skills) != 1 {
		t.Fatalf("found %q", outcomes(found))
	}
	wantLines(t, PathsOf(Must(found.Skills[0].Load())), files...)
	wantLines(t, reasons(found.LeftOut), named...)
}

func TestALinkCannotFetchWhatIsLeftOut(t *testing.T) {
	_, err := fromDir(FolderOf(t, File("SKILL.md", Tea), File(".env", "A=1"), Link("assets/settings", "../.env")), ingest.Options{})
	WantRefusal(t, err, "assets/settings:", "leads to .env, which is left out: it may hold secrets")
}

func TestEnvironmentsInArchives(t *testing.T) {
	members := []Member{File("SKILL.md", Tea), File("scripts/venv/pyvenv.cfg", "")}
	// Packages stored with an environment in them must keep their digests.
	wantLines(t, PathsOf(Must(ingest.FromBytes(ZipOf(members...), ingest.Options{}))), "SKILL.md", "scripts/venv/pyvenv.cfg")

	pkg := Must(ingest.FromBytes(TarOf(append(members, Link("scripts/venv/bin/python", "/usr/bin/python3"))...), ingest.Options{}))
	wantLines(t, PathsOf(pkg), "SKILL.md")
	WantWarnings(t, pkg, "files-left-out")
}

func TestSubmodulesThatAreNotCheckedOut(t *testing.T) {
	dir := FolderOf(t,
		File(".gitmodules",
			"[submodule \"k\"]\r\n\tpath = skills/kettle care\r\n"+
				"[submodule \"f\"]\n\tpath = skills/full\n[submodule \"g\"]\n\tpath = gone\n"),
		emptyFolder("skills/kettle care"), File("skills/full/SKILL.md", Named("full")), emptyFolder("skills/merely-empty"),
		File("skills/mugs/SKILL.md", Named("mugs")), emptyFolder("skills/mugs/scripts/vendor"),
		emptyFolder("vendor"), Link("skills/linked", "../vendor/skills/linked"))
	tree, skills := Tree{Dir: dir, Submodules: []string{"skills/mugs/scripts/vendor", "vendor"}}, []string{"skills"}
	found := surveyOf(t, tree, Choice{Paths: skills})
	wantLines(t, outcomes(found), "skills/full is full: SKILL.md", "skills/mugs is mugs: SKILL.md")
	WantWarnings(t, Must(found.Skills[1].Load()), "submodule-missing")
	wantLines(t, reasons(found.LeftOut),
		"skills/kettle care: "+filetree.ReasonSubmodule, "skills/mugs/scripts/vendor: "+filetree.ReasonSubmodule,
		"vendor: "+filetree.ReasonSubmodule)
	// One among a skill's scripts can hide no skill.
	wantLines(t, found.Unseen, "skills/kettle care", "vendor")
	wantLines(t, surveyOf(t, tree, Choice{Paths: skills, Exclude: []string{"vendor"}}).Unseen, "skills/kettle care")

	_, err := Survey(t.Context(), tree, Choice{Paths: []string{"vendor/skills"}}, ingest.Limits{})
	WantRefusal(t, err, "the folder vendor is left out: "+filetree.ReasonSubmodule)
}

func TestLinksCheckedOutAsText(t *testing.T) {
	dir := FolderOf(t, File("data/times.csv", "green,2"), File("tea/SKILL.md", Tea), File("tea/references", "../data"),
		File("tea/assets/replaced", "Now a file.\n"), File("alias/SKILL.md", "../tea/SKILL.md"),
		File("thief/SKILL.md", Named("thief")), File("thief/a", "../../outside"))
	found := surveyOf(t, Tree{Dir: dir, Links: []string{"tea/references", "tea/assets/replaced", "alias/SKILL.md", "thief/a"}}, Choice{})
	wantLines(t, outcomes(found), "tea is tea: SKILL.md assets/replaced references/times.csv",
		"thief refused: a: the link to ../../outside leaves the package")
}

func TestOnlyTrackedFilesAreReachedOutsideTheFolder(t *testing.T) {
	root := FolderOf(t, File("data/times.csv", "green,2"), File("data/private.csv", "x"), File("notes/mine.md", "x"),
		File("skills/tea/SKILL.md", Tea), Link("skills/tea/references", "../../data"),
		File("skills/pot/SKILL.md", Named("pot")), Link("skills/pot/a", "../../notes/mine.md"))
	found := surveyOf(t, Tree{Dir: root + "/skills", Prefix: "skills", Tracked: []string{"data/times.csv"}}, Choice{Carry: []string{"."}})
	wantLines(t, outcomes(found), "pot refused: a: the link to ../../notes/mine.md leads to notes, which is left out: "+reasonUntracked,
		"tea is tea: SKILL.md references/times.csv")
	wantLines(t, reasons(found.LeftOut), "../data/private.csv: "+reasonUntracked)
	wantLines(t, found.Borrowed, "../data/times.csv")
}
