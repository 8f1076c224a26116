package repo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// Not every SKILL.md of a repository is meant for its users. This file passes over tests' fixtures, the
// repository's own tooling, and the variants of one skill that it keeps for other agents. The rules look
// only below the folder that the operator chose, so naming a folder takes what is in it.

var (
	// fixtureFolders can only hold tests' data. testFolders can also be the name of a plugin or a category.
	fixtureFolders = []string{"testdata", "test-data", "test_data", "test-fixtures", "test_fixtures", "__fixtures__", "__tests__"}
	testFolders    = []string{"test", "tests", "fixtures"}
	// agentNames are for folders that hold one agent's skills, and are not hidden as the agent's own would be.
	agentNames = []string{
		"claude", "claude-code", "cline", "codex", "copilot", "cursor", "gemini", "gemini-cli", "kiro", "opencode", "windsurf",
	}
)

// unlessChosen ends a reason for passing over a skill with the way to have it.
func unlessChosen(reason string, c *Candidate) string {
	folders, flags := "it", "--path "
	if c.Under == "." { // A first --path alone would take the place of the whole, and so drop every other skill.
		folders, flags = `"." and it`, "--path . --path "
	}
	return reason + "; to have it, add " + folders + " to the folders to search (" + flags + text.ShellWord(problem.Shown(c.Path)) + ")"
}

// testFolderOf returns the outermost folder of tests that holds dir and lies below chosen, or nil.
func (d *disk) testFolderOf(dir, chosen *filetree.Node) (tests *filetree.Node) {
	for at := dir.Parent; at != nil && at != chosen && at.Within(chosen); at = at.Parent {
		name := strings.ToLower(at.Name)
		if !slices.Contains(fixtureFolders, name) && !slices.Contains(testFolders, name) || at.Instructions() != nil {
			continue
		}
		if slices.Contains(fixtureFolders, name) || !d.isPlugin(at) && !d.isCategory(at, dir) {
			tests = at
		}
	}
	return tests
}

// isPlugin reports whether a folder is a plugin's root. One that lies in "plugins" needs no manifest.
func (d *disk) isPlugin(dir *filetree.Node) bool {
	return cmp.Or(d.plugins.declared[dir], d.plugins.sold[dir]).root != nil || dir.Parent.Name == "plugins" && d.holds(dir, skillsFolder)
}

// isCategory reports whether a folder above dir is one of those into which a repository sorts its skills.
func (d *disk) isCategory(folder, dir *filetree.Node) bool {
	if d.isFolderOfSkills(folder.Parent) {
		return true
	}
	if dir.Parent != folder || strings.EqualFold(folder.Name, "fixtures") {
		return false
	}
	for at := folder.Parent; at != nil && at.Instructions() == nil; at = at.Parent {
		if d.isFolderOfSkills(at) {
			return true
		}
	}
	return d.holdsCategories(folder.Parent)
}

// holdsCategories reports whether a folder has its skills in several others, such as plan, build and test, and has no
// folder "skills". Two prove nothing, since they may be one of examples and one of tests.
func (d *disk) holdsCategories(dir *filetree.Node) bool {
	holds, known := d.sorted[dir]
	if !known {
		isSkill := func(n *filetree.Node) bool { return n.Instructions() != nil }
		categories := 0
		for _, n := range dir.Entries() {
			if !isSkill(n) && slices.ContainsFunc(n.Entries(), isSkill) {
				categories++
			}
		}
		holds = categories > 2 && !isSkill(dir) && !d.holds(dir, skillsFolder)
		d.sorted[dir] = holds
	}
	return holds
}

// whyFixture says why a skill is taken for a test's data, or returns "". It is not if a manifest
// outside the tests offers it.
func (d *disk) whyFixture(c *Candidate) string {
	tests := d.testFolderOf(c.dir, c.chosen)
	if tests == nil || slices.ContainsFunc(d.offersOf(c.dir), func(o offer) bool { return !o.by.Within(tests) }) {
		return ""
	}
	return unlessChosen("it is taken for a test's fixture, since it lies in "+problem.Shown(d.pathOf(tests)), c)
}

// whyInternal says that a skill's author keeps it for the repository itself, or returns "".
func whyInternal(c *Candidate, pkg *skill.Package) string {
	if pkg == nil || c.dir == c.chosen || !strings.EqualFold(pkg.Frontmatter.Metadata()["internal"], "true") {
		return ""
	}
	return unlessChosen("its metadata marks it as internal", c)
}

// agentFolderOf returns the outermost folder below chosen that holds one agent's skills, dir among
// them, or nil. Such a folder is hidden or has an agent's name, and has a folder "skills" below it.
func agentFolderOf(dir, chosen *filetree.Node) (agent *filetree.Node) {
	aboveSkills := false
	for at := dir.Parent; at != nil && at != chosen && at.Within(chosen); at = at.Parent {
		if aboveSkills && (strings.HasPrefix(at.Name, ".") || slices.Contains(agentNames, at.Name)) {
			agent = at
		}
		aboveSkills = aboveSkills || at.Name == skillsFolder
	}
	return agent
}

