package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
)

// allExamples selects the example requests of skill s and of its default revision, r. They are not
// among a skill's usual columns, since a list or a load has no use for them.
const allExamples = `s.examples || r.examples`

// Examples are a skill's example requests.
type Examples struct {
	// Own belong to the skill, and Packaged came with one of its revisions.
	Own, Packaged []string
}

// Examples returns a skill's examples, with those of the numbered revision.
func (q *Queries) Examples(ctx context.Context, skillID int64, revision int) (Examples, error) {
	return one(ctx, q, pgx.RowToStructByPos[Examples], `SELECT s.examples, r.examples
		FROM skills s LEFT JOIN revisions r ON r.skill_id = s.id AND r.number = $2 WHERE s.id = $1`, skillID, revision)
}

// SaveExamples replaces a skill's own examples. SaveSkill must follow.
func (q *Queries) SaveExamples(ctx context.Context, skillID int64, requests []string) error {
	return q.exec(ctx, `UPDATE skills SET examples = $2 WHERE id = $1`, skillID, list(requests))
}

// PutExampleVectors adds vectors, by the hashes of their requests, and removes every
// model's vectors of requests not in keep. It does nothing if the skill has changed again.
func (s *Store) PutExampleVectors(ctx context.Context, space VectorSpace, job VectorJob, keep []int64, added map[int64][]float32) error {
	var hashes []int64
	var vectors []string
	for hash, vector := range added {
		hashes, vectors = append(hashes, hash), append(vectors, pgvector.NewHalfVector(vector).String())
	}
	// The lock keeps a slow replica from undoing the work of a later change.
	return s.execInTx(ctx, `
		WITH current AS (SELECT id FROM skills WHERE id = $1 AND change_seq = $3 AND updated_at = $4 FOR NO KEY UPDATE),
		outdated AS (DELETE FROM example_vectors WHERE skill_id = (SELECT id FROM current) AND request_hash <> ALL($5))
		INSERT INTO example_vectors SELECT current.id, $2, hash, vector::halfvec
		FROM current, unnest($6::bigint[], $7::text[]) AS added (hash, vector) ON CONFLICT DO NOTHING`,
		job.SkillID, space.ID, job.Seq, job.UpdatedAt, list(keep), list(hashes), list(vectors))
}

// ExampleID names one example request of one skill.
type ExampleID struct{ SkillID, Hash int64 }

// ProbeExamples returns about the n nearest example requests, by HNSW, leaving one of them out.
func (s *Store) ProbeExamples(ctx context.Context, space VectorSpace, query []float32, n int, but ExampleID) ([]Cosine, error) {
	return s.cosines(ctx, n, `
		SELECT skill_id, `+space.column()+` <#> $1::halfvec AS distance, true FROM example_vectors
		WHERE `+space.rows()+` AND (skill_id, request_hash) <> ($3, $4) ORDER BY distance LIMIT $2`, query, n, but.SkillID, but.Hash)
}

// ScanExamples is ProbeExamples among some skills' examples, and misses none.
func (s *Store) ScanExamples(
	ctx context.Context, space VectorSpace, query []float32, among []int64, n int, but ExampleID,
) ([]Cosine, error) {
	return s.cosines(ctx, 1, `
		SELECT skill_id, min(embedding <#> $1::halfvec) AS distance, true FROM example_vectors
		WHERE skill_id = ANY($5) AND `+space.rows()+` AND (skill_id, request_hash) <> ($3, $4)
		GROUP BY skill_id ORDER BY distance LIMIT $2`, query, n, but.SkillID, but.Hash, list(among))
}
