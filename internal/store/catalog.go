package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// CatalogChange is a skill as of its last change, with what search needs of it.
type CatalogChange struct {
	Seq   int64
	Skill skill.Skill
	// Gone is true of a deleted skill, of one that is only proposed, and of a member that is left out.
	Gone bool
	// Examples are its own and its default revision's.
	Examples []string
	// The remaining fields describe the default revision, and are zero without one.
	RevisionID        int64
	Digest            string
	DisplayName       string
	Description       string
	License           string
	Repository        string
	Plugins           skill.Plugins
	Compatibility     string
	Aliases           []string
	Archives          [2]skill.Blob
	InstructionTokens int
	Manual            bool
	Terms             []byte
	// Renamed is true if the skill has had another name since the revision was made, which Terms may have.
	Renamed bool
}

const (
	gone                = `(s.deleted_at IS NOT NULL OR s.proposers <> '{}')`
	revisionDescription = `coalesce(r.frontmatter ->> 'description', '')`
)

// CatalogChanges returns the next skills changed after seq, in commit order: of all
// skills or, given a set, of its members, each at the revision that the set has.
// Empty maps and lists come back nil, since a cache keeps every one.
func (q *Queries) CatalogChanges(ctx context.Context, set skill.SetVersion, after int64, limit int) ([]CatalogChange, error) {
	const next = ` s WHERE change_seq > $1 ORDER BY change_seq LIMIT $2`
	if set.Exists() {
		return q.changesAmong(ctx, memberSkills(3)+next, `NOT s.served`, after, limit, set.SetID, set.Number)
	}
	return q.changesAmong(ctx, `skills`+next, gone, after, limit)
}

// MembersAsChanges is [Queries.CatalogChanges] for some members of a set, whenever they last changed.
func (q *Queries) MembersAsChanges(ctx context.Context, set skill.SetVersion, ids []int64) ([]CatalogChange, error) {
	return q.changesAmong(ctx, memberSkills(2)+` s WHERE id = ANY($1)`, `NOT s.served`, plannedAfresh, ids, set.SetID, set.Number)
}

func (q *Queries) changesAmong(ctx context.Context, skills, isGone string, args ...any) ([]CatalogChange, error) {
	return all(ctx, q, scanCatalogChange, `
		SELECT s.change_seq, `+isGone+` AS gone, s.id, s.uid::text, s.namespace_id, s.name, s.display_name, s.description,
			s.target_state, s.state, s.deprecation_reason, s.replacement, nullif(s.labels, '{}') AS labels,
			nullif(s.attributes, '{}') AS attributes, nullif(s.tags, '{}') AS tags, s.default_number, s.version, s.created_at, s.updated_at,
			r.id AS revision_id, r.digest, r.display_name AS revision_display_name, `+revisionDescription+` AS revision_description,
			r.frontmatter ->> 'license' AS license, r.frontmatter ->> 'compatibility' AS compatibility, nullif(r.aliases, '{}') AS aliases,
			r.archive_sha256, r.archive_size, r.portable_sha256, r.portable_size, r.instruction_tokens, r.terms,
				r.origin_repository, r.plugin, r.named_copies, nullif(s.former_names, '[]') AS former_names,
			r.frontmatter ->> '`+skill.ManualKey+`' AS manual, nullif(`+allExamples+`, '{}') AS examples
		FROM (SELECT * FROM `+skills+`) s
		LEFT JOIN LATERAL (SELECT * FROM revisions WHERE skill_id = s.id AND number = s.default_number LIMIT 1) r ON true
		ORDER BY s.change_seq`, args...)
}

func scanCatalogChange(row pgx.CollectableRow) (CatalogChange, error) {
	r, err := scanNamed[struct {
		skillRow
		revisionRow
		ChangeSeq                                           int64
		Gone                                                bool
		RevisionDescription, License, Compatibility, Manual string
		Terms                                               []byte
		Examples                                            []string
	}](row)
	named, renamed := r.NamedCopies[r.Name]
	if renamed {
		r.PortableSHA256, r.PortableSize, r.RevisionDisplayName = named.Archive.SHA256, named.Archive.Size, named.DisplayName
	}
	return CatalogChange{
		Seq: r.ChangeSeq, Skill: *r.skill(), Gone: r.Gone, RevisionID: r.RevisionID, Digest: r.Digest, DisplayName: r.RevisionDisplayName,
		Description: r.RevisionDescription, License: r.License, Compatibility: r.Compatibility, Aliases: r.Aliases,
		Archives: r.archives(), InstructionTokens: r.InstructionTokens, Repository: r.OriginRepository,
		Plugins: r.Plugin, Terms: r.Terms, Examples: r.Examples, Renamed: renamed,
		Manual: skill.Frontmatter{skill.ManualKey: r.Manual}.Manual(),
	}, err
}

// RevisionByID returns a revision with its content. Of the match's skill, only RowBytes is set.
func (q *Queries) RevisionByID(ctx context.Context, id int64, instructions bool) (Match, error) {
	return first(allWithin(ctx, q, probeTimeout, scanMatch, `SELECT `+revisionColumns+`,
			CASE WHEN $2 THEN r.instructions ELSE '' END AS instructions, r.manifest, head.access_stamp, head.catalog_stamp
		FROM revisions r, head WHERE r.id = $1`, id, instructions))
}

// ReplaceTerms stores new search terms for a revision, if it still has those files.
func (s *Store) ReplaceTerms(ctx context.Context, revision int64, digest string, terms []byte) error {
	// Terms that a crash loses are made again, so the commit need not wait for the disk.
	return s.execInTx(ctx, `UPDATE revisions SET terms = $3 FROM set_config('synchronous_commit', 'off', true)
		WHERE id = $1 AND digest = $2 AND purged_at IS NULL`, revision, digest, terms)
}
