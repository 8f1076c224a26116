package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/skillreg/skillreg/internal/search"
)

// original is a skill of the corpus as the daemon stored it.
type original struct {
	ID                      int64
	Name, Description, Body string
	Vector                  pgvector.HalfVector
}

// blend keeps each of own's parts with probability 3/4, and each of the donor's with 1/4.
func blend(rng *rand.Rand, own, donor, separator string) string {
	var parts []string
	for i, text := range []string{own, donor} {
		for part := range strings.SplitSeq(text, separator) {
			if (rng.IntN(4) == 0) == (i == 1) {
				parts = append(parts, part)
			}
		}
	}
	return strings.Join(parts, separator)
}

// coin gives a body words that few others have, so that the vocabulary grows
// with the corpus as a real one's does.
func coin(rng *rand.Rand) (words string) {
	for range 3 {
		words += fmt.Sprintf(" coined%dx", rng.IntN(1<<20))
	}
	return words
}

// blendVectors weighs the two as blend does their texts, and adds noise of a
// quarter of the length.
func blendVectors(rng *rand.Rand, own, donor []float32) []float32 {
	vector, length := make([]float32, len(own)), 0.0
	for i := range vector {
		value := 0.75*float64(own[i]) + 0.25*float64(donor[i]) + 0.2*rng.NormFloat64()/math.Sqrt(float64(len(own)))
		vector[i], length = float32(value), length+value*value
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(length))
	}
	return vector
}

// multiply brings the corpus up to a size. It adds the copies straight to the database, since embedding and
// publishing them would take many times as long as the import did. A copy has
// all that search reads, but no instructions, and its original's files.
func (d *daemon) multiply(ctx context.Context, size int) error {
	rows, _ := d.db.Query(ctx, `SELECT s.id, s.name, r.frontmatter ->> 'description', r.instructions, v.embedding::text
		FROM skills s JOIN revisions r ON r.skill_id = s.id AND r.number = s.default_number
		JOIN skill_vectors v ON v.skill_id = s.id AND v.model_id = (SELECT min(id) FROM embedding_models) ORDER BY s.name`)
	originals, err := pgx.CollectRows(rows, pgx.RowToStructByPos[original])
	if err != nil {
		return err
	}
	rng, made := rand.New(rand.NewPCG(10, 10)), 0
	next := pgx.CopyFromFunc(func() ([]any, error) {
		if len(originals)+made >= size {
			return nil, nil
		}
		if made%len(originals) == 0 {
			progress("made %d of %d", len(originals)+made, size)
		}
		own, donor := originals[made%len(originals)], originals[rng.IntN(len(originals))]
		made++
		name := fmt.Sprintf("%s-s%d", strings.TrimRight(fmt.Sprintf("%.54s", own.Name), "-"), made)
		description := blend(rng, own.Description, donor.Description, " ")
		terms := search.Analyze(name, description, blend(rng, own.Body, donor.Body, "\n")+coin(rng))
		vector := pgvector.NewHalfVector(blendVectors(rng, own.Vector.Slice(), donor.Vector.Slice()))
		return []any{made, own.ID, name, description, terms, vector.String()}, nil
	})
	return pgx.BeginFunc(ctx, d.db, func(tx pgx.Tx) error {
		var index, definition string
		if err := tx.QueryRow(ctx, `SELECT indexname, indexdef FROM pg_indexes
			WHERE indexname = 'skill_vectors_model_' || (SELECT min(id) FROM embedding_models)`).Scan(&index, &definition); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `CREATE TEMP TABLE copies
				(n bigint, original bigint, name text, description text, terms bytea, vector text) ON COMMIT DROP;
			ALTER TABLE copies ALTER terms SET STORAGE EXTERNAL, ALTER vector SET STORAGE EXTERNAL`); err != nil {
			return err
		}
		columns := []string{"n", "original", "name", "description", "terms", "vector"}
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"copies"}, columns, next); err != nil {
			return err
		}
		progress("storing the copies and building the HNSW index")
		setMemory := fmt.Sprintf(`; SET LOCAL maintenance_work_mem = '%dMB';`, 64+size/400)
		_, err := tx.Exec(ctx, `ANALYZE copies (n, original, name); DROP INDEX `+index+`;`+insertCopies+setMemory+definition)
		return err
	})
}

const insertCopies = `
	INSERT INTO skill_names (namespace_id, name, last_number)
		SELECT s.namespace_id, c.name, 1 FROM copies c JOIN skills s ON s.id = c.original;
	INSERT INTO skills (namespace_id, name, default_number, version, change_seq)
	SELECT s.namespace_id, c.name, 1, 1, head.catalog_seq + c.n FROM copies c JOIN skills s ON s.id = c.original, head ORDER BY c.n;
	UPDATE head SET catalog_seq = (SELECT max(change_seq) FROM skills);
	INSERT INTO revisions (skill_id, number, digest, status, author, needs_approval, staged, display_name, frontmatter, instructions,
		instruction_tokens, manifest, archive_sha256, archive_size, portable_sha256, portable_size, terms, origin_repository,
		origin_commit, origin_path, warnings, findings, capabilities)
	SELECT s.id, 1, 'sha256:' || encode(sha256(c.terms), 'hex'), r.status, r.author, false, false, '',
		r.frontmatter || jsonb_build_object('name', c.name, 'description', c.description), '', r.instruction_tokens, r.manifest,
		r.archive_sha256, r.archive_size, r.portable_sha256, r.portable_size, c.terms, '', '', '', '[]', '[]', '{}'
	FROM copies c JOIN skills s ON s.name = c.name JOIN revisions r ON r.skill_id = c.original AND r.number = 1 ORDER BY c.n;
	INSERT INTO skill_vectors SELECT s.id, (SELECT min(id) FROM embedding_models), s.change_seq, 0, c.vector::halfvec
	FROM copies c JOIN skills s ON s.name = c.name ORDER BY c.n`
