package repo

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// settleNames leaves at most one candidate to publish under each name. That one joins the plugins of its copies.
func settleNames(found []*Candidate, prefix string) (warnings []string) {
	for _, claimants := range claims(found) {
		prefixByPlugin(markDuplicates(claimants), prefix)
	}
	// A name with its plugin's before it may be another skill's own.
	for name, rivals := range claims(found) {
		if _, err := skill.ParseName(name); err != nil {
			for _, c := range rivals {
				c.Err = problem.Refuse("with its prefix, %v; rename the skill", err)
			}
			continue
		}
		winner := uncontested(rivals)
		paths := make([]string, len(rivals))
		for i, c := range rivals {
			paths[i] = c.Path
		}
		for _, c := range rivals {
			if c != winner {
				c.Err = problem.Refuse("different skills claim the name %q: %s; rename or exclude all but one",
					name, problem.Listed(paths)).Because("NAME_CLASH")
			}
		}
	}
	for _, c := range found {
		for original := c.original; original != nil; original = original.original {
			c.Name, c.DuplicateOf = original.Name, original.Path
			warnings = append(warnings, original.join(c.Plugins.Names()...)...)
		}
	}
	return slices.Compact(warnings)
}

// claims groups by name the candidates that are still to be published.
func claims(found []*Candidate) map[string][]*Candidate {
	byName := map[string][]*Candidate{}
	for _, c := range found {
		if c.Err == nil && !c.Excluded() && c.original == nil {
			byName[c.Name] = append(byName[c.Name], c)
		}
	}
	return byName
}

// uncontested returns which of the skills that claim one name gets it, or nil: the only one, or else the
// only one whose name needed no change.
func uncontested(rivals []*Candidate) (winner *Candidate) {
	if len(rivals) == 1 {
		return rivals[0]
	}
	for _, c := range rivals {
		if c.exactName && winner != nil {
			return nil
		} else if c.exactName {
			winner = c
		}
	}
	return winner
}

// prefixByPlugin settles a clash between skills of different plugins, by putting each plugin's name before
// its skill's. Unless one has the better claim, none keeps the bare name, which would otherwise pass from
// one skill to another as plugins come and go.
func prefixByPlugin(rivals []*Candidate, prefix string) {
	if !slices.ContainsFunc(rivals, func(c *Candidate) bool { return c.plugin != rivals[0].plugin }) {
		return
	}
	winner := uncontested(rivals)
	for _, c := range rivals {
		if c != winner && c.plugin != "" && !c.renamed {
			c.Name, c.exactName = c.pluginName(prefix), false
		}
	}
}

func (c *Candidate) pluginName(prefix string) string { return prefix + c.plugin + "-" + c.OwnName }

// markDuplicates returns one of each set of identical copies: the one that
// looks most like the original.
func markDuplicates(copies []*Candidate) (originals []*Candidate) {
	remoteness := func(c *Candidate) int {
		const hiddenCost, misnamedCost = 1 << 16, 1 << 8
		cost := strings.Count(c.Path, "/") + hiddenCost*strings.Count("/"+c.Path, "/.")
		if path.Base(c.Path) != c.OwnName {
			cost += misnamedCost
		}
		return cost
	}
	// A copy in another folder often cannot reach the files that the original carries.
	slices.SortStableFunc(copies, func(a, b *Candidate) int { return cmp.Or(b.carried-a.carried, remoteness(a)-remoteness(b)) })
	byDigest, byOwnFiles := map[string]*Candidate{}, map[string]*Candidate{}
	for _, c := range copies {
		// The same text with two plugins' shared files is two skills.
		twin := byOwnFiles[c.ownDigest]
		if twin != nil && twin.plugin != "" && c.plugin != "" && twin.plugin != c.plugin {
			twin = nil
		}
		if c.original = cmp.Or(byDigest[c.Digest], twin); c.original == nil {
			byDigest[c.Digest], byOwnFiles[c.ownDigest] = c, cmp.Or(byOwnFiles[c.ownDigest], c)
			originals = append(originals, c)
		}
	}
	return originals
}
