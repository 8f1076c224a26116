package ingest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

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
	seen   map[*node]bool
	// found holds skills' folders, and the places where one could not be read.
	found []*Candidate
	// leftOut holds the omitted entries that were met.
	leftOut []*node
	// strays are the links that were not followed.
	strays []Omission
}

func (s *search) visit(dir *node, inSkill bool) {
	if s.seen[dir] || s.ctx.Err() != nil {
		return
	}
	s.seen[dir] = true
	instructions := dir.instructions()
	if dir.fault != nil {
		s.found = append(s.found, &Candidate{dir: dir, Err: dir.fault})
		return
	}
	if instructions != nil && !s.isAlias(instructions) {
		s.found = append(s.found, &Candidate{dir: dir, reach: s.reachAt(dir)})
	}
	inSkill = inSkill || instructions != nil
	for _, child := range dir.entries() {
		switch {
		case instructions != nil && isResource(child.name):
		case child.kind == omitted && child.reason != reasonSecret: // Which matters only to a package.
			s.leftOut = append(s.leftOut, child)
		case child.kind == folder:
			s.visit(child, inSkill)
		case child.kind == symlink:
			s.visitTarget(child, inSkill)
		}
	}
}

// visitTarget follows a link to skills that the search would not come to by
// itself. Within a skill, a link to any other folder is only more of its files.
func (s *search) visitTarget(link *node, inSkill bool) {
	target, err := s.resolve(link)
	if err != nil {
		s.noteUnfollowed(link, err, inSkill)
		return
	}
	at := link
	if isInstructionsName(link.name) && s.isAlias(link) {
		at, target = link.parent, target.parent
	}
	if target.kind != folder || target.within(s.start.node) {
		return
	}
	if target.instructions() == nil && (inSkill || s.start.within(target)) {
		return
	}
	from := s.reachAt(at)
	if !from.holds(target) && !slices.ContainsFunc(s.chosen, func(c chosenFolder) bool { return target.within(c.node) }) {
		reason := "it is a link to " + shown(target.path()) + ", and " + reasonBeyondReach(target)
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
func (s *search) reachAt(at *node) *reach {
	for _, chosen := range s.chosen {
		if at.within(chosen.node) {
			return s.reachOf(at, chosen, s.named)
		}
	}
	return &reach{folders: append(slices.Clip(s.linked.folders), at), named: s.named}
}

// noteUnfollowed sees that no skill behind a link is lost without a word.
func (s *search) noteUnfollowed(link *node, err error, inSkill bool) {
	gone, leftOut := errors.AsType[omittedError](err)
	switch {
	case leftOut && (gone.reason == reasonSubmodule || gone.reason == reasonInstalled):
		s.leftOut = append(s.leftOut, gone.node)
	case s.local && s.endsAtSkill(link) && leftOut:
		s.found = append(s.found, &Candidate{dir: link, Err: refuse("the link to %s %v", shown(link.target), err)})
	case s.local && s.endsAtSkill(link):
		err := refuse("the link to %s leaves the folder being imported; import its target instead", shown(link.target))
		s.found = append(s.found, &Candidate{dir: link, Err: err})
	case !inSkill && errors.Is(err, errEscapes):
		s.strays = append(s.strays, Omission{Path: s.pathOf(link), Reason: "it is a link that leads out of the source"})
	}
}

// endsAtSkill asks the system about a link that the tree cannot follow.
func (d *disk) endsAtSkill(link *node) bool {
	_, err := os.Stat(filepath.Join(d.dir, link.diskPath, skill.InstructionsFile))
	return err == nil
}

// isAlias reports whether a SKILL.md is only a link to another folder's.
func (d *disk) isAlias(instructions *node) bool {
	target, err := d.resolve(instructions)
	return err == nil && target.parent != instructions.parent && isInstructionsName(target.name)
}
