package curate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxStillStored is how many files, and how many revisions with the same credential,
// a purge names as having outlived it.
const maxStillStored = 10

// PurgeOptions qualify a purge.
type PurgeOptions struct {
	Reason string
	// File, if set, is the path of one of the revision's files. The purge then takes every
	// revision that has that file, and those of its namespace with a credential that is in it.
	File string
	// ValidateOnly reports the warnings and erases nothing.
	ValidateOnly bool
}

// PurgeRevision erases a revision's bytes at once, even a deleted skill's. Its
// number, digest and author stay, so that the history has no unexplained gap.
//
// Each revision is erased in a transaction of its own. The one that was named goes
// last, so a purge that fails can be run again.
func (sv *Service) PurgeRevision(ctx context.Context, c access.Caller, t skilltx.Target, options PurgeOptions) (skilltx.Outcome, error) {
	var v *access.Viewer
	found, err := sv.writer.WriteName(ctx, c, t, skill.Admin, func(ch *skilltx.Change) error {
		v = ch.Viewer
		if t.Ref.Number == 0 {
			return fault.Errorf(fault.ErrInvalid, "a purge cannot be undone, so it needs the revision's number")
		}
		if err := fault.CheckText("reason", options.Reason, fault.MaxLongText); err != nil {
			return err
		}
		_, err := anyRevision(ctx, ch, t.Ref)
		return err
	})
	if err != nil {
		return skilltx.Outcome{}, err
	}
	p := &purge{Service: sv, PurgeOptions: options, caller: c.Counted(), found: found}
	if err := p.plan(ctx); err != nil {
		return skilltx.Outcome{}, err
	}
	if err := p.findAffected(ctx, v); err != nil {
		return skilltx.Outcome{}, err
	}
	outcome := found
	if !options.ValidateOnly {
		if outcome, err = p.carryOut(ctx); err != nil {
			return skilltx.Outcome{}, err
		}
	}
	if len(p.others) > 0 {
		refs := make([]string, len(p.others))
		for i, key := range p.others {
			refs[i] = key.Namespace + "/" + refOf(key).String()
		}
		outcome.Warn(skill.CodeAlsoPurged, "the purge also takes "+text.FirstFew(refs, maxNamedRevisions))
	}
	if found.Revision.PurgedAt != nil {
		outcome.Warn(skill.CodeAlreadyPurged,
			"a purged revision's files are gone, so other revisions were not searched for its secret; "+
				"if one has it, purge that one with --file")
	}
	outcome.Warnings = slices.Concat(outcome.Warnings, p.report.Warnings(), p.stillStored)
	return outcome, nil
}

// purge is the state of one call of [Service.PurgeRevision].
type purge struct {
	*Service
	PurgeOptions
	caller access.Caller
	// found is the revision that was named, with its skill.
	found skilltx.Outcome
	// hash is that of the named file, if there is one.
	hash string
	// others are the revisions to erase beside it, and keepers those that go on
	// holding one of its credentials.
	others, keepers []store.RevisionKey
	stillStored     []skill.Warning
	// report says who loses the revisions.
	report affected.Report
}

func refOf(key store.RevisionKey) skill.Ref { return skill.Ref{Name: key.Name, Number: key.Number} }

// plan works out what else has the secret. It must come first, since an erased revision
// no longer says what it held.
func (p *purge) plan(ctx context.Context) error {
	rev := p.found.Revision
	if rev.PurgedAt != nil && p.File != "" {
		return fault.Errorf(fault.ErrPrecondition, "revision %d has been purged, and no longer says which files it had; "+
			"name a revision that still has the file", rev.Number).Because("PURGED")
	}
	files, err := p.filesOf(ctx, rev.ID)
	if err != nil {
		return err
	}
	if p.File == "" {
		return p.planRevision(ctx, files)
	}
	file, err := catalog.FindFile(p.found.Skill, files, p.File)
	if err != nil {
		return err
	}
	if file.Size == 0 {
		return fault.Errorf(fault.ErrInvalid,
			"%.200q is empty, so it holds no secret, and purging it would take every revision with an empty file",
			p.File)
	}
	p.hash = file.SHA256
	if p.others, err = p.store.RevisionsWithBlob(ctx, p.hash); err != nil {
		return err
	}
	planned := map[int64]bool{}
	for _, key := range p.others {
		planned[key.ID] = true
	}
	p.others = slices.DeleteFunc(p.others, func(key store.RevisionKey) bool { return key.ID == rev.ID })
	return p.eachWithCredential(ctx, []skill.FileInfo{file}, scan.Credentials, func(key store.RevisionKey, _ string) {
		if !planned[key.ID] {
			p.others = append(p.others, key)
		}
	})
}

