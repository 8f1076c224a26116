package ingest

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/skillreg/skillreg/internal/skill"
)

// search finds the skills in some folders, and those that their links stand for.
type search struct {
	*disk
	ctx   context.Context
	start *node // The folder being searched.
	seen  map[*node]bool
	// found holds skills' folders, and the places where one could not be read.
	found []*Candidate
	// leftOut holds the omitted entries that were met.
	leftOut []*node
	// strays are links out of a tree that is not local.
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
		s.found = append(s.found, &Candidate{dir: dir})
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
	if isInstructionsName(link.name) && s.isAlias(link) {
		target = target.parent
	}
	if target.kind != folder || target.within(s.start) {
		return
	}
	if target.instructions() != nil || !inSkill && !s.start.within(target) {
		s.visit(target, false)
	}
}

// noteUnfollowed sees that no skill behind a link is lost without a word.
func (s *search) noteUnfollowed(link *node, err error, inSkill bool) {
	gone, leftOut := errors.AsType[omittedError](err)
	switch {
	case leftOut && gone.reason == reasonSubmodule:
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
