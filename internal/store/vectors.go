package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
)

// maxIndexedDimensions is pgvector's limit for HNSW over halfvec. Wider vectors
// are scanned.
const maxIndexedDimensions = 4000

// vectorTables each have an HNSW index for each space.
var vectorTables = []string{"skill_vectors", "example_vectors"}

// VectorSpace is one model's vectors. Every query names one, so vectors of two
// models never meet.
type VectorSpace struct {
	ID         int
	Dimensions int
}

// rows and column must be spelt as in the space's index for Postgres to use it.
func (v VectorSpace) rows() string { return fmt.Sprintf("model_id = %d", v.ID) }

func (v VectorSpace) column() string { return fmt.Sprintf("(embedding::halfvec(%d))", v.Dimensions) }

// UseVectorSpace returns a model's space, made if need be, and notes its use.
func (s *Store) UseVectorSpace(ctx context.Context, identity, name string, dimensions int) (VectorSpace, error) {
	space := VectorSpace{Dimensions: dimensions}
	err := s.InTx(ctx, func(q *Queries) (err error) {
		space.ID, err = one(ctx, q, pgx.RowTo[int], `INSERT INTO embedding_models (identity, dimensions, name) VALUES ($1, $2, $3)
			ON CONFLICT (identity, dimensions) DO UPDATE SET used_at = now() RETURNING id`, identity, dimensions, name)
		if err != nil || dimensions > maxIndexedDimensions {
			return err
		}
		for _, table := range vectorTables {
			// IF NOT EXISTS would lock the table even when there is nothing to do.
			missing, err := one(ctx, q, pgx.RowTo[bool], `SELECT to_regclass($1) IS NULL`, space.index(table))
			if missing {
				err = q.exec(ctx, space.createIndex(table))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return space, err
}

func (v VectorSpace) index(table string) string { return fmt.Sprintf("%s_model_%d", table, v.ID) }

func (v VectorSpace) createIndex(table string) string {
	return `CREATE INDEX ` + v.index(table) + ` ON ` + table + ` USING hnsw (` + v.column() + ` halfvec_ip_ops) WHERE ` + v.rows()
}

// DropVectorSpaces removes the spaces that no daemon has used since a time.
func (s *Store) DropVectorSpaces(ctx context.Context, unusedSince time.Time) error {
	return s.InTx(ctx, func(q *Queries) error {
		ids, err := all(ctx, q, pgx.RowTo[int], `DELETE FROM embedding_models WHERE used_at < $1 RETURNING id`, unusedSince)
		for _, id := range ids {
			for _, table := range vectorTables {
				err = errors.Join(err, q.exec(ctx, `DROP INDEX IF EXISTS `+VectorSpace{ID: id}.index(table)))
			}
		}
		return err
	})
}

// VectorJob is a skill that has changed since its vector was made, or has none.
type VectorJob struct {
	Seq               int64
	UpdatedAt         time.Time
	SkillID           int64
	Name              string
	Gone              bool
	CustomDescription string
	Description       string
	// PassageHash is the hash of the text that the stored vector was made from, if there is one.
	PassageHash *int64
	Examples    []string
	// ExampleHashes are the hashes of the examples that have vectors in this space.
	ExampleHashes []int64
}

const selectVectorJobs = `SELECT s.change_seq, s.updated_at, s.id, s.name, ` + gone + `, s.description,
	` + revisionDescription + `, v.passage_hash,
		` + allExamples + `, ARRAY(SELECT request_hash FROM example_vectors e WHERE e.skill_id = s.id AND e.model_id = $1)
	FROM skills s` + joinDefault + `LEFT JOIN skill_vectors v ON v.skill_id = s.id AND v.model_id = $1
	WHERE CASE WHEN ` + gone + ` THEN v.skill_id IS NOT NULL OR EXISTS (SELECT FROM example_vectors e WHERE e.skill_id = s.id)
		ELSE coalesce(v.change_seq, 0) < s.change_seq END `

// VectorJobs returns the next jobs among skills changed after seq.
func (q *Queries) VectorJobs(ctx context.Context, space VectorSpace, after int64, limit int) ([]VectorJob, error) {
	return all(ctx, q, pgx.RowToStructByPos[VectorJob],
		selectVectorJobs+`AND s.change_seq > $2 ORDER BY s.change_seq LIMIT $3`, space.ID, after, limit)
}

// CountVectorJobs counts the jobs among skills changed after seq.
func (q *Queries) CountVectorJobs(ctx context.Context, space VectorSpace, after int64) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM (`+selectVectorJobs+`AND s.change_seq > $2) jobs`, space.ID, after)
}

// VectorJobFor returns one skill's job, if it has one.
func (q *Queries) VectorJobFor(ctx context.Context, space VectorSpace, skillID int64) ([]VectorJob, error) {
	return all(ctx, q, pgx.RowToStructByPos[VectorJob], selectVectorJobs+`AND s.id = $2`, space.ID, skillID)
}

// PutVector stores a job's vector, unless the skill has changed again. (Its
// time is compared too, since IDs and counters repeat after a failover.) What
// other models made of an earlier text goes, since that text may have been purged.
func (s *Store) PutVector(ctx context.Context, space VectorSpace, job VectorJob, passageHash int64, vector []float32) error {
	// A crash can only lose a vector that the next backfill makes again, so the
	// commit need not wait for the disk.
	return s.execInTx(ctx, `
		WITH outdated AS (
			DELETE FROM skill_vectors WHERE skill_id = $1 AND model_id <> $2 AND change_seq < $3 AND passage_hash <> $4)
		INSERT INTO skill_vectors AS v SELECT $1, $2, $3, $4, $5::text::halfvec
		FROM skills s, set_config('synchronous_commit', 'off', true) WHERE s.id = $1 AND s.change_seq = $3 AND s.updated_at = $6
		ON CONFLICT (skill_id, model_id) DO UPDATE
		SET change_seq = excluded.change_seq, passage_hash = excluded.passage_hash, embedding = excluded.embedding
		WHERE v.change_seq < excluded.change_seq`,
		job.SkillID, space.ID, job.Seq, passageHash, pgvector.NewHalfVector(vector).String(), job.UpdatedAt)
}

// KeepVector notes that a job's change left the stored vector right.
func (s *Store) KeepVector(ctx context.Context, space VectorSpace, job VectorJob) error {
	return s.execInTx(ctx, `UPDATE skill_vectors SET change_seq = $3
		WHERE skill_id = $1 AND model_id = $2 AND change_seq < $3 AND passage_hash = $4`, job.SkillID, space.ID, job.Seq, job.PassageHash)
}

// DeleteVectors removes every model's vector of a skill that is gone.
func (s *Store) DeleteVectors(ctx context.Context, job VectorJob) error {
	return s.execInTx(ctx, `
		WITH examples AS (DELETE FROM example_vectors WHERE skill_id = (SELECT id FROM skills WHERE id = $1 AND change_seq = $2))
		DELETE FROM skill_vectors WHERE skill_id = $1 AND change_seq < $2`, job.SkillID, job.Seq)
}
