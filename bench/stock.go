package main

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pgvector/pgvector-go"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/search/embed"
)

// stock is the hybrid search that a team would write from pgvector's
// documentation, over the daemon's own texts and vectors.
type stock struct {
	db       *pgxpool.Pool
	embedder embed.Embedder
}

// Uncompressed, the text vectors rank about three times as fast.
const stockSchema = `
	CREATE SCHEMA stock;
	CREATE TABLE stock.skills (id bigint PRIMARY KEY, name text, description text, embedding halfvec(384), words tsvector);
	ALTER TABLE stock.skills ALTER words SET STORAGE EXTERNAL, ALTER embedding SET STORAGE PLAIN, SET (toast_tuple_target = 8160);
	INSERT INTO stock.skills
	SELECT s.id, s.name, r.frontmatter ->> 'description', v.embedding,
		setweight(to_tsvector('english', replace(s.name, '-', ' ')), 'A') ||
		setweight(to_tsvector('english', r.frontmatter ->> 'description'), 'B') || to_tsvector('english', r.instructions)
	FROM skills s JOIN revisions r ON r.skill_id = s.id AND r.number = s.default_number
	JOIN skill_vectors v ON v.skill_id = s.id AND v.model_id = (SELECT min(id) FROM embedding_models);
	CREATE INDEX ON stock.skills USING gin (words);
	CREATE INDEX ON stock.skills USING hnsw (embedding halfvec_ip_ops);
	ANALYZE stock.skills`

// The rank offset, depth and equal weights were the best of 36 settings tried.
const stockQuery = `
	WITH by_vector AS (
		SELECT id, row_number() OVER (ORDER BY distance) AS place FROM (
			SELECT id, embedding <#> $2::halfvec AS distance FROM stock.skills ORDER BY distance LIMIT 50) nearest),
	by_words AS (
		SELECT id, row_number() OVER (ORDER BY score DESC, id) AS place FROM (
			SELECT id, ts_rank(words, query, 1) AS score
			FROM stock.skills, CAST(replace(plainto_tsquery('english', $1)::text, ' & ', ' | ') AS tsquery) AS query
			WHERE words @@ query ORDER BY score DESC, id LIMIT 50) best)
	SELECT name, description FROM by_vector v FULL JOIN by_words w USING (id) JOIN stock.skills USING (id)
	ORDER BY coalesce(1.0 / (5 + v.place), 0) + coalesce(1.0 / (5 + w.place), 0) DESC, id LIMIT 10`

func (b *bench) stock(ctx context.Context, d *daemon) (*stock, error) {
	var missing bool
	if err := d.db.QueryRow(ctx, `SELECT to_regclass('stock.skills') IS NULL`).Scan(&missing); err != nil {
		return nil, err
	}
	if missing {
		progress("indexing the corpus for the stock hybrid")
		if _, err := d.db.Exec(ctx, stockSchema); err != nil {
			return nil, err
		}
	}
	config := d.db.Config()
	config.MaxConns = clients
	config.ConnConfig.RuntimeParams["hnsw.ef_search"] = "100"
	config.ConnConfig.RuntimeParams["jit"] = "off"
	db, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	b.later(db.Close)
	embedder, err := b.embedder(ctx)
	return &stock{db, embedder}, err
}

func (s *stock) rank(ctx context.Context, text string) ([]*skillregv1.SearchResult, error) {
	vectors, err := s.embedder.Queries(ctx, []string{text})
	if err != nil {
		return nil, err
	}
	rows, err := s.db.Query(ctx, stockQuery, text, pgvector.NewHalfVector(vectors[0]).String())
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*skillregv1.SearchResult, error) {
		result := new(skillregv1.SearchResult)
		return result, row.Scan(&result.Name, &result.Description)
	})
}
