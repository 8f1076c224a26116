package repo

import (
	"fmt"
	"path"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
)

// skillsFolder is the usual name of the folder that holds a repository's skills.
const skillsFolder = "skills"

// reach is the part of a repository from which a skill's package may take files, whether
// its text mentions them or a link leads to them. A repository often holds more than
// its skills, and whoever may read a package need not be allowed to read the rest.
type reach struct {
	folders []*filetree.Node
	// named are the operator's paths, from the repository's root. They are compared as
	// written, so that a link in the repository cannot make one stand for another place.
	named []string
}

// chosenFolder is a folder in which the operator asked for skills.
type chosenFolder struct {
	*filetree.Node
	// whole is set if the operator chose the whole repository.
	whole bool
}

// reachOf returns the reach of a skill that lies at a place in a chosen folder: the
// skill itself, its plugin, the folder that holds the skills, and the named paths.
func (d *disk) reachOf(at *filetree.Node, chosen chosenFolder, named []string) *reach {
	r := &reach{folders: []*filetree.Node{at}, named: named}
	for _, dir := range []*filetree.Node{d.pluginOf(at).root, d.holderOf(at, chosen.Node)} {
		// A marketplace can give a plugin any root, even one that does not hold the skill.
		if dir != nil && at.Within(dir) && (dir != d.Root || chosen.whole) {
			r.folders = append(r.folders, dir)
		}
	}
	return r
}

// holderOf returns the folder that holds a skill and its siblings. That is the nearest
// one called "skills" within the chosen folder, or else the skill's parent.
func (d *disk) holderOf(at, chosen *filetree.Node) *filetree.Node {
	for dir := at.Parent; dir.Within(chosen); dir = dir.Parent {
		if d.isFolderOfSkills(dir) {
			return dir
		}
	}
	return at.Parent
}

// isFolderOfSkills reports whether a folder is called "skills". The name of a checkout says nothing about
// what its repository holds.
func (d *disk) isFolderOfSkills(dir *filetree.Node) bool {
	return dir.Name == skillsFolder || dir == d.Root && d.local && d.folderName(dir) == skillsFolder && !d.holds(dir, ".git")
}

func (r *reach) holds(n *filetree.Node) bool {
	if slices.ContainsFunc(r.folders, n.Within) {
		return true
	}
	name := n.Path()
	return slices.ContainsFunc(r.named, func(named string) bool { return filetree.LiesIn(name, named) })
}

// reasonBeyondReach says why a file was not taken, and how to have it taken.
func reasonBeyondReach(n *filetree.Node) string {
	return "it is beyond the folders that skills may take files from; if every reader may have it, " + adviceToCarry(n)
}

// adviceToCarry names the setting in words, as a source's form does, and then as a flag that is safe to paste into a shell.
func adviceToCarry(n *filetree.Node) string {
	return "add it to the files that skills may carry (--carry " + text.ShellWord(problem.Shown(n.Path())) + ")"
}

// cleanCarry checks the paths that an operator named for carrying, and returns them clean.
func cleanCarry(given []string) ([]string, error) {
	if err := checkChoices("paths to carry", given, maxCarryPaths); err != nil {
		return nil, err
	}
	named := make([]string, len(given))
	for i, name := range given {
		named[i] = path.Clean(filetree.Slashed(name))
		if name == "" || filetree.Absolute(named[i]) || filetree.LiesIn(named[i], "..") {
			return nil, badChoice("cannot carry %.80q: give the path of a file or folder from the repository's root", name)
		}
	}
	return named, nil
}

// unusedCarry describes the named paths that can allow nothing, which are usually mistyped.
func (d *disk) unusedCarry(named []string) (notes []string) {
	for _, name := range named {
		switch n, err := d.LookUp(d.Root, name); {
		case err != nil:
			notes = append(notes,
				fmt.Sprintf("the path to carry %s %v; such paths start at the repository's root", problem.Shown(name), err))
		case n.Path() != name:
			notes = append(notes, fmt.Sprintf("the path to carry %s is behind a link, so it allows nothing; it leads to %s, so %s",
				problem.Shown(name), problem.Shown(n.Path()), adviceToCarry(n)))
		}
	}
	return notes
}
