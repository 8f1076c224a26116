package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Content is the part of a revision that only a load reads.
type Content struct {
	Instructions string
	Manifest     skill.Manifest
}

// Searched is the part of a revision that only search reads.
type Searched struct {
	Terms    []byte
	Examples []string
}

// InsertRevision stores a new revision with its blobs, keyed by hash.
func (q *Queries) InsertRevision(
	ctx context.Context, r *skill.Revision, content Content, searched Searched, blobs map[string][]byte,
) (*skill.Revision, error) {
	hashes, err := q.putBlobs(ctx, blobs)
	if err != nil {
		return nil, err
	}
	authored, portable := r.Archives[skill.Authored], r.Archives[skill.Portable]
	values := pgx.StrictNamedArgs{
		"skill_id": r.SkillID, "number": r.Number, "aliases": list(r.Aliases),
		"digest": r.Digest, "nameless_digest": r.NamelessDigest,
		"status": r.Status, "status_reason": r.StatusReason,
		"author": r.Author, "needs_approval": r.NeedsApproval, "staged": r.Staged, "labels": r.Labels, "renames_to": r.RenamesTo,
		"display_name": r.DisplayName, "frontmatter": r.Frontmatter,
		"instructions": content.Instructions, "instruction_tokens": r.InstructionTokens, "manifest": content.Manifest,
		"archive_sha256": authored.SHA256, "archive_size": authored.Size,
		"portable_sha256": portable.SHA256, "portable_size": portable.Size,
		"terms": list(searched.Terms), "examples": list(searched.Examples),
		"origin_repository": r.Origin.Repository, "origin_commit": r.Origin.Commit, "origin_path": r.Origin.Path,
		"plugin": string(r.Origin.Plugins), "source": r.Source, "import_source": r.ImportSource, "chosen_by": r.ChosenBy,
		"warnings": list(r.Warnings), "findings": list(r.Findings), "capabilities": r.Capabilities,
		"checks": r.Checks, "signature": r.Signature,
	}
	columns := slices.Sorted(maps.Keys(values))
	values["hashes"] = hashes
	return one(ctx, q, scanRevision, `
		WITH r AS (
			INSERT INTO revisions (`+strings.Join(columns, ", ")+`, turned_down_at)
			VALUES (@`+strings.Join(columns, ", @")+`, CASE WHEN @status IN `+turnedDown+` THEN now() END)
			RETURNING *),
		refs AS (INSERT INTO revision_blobs SELECT r.id, unnest(@hashes::text[]) FROM r)
		SELECT `+revisionColumns+` FROM r`, values)
}

// turnedDown are the statuses of a revision that has left the review queue unreleased.
const turnedDown = `('rejected', 'superseded')`

// SaveRevision stores what can change about a revision: all but its files.
func (q *Queries) SaveRevision(ctx context.Context, r *skill.Revision) error {
	return q.exec(ctx, `
		UPDATE revisions SET aliases = @aliases, status = @status, status_reason = @status_reason, reviewer = @reviewer,
			findings = @findings, deleted_at = @deleted_at, labels = @labels, plugin = @plugin, renames_to = @renames_to,
			capabilities = coalesce(@capabilities, capabilities), checks = @checks,
			turned_down_at = CASE WHEN @status NOT IN `+turnedDown+` THEN NULL WHEN status = @status THEN turned_down_at ELSE now() END
		WHERE id = @id`, pgx.StrictNamedArgs{
		"id": r.ID, "aliases": list(r.Aliases), "status": r.Status, "status_reason": r.StatusReason, "reviewer": r.Reviewer,
		"findings": list(r.Findings), "deleted_at": r.DeletedAt, "labels": r.Labels, "plugin": string(r.Origin.Plugins),
		"capabilities": r.Capabilities, "renames_to": r.RenamesTo, "checks": r.Checks,
	})
}

