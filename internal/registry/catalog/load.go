package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Selector says which revision to read, and how.
type Selector struct {
	// Namespace may be any scope.
	Namespace string
	Ref       skill.Ref
	Rendering skill.Rendering
	// IfNoneMatch holds the ETags of copies that the caller has.
	IfNoneMatch string
	// Encoded says that the door puts a file into JSON or HTML, which takes more
	// memory than sending it as it is.
	Encoded bool
	// Untracked leaves the read out of usage counts and of the record of holders.
	Untracked bool
	// NoUse leaves it out of usage counts alone. It is all that a caller may ask for.
	NoUse bool
	// Inspect is for people rather than agents. It lets publishers read a skill
	// in any state and maintainers a quarantined revision, and is untracked.
	Inspect bool
}

// Loaded is a skill's instructions and the list of its files.
type Loaded struct {
	SkillRevision
	Instructions string
	Files        []skill.FileInfo
	// ETag is quoted, as in HTTP. NotModified says that the caller has it.
	ETag        string
	NotModified bool
}

// Resource is one file of a revision, or its archive.
type Resource struct {
	SkillRevision
	skill.FileInfo
	// Content is nil if NotModified.
	Content     []byte
	ETag        string
	NotModified bool
}

// Load returns a skill's instructions.
func (sv *Service) Load(ctx context.Context, c access.Caller, sel Selector) (*Loaded, error) {
	v, m, err := sv.RevisionFor(ctx, c, sel, true)
	if err != nil {
		return nil, err
	}
	if m.Revision.Siblings, err = sv.siblings(ctx, v, sel.Namespace, m); err != nil {
		return nil, err
	}
	// The ETag covers every part of the reply that can change.
	state := fmt.Sprintf("%s %d %s %q %s %q", m.Revision.UID, sel.Rendering, m.Revision.Status, m.Revision.StatusReason,
		m.Skill.TargetState, m.Skill.Deprecation)
	if len(m.Revision.Siblings) > 0 {
		state += fmt.Sprint(m.Revision.Siblings)
	}
	if m.Skill.FormerNames != nil {
		state += fmt.Sprint(m.Skill.Address(), m.Skill.Renamed)
	}
	loaded := &Loaded{
		SkillRevision: SkillRevision{m.Skill, m.Revision},
		Instructions:  m.Instructions,
		Files:         m.Manifest.Rendered(sel.Rendering),
	}
	loaded.ETag, loaded.NotModified = sel.checkETag(skill.HashBytes([]byte(state))[:32])
	if !loaded.NotModified {
		if err := budget.HoldReply(ctx, v.ShareKey, m.Skill.RowBytes); err != nil {
			return nil, err
		}
	}
	sv.noteLoad(v, sel, m, !loaded.NotModified)
	return loaded, nil
}

// LoadFile returns one file of a skill.
func (sv *Service) LoadFile(ctx context.Context, c access.Caller, sel Selector, path string) (*Resource, error) {
	v, m, err := sv.RevisionFor(ctx, c, sel, false)
	if err != nil {
		return nil, err
	}
	file, err := FindFile(m.Skill, m.Manifest.Rendered(sel.Rendering), path)
	if err != nil {
		return nil, err
	}
	return sv.resource(ctx, v, sel, m, file)
}

// FindFile returns the one of a skill's files that a caller's path means.
func FindFile(s *skill.Skill, files []skill.FileInfo, path string) (skill.FileInfo, error) {
	path = norm.NFC.String(strings.TrimPrefix(path, "./"))
	i := slices.IndexFunc(files, func(f skill.FileInfo) bool { return f.Path == path })
	if i < 0 {
		return skill.FileInfo{}, fault.Errorf(fault.ErrNotFound, "skill %q has no file %.200q; loading the skill lists its files",
			s.Name, path).Because("FILE_NOT_FOUND")
	}
	return files[i], nil
}

// LoadArchive returns a whole skill as a zip, to an agent that loads skills in that way, as Google's clients do.
func (sv *Service) LoadArchive(ctx context.Context, c access.Caller, sel Selector) (*Resource, error) {
	v, m, err := sv.RevisionFor(ctx, c, sel, false)
	if err != nil {
		return nil, err
	}
	archive, err := sv.resource(ctx, v, sel, m, archiveOf(m, sel))
	if err != nil {
		return nil, err
	}
	sv.noteLoad(v, sel, m, !archive.NotModified)
	return archive, nil
}

// Download returns a whole skill as a zip, to be kept on a disk or in a cache. That is not a use.
func (sv *Service) Download(ctx context.Context, c access.Caller, sel Selector) (*Resource, error) {
	return sv.DownloadFor(ctx, c, sel, "")
}

// DownloadFor is [Service.Download] for the installation with an ID, if that is not empty.
// The download goes on record as that installation's, which can later give the revision up.
func (sv *Service) DownloadFor(ctx context.Context, c access.Caller, sel Selector, id string) (*Resource, error) {
	if id != "" {
		ctx = sv.store.Yielding(ctx)
	}
	v, m, err := sv.RevisionFor(ctx, c, sel, false)
	if err != nil {
		return nil, err
	}
	if err := CheckInstallationID(id); err != nil {
		return nil, err
	}
	archive, err := sv.resource(ctx, v, sel, m, archiveOf(m, sel))
	if err != nil {
		return nil, err
	}
	use := UseOf(v, m.Skill.NamespaceID, m.Skill.ID, m.Revision.Number, true)
	use.Installation = id
	sv.noteHolder(sel, m, use)
	return archive, nil
}

func archiveOf(m store.Match, sel Selector) skill.FileInfo {
	return skill.FileInfo{Path: m.Skill.Name + ".zip", Blob: m.Revision.Archives[sel.Rendering]}
}