// planRevision plans the purge of one revision alone, and notes what will outlive it.
func (p *purge) planRevision(ctx context.Context, files []skill.FileInfo) error {
	note := func(format string, args ...any) {
		p.stillStored = append(p.stillStored, skill.Warning{Code: skill.CodeStillStored, Message: fmt.Sprintf(format, args...)})
	}
	command := func(key store.RevisionKey, path string) string {
		return fmt.Sprintf("skillctl purge %s -n %s --file %s", refOf(key), key.Namespace, text.ShellWord(path))
	}
	// A doubtful match is enough here, since it erases nothing.
	secretsIn := func(content []byte) []string { return append(scan.Credentials(content), scan.Passwords(content)...) }
	err := p.eachWithCredential(ctx, files, secretsIn, func(key store.RevisionKey, path string) {
		if p.keepers = append(p.keepers, key); len(p.keepers) <= maxStillStored {
			note("%s has the same credential, and is not erased; to erase every revision that has it, run: %s",
				refOf(key), command(key, path))
		}
	})
	if err != nil {
		return err
	}
	shared, err := p.store.SharedBlobs(ctx, p.found.Revision.ID)
	if err != nil {
		return err
	}
	slices.Sort(shared)
	files = slices.DeleteFunc(files, func(f skill.FileInfo) bool {
		_, isShared := slices.BinarySearch(shared, f.SHA256)
		return !isShared || f.Size == 0
	})
	for _, f := range files[:min(len(files), maxStillStored)] {
		key, err := p.store.NearestWithBlob(ctx, f.SHA256, p.found.Revision)
		if errors.Is(err, store.ErrNoRow) { // It has just been erased.
			continue
		} else if err != nil {
			return err
		}
		theirs, err := p.filesOf(ctx, key.ID)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(theirs, func(other skill.FileInfo) bool { return other.Blob == f.Blob }); i >= 0 {
			note("%q is not erased, because another revision has it; if the secret is in it, run: %s", f.Path, command(key, theirs[i].Path))
		}
	}
	if unnamed := max(0, len(files)-maxStillStored) + max(0, len(p.keepers)-maxStillStored); unnamed > 0 {
		note("%d more files or revisions are not erased, for the same reasons", unnamed)
	}
	return nil
}

// filesOf returns a revision's files, or none if it has been purged or erased.
func (p *purge) filesOf(ctx context.Context, revisionID int64) ([]skill.FileInfo, error) {
	m, err := p.store.RevisionByID(ctx, revisionID, false)
	if errors.Is(err, store.ErrNoRow) {
		return nil, nil
	}
	return m.Manifest.Files, err
}

// eachWithCredential calls found for each other revision of the namespace that has a
// credential which is in one of the files, with the path at which it has it. extract
// returns the credentials in a file's content.
func (p *purge) eachWithCredential(ctx context.Context, files []skill.FileInfo, extract func([]byte) []string,
	found func(key store.RevisionKey, path string),
) error {
	credentialsIn := func(f skill.FileInfo) ([]string, error) {
		content, err := p.store.Blob(ctx, f.SHA256)
		if errors.Is(err, store.ErrNoRow) { // Another purge has just erased it.
			return nil, nil
		}
		return extract(content), err
	}
	leaked := map[string]bool{}
	for _, f := range files {
		credentials, err := credentialsIn(f)
		if err != nil {
			return err
		}
		for _, credential := range credentials {
			leaked[credential] = true
		}
	}
	if len(leaked) == 0 {
		return nil
	}
	suspects, err := p.store.MayHoldCredentials(ctx, p.found.Skill.NamespaceID, p.found.Skill.Name)
	if err != nil {
		return err
	}
	holds := map[string]bool{} // By hash, since revisions share most of their files.
	for _, key := range slices.DeleteFunc(suspects, func(key store.RevisionKey) bool { return key.ID == p.found.Revision.ID }) {
		theirs, err := p.filesOf(ctx, key.ID)
		if err != nil {
			return err
		}
		for _, f := range theirs {
			if _, scanned := holds[f.SHA256]; !scanned {
				credentials, err := credentialsIn(f)
				if err != nil {
					return err
				}
				holds[f.SHA256] = slices.ContainsFunc(credentials, func(credential string) bool { return leaked[credential] })
			}
			if holds[f.SHA256] {
				found(key, f.Path)
				break
			}
		}
	}
	return nil
}

