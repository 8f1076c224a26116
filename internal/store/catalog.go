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
	// Gone is true of a deleted skill, and of one that review has yet to let in.
	Gone bool
	// The rest are the default revision's, and zero without one.
	RevisionID        int64
	Digest            string
	DisplayName       string
	Description       string
	License           string
	Compatibility     string
	Aliases           []string
	Archives          [2]skill.Blob
	InstructionTokens int
	Terms             []byte
}

const (
	gone                = `(s.deleted_at IS NOT NULL OR s.proposers <> '{}')`
	revisionDescription = `coalesce(r.frontmatter ->> 'description', '')`
)

// CatalogChanges returns the next skills changed after seq, in commit order.
// Empty maps and lists come back nil, since a cache keeps every one.
func (q *Queries) CatalogChanges(ctx context.Context, after int64, limit int) ([]CatalogChange, error) {
	return all(ctx, q, scanCatalogChange, `
		SELECT s.change_seq, `+gone+`, s.id, s.uid::text, s.namespace_id, s.name, s.display_name, s.description, s.target_state,
			s.state, s.deprecation_reason, s.replacement, nullif(s.labels, '{}'), nullif(s.attributes, '{}'), nullif(s.tags, '{}'),
			coalesce(s.default_number, 0), s.version, s.created_at, s.updated_at,
			r.id, r.digest, r.display_name, `+revisionDescription+`, coalesce(r.frontmatter ->> 'license', ''),
			coalesce(r.frontmatter ->> 'compatibility', ''), nullif(r.aliases, '{}'), r.archive_sha256, r.archive_size,
			r.portable_sha256, r.portable_size, r.instruction_tokens, r.terms
		FROM (SELECT * FROM skills WHERE change_seq > $1 ORDER BY change_seq LIMIT $2) s
		LEFT JOIN LATERAL (SELECT * FROM revisions WHERE skill_id = s.id AND number = s.default_number LIMIT 1) r ON true
		ORDER BY s.change_seq`, after, limit)
}

func scanCatalogChange(row pgx.CollectableRow) (c CatalogChange, err error) {
	s, authored, portable := &c.Skill, &c.Archives[skill.Authored], &c.Archives[skill.Portable]
	targets := []any{
		&c.Seq, &c.Gone, &s.ID, &s.UID, &s.NamespaceID, &s.Name, &s.CustomDisplayName, &s.CustomDescription, (*string)(&s.TargetState),
		(*string)(&s.State), &s.Deprecation.Reason, &s.Deprecation.Replacement, &s.Labels, &s.Attributes, &s.Tags,
		&s.DefaultNumber, &s.Version, &s.CreatedAt, &s.UpdatedAt,
	}
	ofRevision := []any{
		&c.RevisionID, &c.Digest, &c.DisplayName, &c.Description, &c.License, &c.Compatibility, &c.Aliases,
		&authored.SHA256, &authored.Size, &portable.SHA256, &portable.Size, &c.InstructionTokens, &c.Terms,
	}
	if row.RawValues()[len(targets)] == nil {
		clear(ofRevision)
	}
	err = row.Scan(append(targets, ofRevision...)...)
	if *portable == *authored {
		portable.SHA256 = authored.SHA256 // one string in memory, not two
	}
	return c, err
}

// RevisionByID returns a [Match] without its skill, and Head.Catalog as of the read.
func (q *Queries) RevisionByID(ctx context.Context, id int64, instructions bool) (_ Match, catalogSeq int64, err error) {
	scan := func(row pgx.CollectableRow) (m Match, err error) {
		m.Revision = new(skill.Revision)
		err = row.Scan(append(revisionTargets(m.Revision), &m.Instructions, &m.Manifest, &m.AccessSeq, &catalogSeq)...)
		return m, err
	}
	m, err := first(allWithin(ctx, q, probeTimeout, scan, `SELECT `+revisionColumns+`,
			CASE WHEN $2 THEN r.instructions ELSE '' END, r.manifest, head.access_seq, head.catalog_seq
		FROM revisions r, head WHERE r.id = $1`, id, instructions))
	return m, catalogSeq, err
}

// ReplaceTerms analyses a revision's instructions again, and stores the result.
// It returns the terms even if they cannot be stored, as on a full disk.
func (q *Queries) ReplaceTerms(ctx context.Context, revision int64, analyze func(instructions string) []byte) ([]byte, error) {
	instructions, err := one(ctx, q, pgx.RowTo[string], `SELECT instructions FROM revisions WHERE id = $1`, revision)
	if err != nil {
		return nil, err
	}
	terms := analyze(instructions)
	return terms, q.exec(ctx, `UPDATE revisions SET terms = $2 WHERE id = $1 AND purged_at IS NULL`, revision, terms)
}