// PurgeRevision erases everything that came from a revision's files, except
// blobs that another revision shares.
func (q *Queries) PurgeRevision(ctx context.Context, id int64) (*skill.Revision, error) {
	hashes, err := all(ctx, q, pgx.RowTo[string], `DELETE FROM revision_blobs WHERE revision_id = $1 RETURNING sha256`, id)
	if err != nil {
		return nil, err
	}
	// Locking first lets a publish that shares a blob finish, so that the
	// statement after it sees the new reference.
	if err := q.exec(ctx, `SELECT FROM blobs WHERE sha256 = ANY($1) ORDER BY sha256 FOR UPDATE`, hashes); err != nil {
		return nil, err
	}
	if err := q.deleteUnreferenced(ctx, hashes); err != nil {
		return nil, err
	}
	// A scanner's words can quote the files.
	if err := q.exec(ctx, `DELETE FROM check_reports WHERE digest = (SELECT digest FROM revisions WHERE id = $1)`, id); err != nil {
		return nil, err
	}
	return one(ctx, q, scanRevision, `UPDATE revisions r SET purged_at = now(), display_name = '', frontmatter = '{}',
		instructions = '', instruction_tokens = 0, manifest = '{}', terms = '', examples = '{}', capabilities = '{}', named_copies = NULL,
			warnings = '[]', findings = '[]', signature = NULL,
			checks = (SELECT jsonb_agg(v - 'summary') FROM jsonb_array_elements(checks) v)
		WHERE id = $1 RETURNING `+revisionColumns, id)
}

// pinned matches the revision of s that a ref's number ($3), tag ($4) and
// alias ($5) select, or its default revision if all three are empty.
const pinned = `r.skill_id = s.id AND r.deleted_at IS NULL AND r.number = CASE
	WHEN $3 > 0 THEN $3
	WHEN $4 <> '' THEN (s.tags ->> $4)::integer
	WHEN $5 <> '' THEN (SELECT max(number) FROM revisions a WHERE a.skill_id = s.id AND a.deleted_at IS NULL AND $5 = ANY(a.aliases))
	ELSE s.default_number END`

// Match is a live skill that a ref names. Revision is nil if it has no
// revision that the ref selects, and Skill.Default is not read.
type Match struct {
	Skill    *skill.Skill
	Revision *skill.Revision
	Content
	// The stamps are the head's as of this read, if the query reads them.
	AccessStamp, CatalogStamp Stamp
}

// Resolve returns what ref names in each of the given namespaces, going by present names alone.
func (q *Queries) Resolve(ctx context.Context, namespaces []int64, ref skill.Ref, instructions bool) ([]Match, error) {
	return allWithin(ctx, q, probeTimeout, scanMatch, selectMatches+`FROM skills s LEFT JOIN revisions r ON `+pinned+whereNamed,
		namespaces, ref.Name, ref.Number, ref.Tag, ref.Alias, instructions)
}

const selectMatches = selectSkills + `, CASE WHEN $6 THEN r.instructions ELSE '' END AS instructions, r.manifest,
	(SELECT access_stamp FROM head), (SELECT catalog_stamp FROM head) `

// RevisionNumbered returns a revision, even a deleted one, of any skill that
// has had that name.
func (q *Queries) RevisionNumbered(ctx context.Context, namespace int64, name string, number int) (*skill.Revision, error) {
	return one(ctx, q, scanRevision, `SELECT `+revisionColumns+` FROM revisions r
		WHERE r.skill_id IN (`+everNamed+`) AND r.number = $3`, namespace, name, number)
}

// RevisionsWithDigest returns the revisions, even deleted ones, that hold those
// files in any skill that has had that name, newest first.
func (q *Queries) RevisionsWithDigest(ctx context.Context, namespace int64, name, digest string) ([]*skill.Revision, error) {
	return all(ctx, q, scanRevision, `SELECT `+revisionColumns+` FROM revisions r
		WHERE r.skill_id IN (`+everNamed+`) AND r.digest = $3 ORDER BY r.number DESC`, namespace, name, digest)
}

// everNamed is in two halves because each has an index of its own.
const everNamed = `SELECT id FROM skills WHERE namespace_id = $1 AND name = $2 AND deleted_at IS NULL
	UNION ALL SELECT id FROM skills WHERE namespace_id = $1 AND name = $2 AND deleted_at IS NOT NULL`

// Revisions lists a skill's revisions numbered below before, newest first.
func (q *Queries) Revisions(ctx context.Context, skillID int64, before, limit int) ([]*skill.Revision, error) {
	return onePage(ctx, q, scanRevision, `SELECT `+revisionColumns+` FROM revisions r
		WHERE r.skill_id = $1 AND r.number < $2 AND r.deleted_at IS NULL ORDER BY r.number DESC LIMIT $3`, skillID, before, limit)
}

// NewestRevision returns the highest number below before among a skill's whole
// revisions with one of those statuses, or 0.
func (q *Queries) NewestRevision(ctx context.Context, skillID int64, before int, statuses ...skill.Status) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT coalesce(max(number), 0) FROM revisions
		WHERE skill_id = $1 AND number < $2 AND status = ANY($3) AND deleted_at IS NULL AND purged_at IS NULL`,
		skillID, before, statuses)
}
