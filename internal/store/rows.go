package store

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// The columns of a skill, as s, and of a revision, as r. Those of a revision
// that a skill has too are renamed, since rows are scanned by name.
const (
	skillColumns = `s.id, s.uid::text, s.namespace_id, s.name, s.display_name, s.description, s.target_state, s.state,
		s.deprecation_reason, s.replacement, s.labels, s.attributes, s.tags, s.default_number, s.proposers,
		nullif(s.former_names, '[]') AS former_names, s.version, s.created_at, s.updated_at, s.deleted_at`
	revisionColumns = `r.id AS revision_id, r.uid::text AS revision_uid, r.display_name AS revision_display_name,
		r.created_at AS revision_created_at, r.deleted_at AS revision_deleted_at, r.skill_id, r.number, r.aliases, r.digest,
		r.status, r.status_reason, r.author, r.reviewer, r.needs_approval, r.staged, r.frontmatter, r.instruction_tokens,
		r.archive_sha256, r.archive_size, r.portable_sha256, r.portable_size, r.origin_repository, r.origin_commit,
		r.origin_path, r.warnings, r.findings, r.purged_at, r.source, r.import_source, r.plugin, r.labels AS revision_labels,
		r.capabilities, r.nameless_digest, r.named_copies, r.renames_to, r.chosen_by, r.checks, r.signature`
)

// scanNamed reads each column into the field of T that has its name, ignoring
// case and underscores. A column without a field is an error. A field stays zero
// if it has no column, or the column is NULL, as those of an outer join can be.
func scanNamed[T any](row pgx.CollectableRow) (T, error) {
	return pgx.RowToStructByNameLax[T](skippingNulls{row})
}

type skippingNulls struct{ pgx.CollectableRow }

func (row skippingNulls) Scan(targets ...any) error {
	for i, value := range row.RawValues() {
		if value == nil {
			targets[i] = nil
		}
	}
	return row.CollectableRow.Scan(targets...)
}

func rowBytes(row pgx.CollectableRow) (size int) {
	for _, value := range row.RawValues() {
		size += len(value)
	}
	return size
}

// skillRow holds skillColumns.
type skillRow struct {
	ID, NamespaceID, Version       int64
	UID, Name                      string
	DisplayName, Description       string
	TargetState, State             string
	DeprecationReason, Replacement string
	Labels, Attributes             map[string]string
	Tags                           map[string]int
	DefaultNumber                  int
	Proposers                      []string
	FormerNames                    []skill.FormerName
	CreatedAt, UpdatedAt           time.Time
	DeletedAt                      *time.Time
}

func (r *skillRow) skill() *skill.Skill {
	return &skill.Skill{
		ID: r.ID, UID: r.UID, NamespaceID: r.NamespaceID, Name: r.Name, CustomDisplayName: r.DisplayName, CustomDescription: r.Description,
		TargetState: skill.State(r.TargetState), State: skill.State(r.State),
		Deprecation: skill.Deprecation{Reason: r.DeprecationReason, Replacement: r.Replacement},
		Labels:      r.Labels, Attributes: r.Attributes, Tags: r.Tags, DefaultNumber: r.DefaultNumber, Proposers: r.Proposers,
		FormerNames: r.FormerNames, Version: r.Version, CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt, DeletedAt: r.DeletedAt,
	}
}

// revisionRow holds revisionColumns.
type revisionRow struct {
	RevisionID, SkillID                        int64
	RevisionUID, RevisionDisplayName, Digest   string
	Number, InstructionTokens                  int
	Aliases                                    []string
	Status, StatusReason, Author, Reviewer     string
	NeedsApproval, Staged                      bool
	Frontmatter                                map[string]any
	ArchiveSHA256, PortableSHA256              string
	ArchiveSize, PortableSize                  int
	OriginRepository, OriginCommit, OriginPath string
	Warnings                                   []skill.Warning
	Findings                                   []skill.Finding
	Checks                                     []skill.Verdict
	Signature                                  *skill.Signature
	ChosenBy                                   []string
	Source, ImportSource                       string
	Plugin                                     skill.Plugins
	RevisionLabels                             map[string]string
	Capabilities                               *skill.Capabilities
	NamelessDigest, RenamesTo                  string
	NamedCopies                                map[string]skill.NamedCopy
	// Request is read only by the queries of the review queue.
	Request                     *skill.Request
	RevisionCreatedAt           time.Time
	RevisionDeletedAt, PurgedAt *time.Time
}

// revision returns nil if the query's join found none.
func (r *revisionRow) revision() *skill.Revision {
	if r.RevisionID == 0 {
		return nil
	}
	return &skill.Revision{
		ID: r.RevisionID, UID: r.RevisionUID, SkillID: r.SkillID, Number: r.Number, Aliases: r.Aliases, Digest: r.Digest,
		NamelessDigest: r.NamelessDigest, Request: r.Request, NamedCopies: r.NamedCopies, RenamesTo: r.RenamesTo,
		Status: skill.Status(r.Status), StatusReason: r.StatusReason, Author: r.Author, Reviewer: r.Reviewer,
		NeedsApproval: r.NeedsApproval, Staged: r.Staged, DisplayName: r.RevisionDisplayName, Frontmatter: r.Frontmatter,
		InstructionTokens: r.InstructionTokens, Archives: r.archives(),
		Origin: skill.Origin{Repository: r.OriginRepository, Commit: r.OriginCommit, Path: r.OriginPath, Plugins: r.Plugin},
		Source: r.Source, ImportSource: r.ImportSource, ChosenBy: r.ChosenBy, Labels: r.RevisionLabels, Capabilities: r.Capabilities,
		Warnings: r.Warnings, Findings: skill.Numbered(r.Findings), Checks: r.Checks, Signature: r.Signature,
		CreatedAt: r.RevisionCreatedAt, DeletedAt: r.RevisionDeletedAt, PurgedAt: r.PurgedAt,
	}
}

func (r *revisionRow) archives() [2]skill.Blob {
	return [2]skill.Blob{
		skill.Authored: {SHA256: r.ArchiveSHA256, Size: r.ArchiveSize}, skill.Portable: {SHA256: r.PortableSHA256, Size: r.PortableSize},
	}
}

// matchRow holds a skill and a revision, and whichever of the rest a query reads.
type matchRow struct {
	skillRow
	revisionRow
	Content
	AccessStamp, CatalogStamp Stamp
}

// revision returns the revision as it is served under the skill's name. It changes the manifest to match.
func (r *matchRow) revision() *skill.Revision {
	rev := r.revisionRow.revision()
	if rev != nil {
		rev.ServeAs(r.Name, &r.Manifest)
	}
	return rev
}

// scanSkill reads a skill and its default revision.
func scanSkill(row pgx.CollectableRow) (*skill.Skill, error) {
	r, err := scanNamed[matchRow](row)
	s := r.skill()
	s.Default, s.RowBytes = r.revision(), rowBytes(row)
	return s, err
}

func scanRevision(row pgx.CollectableRow) (*skill.Revision, error) {
	r, err := scanNamed[revisionRow](row)
	if err != nil {
		return nil, err
	}
	rev := r.revision()
	rev.RowBytes = rowBytes(row)
	return rev, nil
}

func scanMatch(row pgx.CollectableRow) (Match, error) {
	r, err := scanNamed[matchRow](row)
	s := r.skill()
	s.RowBytes = rowBytes(row)
	rev := r.revision()
	return Match{Skill: s, Revision: rev, Content: r.Content, AccessStamp: r.AccessStamp, CatalogStamp: r.CatalogStamp}, err
}