// standing says how sure it is that a copy is the one that its authors give out. The lowest is surest.
type standing int

const (
	inMarketplace standing = iota
	inPlugin
	forNoOneAgent // As in skills/.
	forAllAgents  // In .agents/skills.
	forClaude     // Whose format the others follow.
	forOneAgent
)

// copyOf is a candidate with what decides whether it stands for its namesakes.
type copyOf struct {
	*Candidate
	standing standing
	// agent is the agent's folder that it lies in, if no manifest offers it.
	agent *filetree.Node
}

func (d *disk) weigh(c *Candidate) copyOf {
	offers, agent := d.offersOf(c.dir), agentFolderOf(c.dir, c.chosen)
	switch {
	case slices.ContainsFunc(offers, func(o offer) bool { return o.sold }):
		return copyOf{c, inMarketplace, nil}
	case len(offers) > 0:
		return copyOf{c, inPlugin, nil}
	case agent == nil || d.isBelowAnOffer(c.dir, agent):
		return copyOf{c, forNoOneAgent, nil}
	case agent.Name == skill.AgentsFolder:
		return copyOf{c, forAllAgents, agent}
	case strings.Contains(agent.Name, "claude"):
		return copyOf{c, forClaude, agent}
	}
	return copyOf{c, forOneAgent, agent}
}

// isBelowAnOffer reports whether a manifest offers a folder that holds dir, at any depth, and lies in an agent's
// folder. That is then a plugin's home, as .github/plugins or plugins/codex can be.
func (d *disk) isBelowAnOffer(dir, agent *filetree.Node) bool {
	for at := dir; at != agent; at = at.Parent {
		if d.plugins.offers[at] != nil {
			return true
		}
	}
	return false
}

// passOverUnmeant decides what can only be decided with all skills in view. A skill that is refused still
// counts, so that a typing mistake in it does not put another agent's variant in its place.
func (s *survey) passOverUnmeant(found []*Candidate) {
	namesakes, sells := map[string][]copyOf{}, map[*filetree.Node]bool{}
	for _, c := range found {
		if c.Excluded() || c.original != nil || c.dir.Fault != nil {
			continue
		}
		name := cmp.Or(c.Name, c.likelyName, "/"+c.Path)
		namesakes[name] = append(namesakes[name], s.weigh(c))
		for _, o := range s.offersOf(c.dir) {
			sells[o.by] = sells[o.by] || o.sold
		}
	}
	// Beside a marketplace that says what the repository gives out, an agent's folder is for work on the repository.
	isTooling := func(c copyOf) bool {
		return c.agent != nil && strings.HasPrefix(c.agent.Name, ".") && sells[c.agent.Parent]
	}
	for _, copies := range namesakes {
		if slices.ContainsFunc(copies, func(c copyOf) bool { return !isTooling(c) }) {
			passOverVariants(copies)
			continue
		}
		for _, c := range copies {
			c.passOver(unlessChosen(
				"it is taken for the repository's own tooling, since no plugin in its marketplace.json lists it", c.Candidate))
		}
	}
}

// passOverVariants passes over the skills of one name that another stands for. It leaves identical copies,
// and skills that only share a name, to [settleNames].
func passOverVariants(copies []copyOf) {
	slices.SortStableFunc(copies, func(a, b copyOf) int { return cmp.Compare(a.standing, b.standing) })
	ofPlugin, ofProject, kept := map[string]copyOf{}, map[*filetree.Node]copyOf{}, map[string]bool{}
	for _, c := range copies {
		var main copyOf
		switch inSamePlugin := ofPlugin[c.plugin]; {
		case inSamePlugin.Candidate != nil && inSamePlugin.standing < min(c.standing, forNoOneAgent):
			main = inSamePlugin
		case c.agent == nil:
		case copies[0].agent == nil:
			main = copies[0]
		case ofProject[c.agent.Parent].agent != c.agent: // The agents' folders of two projects hold different skills.
			main = ofProject[c.agent.Parent]
		}
		if main.Candidate != nil && !kept[c.Digest] {
			c.passOver("it is a variant of " + problem.Shown(main.Path) + ", which is imported in its place")
			continue
		}
		kept[c.Digest] = c.Digest != ""
		if c.plugin != "" {
			ofPlugin[c.plugin] = cmp.Or(ofPlugin[c.plugin], c)
		}
		if c.agent != nil {
			ofProject[c.agent.Parent] = cmp.Or(ofProject[c.agent.Parent], c)
		}
	}
}

func (c *Candidate) passOver(reason string) { c.PassedOver, c.Err = reason, nil }
