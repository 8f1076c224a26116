package rescan

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// unreadable stands for a finding in the result of a revision of which the database has lost a file.
var unreadable = skill.Finding{
	Rule: "missing-file", Severity: skill.High, Message: "the database lacks one of its files, so it could not be scanned",
	Fix: "run registryd verify, and restore from a backup",
}

// rescan brings a revision's findings up to date, and returns those that would hold it.
func (s *step) rescan(ctx context.Context, r store.Rescannable) ([]store.Hold, error) {
	m, err := s.Store.RevisionByID(ctx, r.ID, false)
	var found []skill.Finding
	if err == nil {
		found, err = s.scanFiles(ctx, m)
	}
	if errors.Is(err, store.ErrNoRow) { // It may have been purged or erased just now.
		if m, err = s.Store.RevisionByID(ctx, r.ID, false); err == nil && m.Revision.PurgedAt == nil {
			return []store.Hold{{Rule: unreadable.Rule}}, nil
		} else if err == nil || errors.Is(err, store.ErrNoRow) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if rev := m.Revision; len(update(s.ns, rev, found)) == 0 {
		return holdsOf(s.ns, rev), nil
	}
	return s.save(ctx, r, found)
}

// scanFiles takes its turn with the publishes, since it holds a whole package in memory. It also
// reads a signature that an earlier release left unread.
func (s *step) scanFiles(ctx context.Context, m store.Match) (found []skill.Finding, err error) {
	err = s.Queues.Unpacking.Do(ctx, s.v.ShareKey, func() error {
		files, err := s.Store.Files(ctx, m.Manifest)
		if err != nil {
			return err
		}
		if found = scan.Findings(&skill.Package{Files: files}); !m.Revision.Signature.Unread() {
			return nil
		}
		m.Revision.Signature = signature.Read(files)
		return s.Store.SetSignature(ctx, m.Revision, m.Revision.Signature)
	})
	return found, err
}

// save is [step.rescan] for a revision that changes, and so must be read again under its skill's lock.
func (s *step) save(ctx context.Context, r store.Rescannable, found []skill.Finding) (holds []store.Hold, err error) {
	var changed []string
	t := skilltx.Target{Namespace: s.ns.Name, Ref: skill.Ref{Name: r.Name, Number: r.Number}}
	_, err = s.Writer.Write(ctx, access.System(), t, skill.Maintainer, func(ch *skilltx.Change) error {
		holds, changed = nil, nil
		rev, err := ch.FindRevision(ctx, t.Ref)
		if err != nil || ch.NS.ID != s.ns.ID || rev.PurgedAt != nil { // It can have been moved or purged since it was read.
			return err
		}
		changed = update(ch.NS, rev, found)
		if holds = holdsOf(ch.NS, rev); len(changed) == 0 {
			return nil
		}
		if rules := scan.HeldBy(ch.NS, rev); rev.Status == skill.Pending && len(rules) > 0 {
			rev.StatusReason = scan.HeldReason(rules)
		}
		ch.Record("revision.rescan", rev.Number, "rules", strings.Join(slices.Compact(slices.Sorted(slices.Values(changed))), " "))
		return ch.Store.SaveRevision(ctx, rev)
	})
	if errors.Is(err, fault.ErrNotFound) { // It has been deleted.
		return nil, nil
	} else if err == nil {
		s.now.Changed += min(1, len(changed))
	}
	return holds, err
}

// update gives a revision what a scan has found and its namespace now demands. It returns the
// rule of each finding that has come, gone or changed.
func update(ns *skill.Namespace, rev *skill.Revision, found []skill.Finding) (rules []string) {
	was := skill.Revision{Findings: rev.Findings}
	rev.AddFinding(unknown(found, rev.Findings)...)
	// A rescan releases nothing, so it leaves the finding by which adding a signer knows what to release.
	if rev.Status != skill.Pending || !scan.HasFoundSigner(ns, rev) {
		rev.Findings = scan.FindingsToday(ns, rev)
	}
	for _, f := range slices.Concat(was.Findings, rev.Findings) {
		if !reflect.DeepEqual(was.Finding(f.Number), rev.Finding(f.Number)) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

// unknown returns those of the found findings that are not stored. Another release can have worded
// one otherwise, so a stored finding that has no exact twin stands for one of its rule and place.
func unknown(found, stored []skill.Finding) []skill.Finding {
	found, stored = slices.Clone(found), slices.Clone(stored)
	for _, exactly := range []bool{true, false} {
		found = slices.DeleteFunc(found, func(f skill.Finding) bool {
			i := slices.IndexFunc(stored, func(old skill.Finding) bool {
				return old.Rule == f.Rule && old.File == f.File && old.Line == f.Line && (!exactly || old.Message == f.Message)
			})
			if i >= 0 {
				stored = slices.Delete(stored, i, i+1)
			}
			return i >= 0
		})
	}
	return found
}

// holdsOf returns the findings that would hold an updated revision if it were published today.
func holdsOf(ns *skill.Namespace, rev *skill.Revision) (holds []store.Hold) {
	rules, unmet := scan.HeldBy(ns, rev), scan.Unmet(ns, rev)
	for _, f := range rev.Findings {
		if f.Waiver != nil || !slices.Contains(rules, f.Rule) {
			continue
		}
		h := store.Hold{Number: f.Number, Rule: f.Rule}
		if !f.AfterApproval && !slices.Contains(unmet, f.Rule) {
			h.AcceptedBy = rev.Reviewer
		}
		holds = append(holds, h)
	}
	return holds
}
