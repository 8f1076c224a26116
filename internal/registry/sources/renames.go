package sources

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file notices that a commit has renamed a skill: one name has gone, one is new, and their files are alike.

// maxCompared bounds, on each side, the skills that are compared word by word. Any number can match exactly.
const maxCompared = 200

// side is a skill that has gone, or one that is new.
type side struct {
	name, path, namelessDigest string
	// read returns what is needed to compare it word by word.
	read func() (likeness, error)
	// only is set for a new name that one skill has had before. No other skill can take it.
	only string
}

// renames returns the present name of each skill that a commit has renamed, by its new name.
func (r *run) renames(ctx context.Context, found *repo.Inventory) (map[string]string, error) {
	gone, err := r.goneSkills(ctx, found)
	if err != nil || len(gone) == 0 {
		return nil, err
	}
	fresh, err := r.newSkills(ctx, found)
	if err != nil {
		return nil, err
	}
	renames := map[string]string{}
	// Copies of one skill differ only in their folders, so those are tried first.
	gone, fresh = pairBy(renames, gone, fresh, func(s side) string { return s.namelessDigest + " " + s.path })
	gone, fresh = pairBy(renames, gone, fresh, func(s side) string { return s.namelessDigest })
	if len(gone) > maxCompared || len(fresh) > maxCompared {
		return renames, nil
	}
	return renames, pairAlike(renames, gone, fresh)
}

// goneSkills returns the skills that the source brought, and whose names the commit lacks. Those that
// agents do not get count too, or a new name would bring them back.
func (r *run) goneSkills(ctx context.Context, found *repo.Inventory) (gone []side, err error) {
	imported, err := r.Store.ImportedNames(ctx, r.source.NamespaceID, r.source.importSource(), r.source.ID)
	if err != nil {
		return nil, err
	}
	present, unread := map[string]bool{}, map[string]bool{}
	for _, c := range found.Skills {
		present[c.Name] = present[c.Name] || !c.Excluded()
		unread[c.Path] = c.Err != nil
	}
	var names []string
	for _, n := range imported {
		if n.Brought && n.Held && !present[n.Name] && !present[n.ImportName] && !unread[n.Path] {
			names = append(names, n.Name)
		}
	}
	if names == nil {
		return nil, nil
	}
	latest, err := r.Store.LatestImported(ctx, r.source.NamespaceID, r.source.importSource(), names)
	for _, rev := range latest {
		gone = append(gone, side{name: rev.Name, path: rev.Path, namelessDigest: rev.NamelessDigest, read: func() (likeness, error) {
			m, err := r.Store.RevisionByID(ctx, rev.ID, true)
			if err != nil {
				return likeness{}, err
			}
			return likenessOf(m.Revision.Description(), m.Instructions, m.Manifest), nil
		}})
	}
	return gone, err
}

// newSkills returns the commit's skills whose names a renamed skill could take.
func (r *run) newSkills(ctx context.Context, found *repo.Inventory) (fresh []side, err error) {
	candidates := slices.DeleteFunc(slices.Clone(found.Skills), func(c *repo.Candidate) bool { return !c.Wanted() })
	names := make([]string, len(candidates))
	for i, c := range candidates {
		names[i] = c.Name
	}
	used, err := r.Store.UsedNames(ctx, r.source.NamespaceID, names)
	if err != nil {
		return nil, err
	}
	for _, c := range candidates {
		leadsTo, taken := used[c.Name]
		if taken && leadsTo == "" {
			continue
		}
		pkg, err := c.Load()
		if err != nil {
			continue // Publishing it will give the cause.
		}
		_, digest := describe(pkg)
		fresh = append(fresh, side{name: c.Name, path: c.Path, namelessDigest: digest, only: leadsTo, read: func() (likeness, error) {
			pkg, err := c.Load() // It is read again so that only one package is in memory at a time.
			if err != nil {
				return likeness{}, err
			}
			manifest, _ := describe(pkg)
			return likenessOf(pkg.Description, pkg.Instructions, manifest), nil
		}})
	}
	return fresh, nil
}

// describe returns the list of a package's files, and its nameless digest.
func describe(pkg *skill.Package) (skill.Manifest, string) {
	manifest := skill.ManifestOf(pkg.Files)
	i := slices.IndexFunc(pkg.Files, func(f skill.File) bool { return f.Path == skill.InstructionsFile })
	return manifest, skill.NamelessDigest(manifest, pkg.Files[i].Content)
}

func (s side) mayTakeOver(gone side) bool { return s.only == "" || s.only == gone.name }

// pairBy adds the pairs that alone have one key to renames, and returns the rest.
func pairBy(renames map[string]string, gone, fresh []side, key func(side) string) (goneLeft, freshLeft []side) {
	goneBy, freshBy, paired := map[string][]side{}, map[string]int{}, map[string]bool{}
	for _, s := range gone {
		goneBy[key(s)] = append(goneBy[key(s)], s)
	}
	for _, s := range fresh {
		freshBy[key(s)]++
	}
	for _, s := range fresh {
		if was := goneBy[key(s)]; len(was) == 1 && freshBy[key(s)] == 1 && s.mayTakeOver(was[0]) {
			renames[s.name], paired[was[0].name] = was[0].name, true
		} else {
			freshLeft = append(freshLeft, s)
		}
	}
	return slices.DeleteFunc(gone, func(s side) bool { return paired[s.name] }), freshLeft
}

// pairAlike adds to renames each pair that is nearly the same, unless either is nearly the same as a third.
func pairAlike(renames map[string]string, gone, fresh []side) error {
	if len(fresh) == 0 {
		return nil
	}
	before := make([]likeness, len(gone))
	for i, s := range gone {
		var err error
		if before[i], err = s.read(); err != nil {
			return err
		}
	}
	like, suitors := map[string][]string{}, map[string]int{}
	for _, s := range fresh {
		now, err := s.read()
		if err != nil {
			return err
		}
		for i, was := range gone {
			if s.mayTakeOver(was) && now.nearlySame(before[i]) {
				like[s.name] = append(like[s.name], was.name)
				suitors[was.name]++
			}
		}
	}
	for name, was := range like {
		if len(was) == 1 && suitors[was[0]] == 1 {
			renames[name] = was[0]
		}
	}
	return nil
}

// Publish publishes a skill, as a change to the one that it renames if there is one.
func (t target) Publish(ctx context.Context, s *importer.Skill, pkg *skill.Package) (importer.Receipt, error) {
	t.Template.RenamedFrom = t.renames[s.Name]
	return t.ImportTarget.Publish(ctx, s, pkg)
}

// Prune keeps a skill whose rename waits for review, or was refused.
func (t target) Prune(ctx context.Context, req importer.PruneRequest) (importer.Pruned, error) {
	for _, old := range t.renames {
		req.Keep = append(req.Keep, old)
	}
	return t.ImportTarget.Prune(ctx, req)
}

// noteRenames makes a report's lines say which skills the source has renamed. One that has yet to
// get its new name is listed under the name that it has.
func noteRenames(skills []Reported, results []importer.Result, renames map[string]string) {
	for i, result := range results {
		switch s, old := &skills[i], renames[result.Candidate.Name]; {
		case old == "" || !s.followed():
		case result.Receipt.Renamed:
			s.Outcome, s.Reason = skill.OutcomeRenamed, joinReasons("it was called "+old, s.Reason)
		default:
			s.Name, s.Reason = old, joinReasons("the source has renamed it to "+s.Name, s.Reason)
		}
	}
}
