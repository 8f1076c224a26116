package repo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// search finds the skills in some folders, and those that their links stand for.
type search struct {
	*disk
	ctx context.Context
	// start is the folder being searched, and chosen has all that are to be, deepest first.
	start  chosenFolder
	chosen []chosenFolder
	// named are the operator's paths to carry.
	named []string
	// linked is the reach of the link by which the search has left start, if it has.
	linked *reach
	seen   map[*filetree.Node]bool
	// found holds skills' folders, and the places where one could not be read.
	found []*Candidate
	// leftOut holds the omitted entries that were met.
	leftOut []*filetree.Node
	// strays are the links that were not followed.
	strays []Omission
}

func (s *search) visit(dir *filetree.Node, inSkill bool) {
	if s.seen[dir] || s.ctx.Err() != nil {
		return
	}
	s.seen[dir] = true
	instructions := dir.Instructions()
	if dir.Fault != nil {
		s.found = append(s.found, &Candidate{dir: dir, Err: dir.Fault})
		return
	}
	if instructions != nil && !s.isAlias(instructions) {
		s.found = append(s.found, &Candidate{dir: dir, reach: s.reachAt(dir)})
	}
	inSkill = inSkill || instructions != nil
	for _, child := range dir.Entries() {
		switch {
		case instructions != nil && filetree.IsResource(child.Name):
		case child.Kind == filetree.Omitted && child.Reason != reasonSecret: // Which matters only to a package.
			s.leftOut = append(s.leftOut, child)
		case child.Kind == filetree.Folder:
			s.visit(child, inSkill)
		case child.Kind == filetree.Symlink:
			s.visitTarget(child, inSkill)
		}
	}
}

// visitTarget follows a link to skills that the search would not come to by
// itself. Within a skill, a link to any other folder is only more of its files.
func (s *search) visitTarget(link *filetree.Node, inSkill bool) {
	target, err := s.Resolve(link)
	if err != nil {
		s.noteUnfollowed(link, err, inSkill)
		return
	}
	s.readManifests(link.Parent) // A plugin may have only links to its skills.
	at := link
	if filetree.IsInstructionsName(link.Name) && s.isAlias(link) {
		at, target = link.Parent, target.Parent
	}
	if target.Kind != filetree.Folder || target.Within(s.start.Node) {
		return
	}
	if target.Instructions() == nil && (inSkill || s.start.Within(target)) {
		return
	}
	from := s.reachAt(at)
	if !from.holds(target) && !slices.ContainsFunc(s.chosen, func(c chosenFolder) bool { return target.Within(c.Node) }) {
		reason := "it is a link to " + problem.Shown(target.Path()) + ", and " + reasonBeyondReach(target)
		s.strays = append(s.strays, Omission{Path: s.pathOf(link), Reason: reason})
		return
	}
	outer := s.linked
	s.linked = from
	s.visit(target, false)
	s.linked = outer
}

// reachAt returns the reach of a skill at a place. Outside the chosen folders, a skill
// reaches no further than the link that led to it.
func (s *search) reachAt(at *filetree.Node) *reach {
	for _, chosen := range s.chosen {
		if at.Within(chosen.Node) {
			return s.reachOf(at, chosen, s.named)
		}
	}
	return &reach{folders: append(slices.Clip(s.linked.folders), at), named: s.named}
}

// noteUnfollowed records a link that cannot be followed, so that no skill behind it is left out without a
// report.
func (s *search) noteUnfollowed(link *filetree.Node, err error, inSkill bool) {
	gone, leftOut := errors.AsType[filetree.OmittedError](err)
	switch {
	case leftOut && (gone.Reason == filetree.ReasonSubmodule || gone.Reason == filetree.ReasonInstalled):
		s.leftOut = append(s.leftOut, gone.Node)
	case s.local && s.endsAtSkill(link) && leftOut:
		s.found = append(s.found, &Candidate{dir: link, Err: problem.Refuse("the link to %s %v", problem.Shown(link.Target), err)})
	case s.local && s.endsAtSkill(link):
		err := problem.Refuse("the link to %s leaves the folder being imported; import its target instead", problem.Shown(link.Target))
		s.found = append(s.found, &Candidate{dir: link, Err: err})
	case !inSkill && errors.Is(err, filetree.ErrEscapes):
		s.strays = append(s.strays, Omission{Path: s.pathOf(link), Reason: "it is a link that leads out of the folder or repository"})
	}
}

// endsAtSkill asks the system about a link that the tree cannot follow.
func (d *disk) endsAtSkill(link *filetree.Node) bool {
	_, err := os.Stat(filepath.Join(d.dir, link.DiskPath, skill.InstructionsFile))
	return err == nil
}

// isAlias reports whether a SKILL.md is only a link to another folder's.
func (d *disk) isAlias(instructions *filetree.Node) bool {
	target, err := d.Resolve(instructions)
	return err == nil && target.Parent != instructions.Parent && filetree.IsInstructionsName(target.Name)
}