// findAffected works out who loses the revisions that the purge erases, and the copies that it quarantines.
func (p *purge) findAffected(ctx context.Context, v *access.Viewer) error {
	rev := p.found.Revision
	copies, err := p.store.Copies(ctx, []int64{p.found.Skill.NamespaceID}, rev.Digest)
	if err != nil {
		return err
	}
	others, err := p.store.SkillRevisionsOf(ctx, p.others)
	if err != nil {
		return err
	}
	p.report = p.affected.Withdrawing(ctx, v, append(maintainedAmong(v, copies), others...)...)
	return nil
}

func (p *purge) carryOut(ctx context.Context) (skilltx.Outcome, error) {
	named := store.RevisionKey{
		ID: p.found.Revision.ID, Namespace: p.found.Skill.Namespace, Name: p.found.Skill.Name, Number: p.found.Revision.Number,
	}
	// Marking comes first, so that no default falls back on the secret even for a moment.
	for _, key := range slices.Concat(p.keepers, p.others, []store.RevisionKey{named}) {
		if err := p.store.MarkKeepsSecret(ctx, key.ID); err != nil {
			return skilltx.Outcome{}, err
		}
	}
	if err := p.eraseAll(ctx, p.others); err != nil {
		return skilltx.Outcome{}, err
	}
	outcome, err := p.erase(ctx, named)
	if err != nil {
		return skilltx.Outcome{}, err
	}
	if p.File == "" {
		order := recallOrder{reason: "the same files were purged as " + refOf(named).String(), report: p.report}
		err := p.alignCopies(ctx, p.caller, &outcome, order)
		return outcome, err
	}
	// A publish that committed since the plan was made may have brought the file once more.
	late, err := p.store.RevisionsWithBlob(ctx, p.hash)
	if err != nil {
		return skilltx.Outcome{}, err
	}
	p.others = append(p.others, late...)
	return outcome, p.eraseAll(ctx, late)
}

func (p *purge) eraseAll(ctx context.Context, keys []store.RevisionKey) error {
	for _, key := range keys {
		if _, err := p.erase(ctx, key); err != nil && !errors.Is(err, fault.ErrNotFound) { // A sweep may have been first.
			return fmt.Errorf("%s/%s: %w", key.Namespace, refOf(key), err)
		}
	}
	return nil
}

func (p *purge) erase(ctx context.Context, key store.RevisionKey) (skilltx.Outcome, error) {
	target := skilltx.Target{Namespace: key.Namespace, Ref: refOf(key)}
	return p.writer.WriteName(ctx, p.caller, target, skill.Admin, func(ch *skilltx.Change) error {
		rev, err := anyRevision(ctx, ch, refOf(key))
		if err != nil || rev.PurgedAt != nil {
			return err
		}
		if p.hash != "" {
			if err := ch.Store.WithdrawFile(ctx, ch.NS.ID, p.hash, refOf(key)); err != nil {
				return err
			}
		}
		if ch.Revision, err = ch.Store.PurgeRevision(ctx, rev.ID); err != nil {
			return err
		}
		ch.Record("revision.purge", rev.Number, "reason", p.Reason, "digest", rev.Digest)
		p.report.Audit(ch)
		return ch.MoveDefaultOff(ctx, rev)
	})
}
