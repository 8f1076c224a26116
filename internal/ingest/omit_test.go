package ingest

import (
	"io/fs"
	"testing"
)

func emptyFolder(name string) member { return member{name: name, mode: fs.ModeDir | 0o755} }

func TestFoldersLeaveOutSecretsAndToolsFolders(t *testing.T) {
	dir := folderOf(t, file("SKILL.md", tea),
		file(".env", "A=1"), file(".env.example", "A="), file("scripts/.env.local", "A=1"), file("scripts/prod.env", "A=1"),
		file("scripts/.envrc", "A=1"), file("scripts/sample.env", "A="), file("scripts/.env.prod.template", "A="), file("scripts/env.py", ""),
		file(".venv/pyvenv.cfg", ""), link(".venv/bin/python", "/usr/bin/python3"), file(".venv/lib/x/SKILL.md", named("x")),
		file("scripts/conda/conda-meta/history", ""), file(".ruff_cache/CACHEDIR.TAG", ""), file("assets/venv/notes.md", ""))
	files := []string{".env.example", "SKILL.md", "assets/venv/notes.md", "scripts/.env.prod.template", "scripts/env.py", "scripts/sample.env"}
	named := []string{
		".env: it may hold secrets", ".ruff_cache: it is a tool's cache", ".venv: it is a Python environment",
		"scripts/.env.local: it may hold secrets", "scripts/.envrc: it may hold secrets",
		"scripts/conda: it is a Python environment", "scripts/prod.env: it may hold secrets",
	}
	pkg, leftOut, err := FromTree(Tree{Dir: dir}, Options{})
	wantLines(t, pathsOf(must(pkg, err)), files...)
	wantLines(t, reasons(leftOut), named...)

	found := surveyOf(t, Tree{Dir: dir}, Choice{})
	if len(found.Skills) != 1 {
		t.Fatalf("found %q", outcomes(found))
	}
	wantLines(t, pathsOf(must(found.Skills[0].Load())), files...)
	wantLines(t, reasons(found.LeftOut), named...)
}

func TestALinkCannotFetchWhatIsLeftOut(t *testing.T) {
	_, err := fromDir(folderOf(t, file("SKILL.md", tea), file(".env", "A=1"), link("assets/settings", "../.env")), Options{})
	wantRefusal(t, err, "assets/settings:", "leads to .env, which is left out: it may hold secrets")
}

func TestEnvironmentsInArchives(t *testing.T) {
	members := []member{file("SKILL.md", tea), file("scripts/venv/pyvenv.cfg", "")}
	// Packages stored with an environment in them must keep their digests.
	wantLines(t, pathsOf(must(FromBytes(zipOf(members...), Options{}))), "SKILL.md", "scripts/venv/pyvenv.cfg")

	pkg := must(FromBytes(tarOf(append(members, link("scripts/venv/bin/python", "/usr/bin/python3"))...), Options{}))
	wantLines(t, pathsOf(pkg), "SKILL.md")
	wantWarnings(t, pkg, "files-left-out")
}

func TestSubmodulesThatAreNotCheckedOut(t *testing.T) {
	dir := folderOf(t,
		file(".gitmodules", "[submodule \"k\"]\r\n\tpath = skills/kettle care\r\n[submodule \"f\"]\n\tpath = skills/full\n[submodule \"g\"]\n\tpath = gone\n"),
		emptyFolder("skills/kettle care"), file("skills/full/SKILL.md", named("full")), emptyFolder("skills/merely-empty"),
		file("skills/mugs/SKILL.md", named("mugs")), emptyFolder("skills/mugs/scripts/vendor"),
		emptyFolder("vendor"), link("skills/linked", "../vendor/skills/linked"))
	tree, skills := Tree{Dir: dir, Submodules: []string{"skills/mugs/scripts/vendor", "vendor"}}, []string{"skills"}
	found := surveyOf(t, tree, Choice{Paths: skills})
	wantLines(t, outcomes(found), "skills/full is full: SKILL.md", "skills/mugs is mugs: SKILL.md")
	wantWarnings(t, must(found.Skills[1].Load()), "submodule-missing")
	wantLines(t, reasons(found.LeftOut),
		"skills/kettle care: "+reasonSubmodule, "skills/mugs/scripts/vendor: "+reasonSubmodule, "vendor: "+reasonSubmodule)
	// One among a skill's scripts can hide no skill.
	wantLines(t, found.Unseen, "skills/kettle care", "vendor")
	wantLines(t, surveyOf(t, tree, Choice{Paths: skills, Exclude: []string{"vendor"}}).Unseen, "skills/kettle care")

	_, err := Survey(t.Context(), tree, Choice{Paths: []string{"vendor/skills"}}, Limits{})
	wantRefusal(t, err, "the folder vendor is left out: "+reasonSubmodule)
}

func TestLinksCheckedOutAsText(t *testing.T) {
	dir := folderOf(t, file("data/times.csv", "green,2"), file("tea/SKILL.md", tea), file("tea/references", "../data"),
		file("tea/assets/replaced", "Now a file.\n"), file("alias/SKILL.md", "../tea/SKILL.md"),
		file("thief/SKILL.md", named("thief")), file("thief/a", "../../outside"))
	found := surveyOf(t, Tree{Dir: dir, Links: []string{"tea/references", "tea/assets/replaced", "alias/SKILL.md", "thief/a"}}, Choice{})
	wantLines(t, outcomes(found), "tea is tea: SKILL.md assets/replaced references/times.csv",
		"thief refused: a: the link to ../../outside leaves the package")
}

func TestOnlyTrackedFilesAreReachedOutsideTheFolder(t *testing.T) {
	root := folderOf(t, file("data/times.csv", "green,2"), file("data/private.csv", "x"), file("notes/mine.md", "x"),
		file("skills/tea/SKILL.md", tea), link("skills/tea/references", "../../data"),
		file("skills/pot/SKILL.md", named("pot")), link("skills/pot/a", "../../notes/mine.md"))
	found := surveyOf(t, Tree{Dir: root + "/skills", Prefix: "skills", Tracked: []string{"data/times.csv"}}, Choice{Carry: []string{"."}})
	wantLines(t, outcomes(found), "pot refused: a: the link to ../../notes/mine.md leads to notes, which is left out: "+reasonUntracked,
		"tea is tea: SKILL.md references/times.csv")
	wantLines(t, reasons(found.LeftOut), "../data/private.csv: "+reasonUntracked)
	wantLines(t, found.Borrowed, "../data/times.csv")
}