func (sv *Service) resource(ctx context.Context, v *access.Viewer, sel Selector, m store.Match, file skill.FileInfo) (*Resource, error) {
	res := &Resource{SkillRevision: SkillRevision{m.Skill, m.Revision}, FileInfo: file}
	if res.ETag, res.NotModified = sel.checkETag(file.SHA256); res.NotModified {
		return res, nil
	}
	err := budget.HoldFile(ctx, v.ShareKey, file.Size, sel.Encoded)
	if err == nil {
		res.Content, err = sv.blob(ctx, m, file)
	}
	return res, err
}

func (sv *Service) blob(ctx context.Context, m store.Match, file skill.FileInfo) ([]byte, error) {
	content, err := sv.store.Blob(ctx, file.SHA256)
	if errors.Is(err, store.ErrNoRow) { // Purged since m was read.
		return nil, skill.ErrPurged(m.Skill, m.Revision)
	}
	return content, err
}

// checkETag returns the ETag for a version, and whether the caller has it already.
func (sel Selector) checkETag(version string) (etag string, held bool) {
	for tag := range strings.SplitSeq(sel.IfNoneMatch, ",") {
		tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
		held = held || tag == version || tag == "*"
	}
	return `"` + version + `"`, held
}

// RevisionFor authenticates the caller, and returns the revision that sel
// selects if the caller may be given it.
//
// To make a load one query, it first tries with the cached roles. That query
// also returns the access stamp, which shows whether they were current. A
// refusal, or an answer from stale roles, is decided again with current ones.
func (sv *Service) RevisionFor(ctx context.Context, c access.Caller, sel Selector, instructions bool) (*access.Viewer, store.Match, error) {
	v, err := sv.access.AuthenticateCached(ctx, c)
	if err != nil {
		return nil, store.Match{}, err
	}
	if v != nil {
		m, err := sv.servableRevision(ctx, v, sel, instructions)
		if outage(err) || err == nil && m.AccessStamp == v.Head.AccessStamp {
			return v, m, err
		}
		c = c.Counted()
	}
	if v, err = sv.access.Authenticate(ctx, c); err != nil {
		return nil, store.Match{}, err
	}
	m, err := sv.servableRevision(ctx, v, sel, instructions)
	return v, m, err
}

// servableRevision returns the revision that sel selects, or an error if its
// status or its skill's state bars giving its files to the viewer.
func (sv *Service) servableRevision(ctx context.Context, v *access.Viewer, sel Selector, instructions bool) (store.Match, error) {
	m, err := sv.visibleRevision(ctx, v, sel, instructions)
	if err != nil {
		return m, err
	}
	s, rev := m.Skill, m.Revision
	// A set serves everyone alike, and only what a reader could load.
	has := func(role skill.Role) bool { return !skill.IsSet(sel.Namespace) && v.Has(s.NamespaceID, role) }
	switch {
	case rev.PurgedAt != nil:
		err = skill.ErrPurged(s, rev)
	case rev.Status == skill.Quarantined && (!sel.Inspect || !has(skill.Maintainer)):
		err = errQuarantined(s, rev)
	case s.TargetState.Served():
	case sel.Inspect && (has(skill.Publisher) || !rev.Status.Released()):
	case s.TargetState == skill.Draft && sel.Ref.Pinned() && has(skill.Publisher):
		// Its publishers can try a draft before anyone else gets it.
	default:
		err = fault.Errorf(fault.ErrPrecondition, "skill %q is not served: its state is %s", s.Name, s.TargetState).Because("NOT_SERVED")
	}
	return m, err
}

// visibleRevision returns the revision that sel selects, if the viewer may know of it.
func (sv *Service) visibleRevision(ctx context.Context, v *access.Viewer, sel Selector, instructions bool) (store.Match, error) {
	sc, err := v.PinScope(sel.Namespace, sel.Ref)
	if err != nil {
		return store.Match{}, err
	}
	if sel.Ref, err = sv.Unqualified(ctx, sc, sel.Ref); err != nil {
		return store.Match{}, err
	}
	matches, err := sv.finder.Resolve(ctx, sc.Set, sc.IDs, sel.Ref, instructions)
	if err != nil {
		return store.Match{}, err
	}
	if sc.ServedBy.Exists() {
		return sv.servedPin(ctx, v, sc, sel.Ref, matches)
	}
	m, found := meant(v, sc, sel.Ref, matches, sel.Inspect && sel.Ref.Pinned())
	if !found {
		return store.Match{}, skill.ErrNoSkill(sel.Namespace, sel.Ref.Name)
	}
	if m.Revision == nil && sc.Set.Exists() {
		return store.Match{}, errNotMember(sel.Namespace, sel.Ref, m.Skill.DefaultNumber)
	}
	if m.Revision == nil || !v.SeesRevision(m.Skill, m.Revision) {
		return store.Match{}, skill.ErrNoRevision(sel.Ref)
	}
	return m, nil
}

// outage reports whether err means that the database gave no answer, rather than a refusal.
func outage(err error) bool {
	return errors.Is(err, fault.ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func errNotMember(scope string, ref skill.Ref, member int) error {
	if !ref.Pinned() || ref.Number == member { // The revision has been deleted.
		return skill.ErrNoSkill(scope, ref.Name)
	}
	return fault.Errorf(fault.ErrNotFound, "set %s serves revision %d of %q, and no other", scope, member, ref.Name).
		Because("REVISION_NOT_FOUND")
}

func errQuarantined(s *skill.Skill, rev *skill.Revision) error {
	reason := ""
	if rev.StatusReason != "" {
		reason = fmt.Sprintf(" (reason: %q)", rev.StatusReason)
	}
	return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is quarantined%s", rev.Number, s.Name, reason).Because("QUARANTINED")
}
