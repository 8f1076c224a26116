package store

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/pgvector/pgvector-go"
)

// Cosine compares a skill's vector with a query's.
type Cosine struct {
	SkillID int64
	Value   float64
	// Nearest is false for a skill that was asked about by ID.
	Nearest bool
}

// ProbeVectors returns about the n nearest skills, by HNSW, and those in also.
// Vectors have length 1, so their inner product is their cosine.
func (s *Store) ProbeVectors(ctx context.Context, space VectorSpace, query []float32, n, beam int, also []int64) ([]Cosine, error) {
	return s.cosines(ctx, beam, space.orAlso(`
		SELECT skill_id, `+space.column()+` <#> $1::halfvec AS distance, true FROM skill_vectors
		WHERE `+space.rows()+` ORDER BY distance LIMIT $3`), query, list(also), n)
}

// ScanVectors returns exactly the n nearest among some skills, and those in also.
func (s *Store) ScanVectors(ctx context.Context, space VectorSpace, query []float32, among []int64, n int, also []int64) ([]Cosine, error) {
	return s.cosines(ctx, 1, space.orAlso(`
		SELECT skill_id, (embedding <#> $1::halfvec) + 0 AS distance, true FROM skill_vectors
		WHERE skill_id = ANY($4) AND `+space.rows()+` ORDER BY distance LIMIT $3`), query, list(also), n, list(among))
}

// orAlso adds the skills in $2 to a query for the nearest.
func (v VectorSpace) orAlso(nearest string) string {
	return `(` + nearest + `) UNION ALL
		SELECT skill_id, embedding <#> $1::halfvec, false FROM skill_vectors WHERE skill_id = ANY($2) AND ` + v.rows()
}

// cosines runs a query for neighbours in one round trip. Its settings last as long as the batch, and pin
// the plan to the indexes: right after an import the statistics would say that
// the table is tiny, and planning anew each time costs as much as the probe.
func (s *Store) cosines(ctx context.Context, beam int, statement string, query []float32, args ...any) (found []Cosine, err error) {
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('hnsw.ef_search', $1, true), set_config('enable_seqscan', 'off', true),
		set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true), set_config('enable_sort', 'off', true)`,
		strconv.Itoa(beam))
	batch.Queue(statement, append([]any{pgvector.NewHalfVector(query).String()}, args...)...).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (c Cosine, err error) {
			err = row.Scan(&c.SkillID, &c.Value, &c.Nearest)
			c.Value = -c.Value
			return c, err
		})
		return err
	})
	err = bounded(ctx, queryTimeout, func(ctx context.Context) error { return s.pool.SendBatch(ctx, &batch).Close() })
	return found, err
}

// Signs holds a bit for each dimension of a skill's vector: whether it is positive.
type Signs struct {
	SkillID int64
	Bits    pgtype.Bits
	// Outdated is true if the skill has changed since its vector was last checked.
	Outdated bool
}

// VectorSigns returns the signs of those skills' vectors.
func (q *Queries) VectorSigns(ctx context.Context, space VectorSpace, skills []int64) ([]Signs, error) {
	return all(ctx, q, pgx.RowToStructByPos[Signs], `SELECT skill_id, binary_quantize(embedding)::varbit, v.change_seq < s.change_seq
		FROM skill_vectors v JOIN skills s ON s.id = skill_id
		WHERE skill_id = ANY($1) AND model_id = $2 ORDER BY skill_id`, list(skills), space.ID)
}

// PairCosine compares the vectors of two skills.
type PairCosine struct {
	First, Second int64
	Value         float64
}

// PairCosines compares each of firsts with its counterpart, closest pair first.
func (q *Queries) PairCosines(ctx context.Context, space VectorSpace, firsts, seconds []int64) ([]PairCosine, error) {
	return all(ctx, q, pgx.RowToStructByPos[PairCosine], `
		SELECT first, second, -(a.embedding <#> b.embedding) FROM unnest($1::bigint[], $2::bigint[]) AS pair (first, second)
		JOIN skill_vectors a ON a.skill_id = first AND a.model_id = $3
		JOIN skill_vectors b ON b.skill_id = second AND b.model_id = $3
		ORDER BY 3 DESC, 1, 2`, list(firsts), list(seconds), space.ID)
}
