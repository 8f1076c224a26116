package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// blobBatchBytes bounds one insert, since the driver copies what it sends.
const blobBatchBytes = 4 << 20

// Blob returns the bytes with that hash.
func (q *Queries) Blob(ctx context.Context, sha256 string) ([]byte, error) {
	return one(ctx, q, pgx.RowTo[[]byte], `SELECT content FROM blobs WHERE sha256 = $1`, sha256)
}

// Files returns the author's files of a revision.
func (q *Queries) Files(ctx context.Context, m skill.Manifest) ([]skill.File, error) {
	files := make([]skill.File, len(m.Files))
	for i, f := range m.Files {
		content, err := q.Blob(ctx, f.SHA256)
		if err != nil {
			return nil, err
		}
		files[i] = skill.File{Path: f.Path, Content: content, Executable: f.Executable}
	}
	return files, nil
}

// putBlobs stores the blobs that are not yet stored, keeps the others from
// being collected, and returns all of their hashes. It works in order of hash,
// so that publishes which share files cannot deadlock.
func (q *Queries) putBlobs(ctx context.Context, blobs map[string][]byte) ([]string, error) {
	hashes := slices.Sorted(maps.Keys(blobs))
	stored, err := all(ctx, q, pgx.RowTo[string],
		`SELECT sha256 FROM blobs WHERE sha256 = ANY($1) ORDER BY sha256 FOR KEY SHARE`, hashes)
	if err != nil {
		return nil, err
	}
	var (
		batch    []string
		contents [][]byte
		size     int
	)
	for i, hash := range hashes {
		if _, found := slices.BinarySearch(stored, hash); !found {
			batch, contents, size = append(batch, hash), append(contents, list(blobs[hash])), size+len(blobs[hash])
		}
		if len(batch) > 0 && (size >= blobBatchBytes || i == len(hashes)-1) {
			// Unlike DO NOTHING, this locks a blob that another publish has just stored.
			err := q.exec(ctx, `INSERT INTO blobs SELECT * FROM unnest($1::text[], $2::bytea[])
				ON CONFLICT (sha256) DO UPDATE SET content = excluded.content WHERE false`, batch, contents)
			if err != nil {
				return nil, err
			}
			batch, contents, size = nil, nil, 0
		}
	}
	return hashes, nil
}

// CollectBlobs removes up to limit blobs that no revision refers to, and
// reports how many it looked at. It passes over those that a publish is using.
func (s *Store) CollectBlobs(ctx context.Context, limit int) (n int, err error) {
	err = s.InTx(ctx, func(q *Queries) error {
		hashes, err := all(ctx, q, pgx.RowTo[string], `SELECT sha256 FROM blobs b
			WHERE NOT EXISTS (SELECT FROM revision_blobs r WHERE r.sha256 = b.sha256) LIMIT $1 FOR UPDATE SKIP LOCKED`, limit)
		if err != nil {
			return err
		}
		n = len(hashes)
		return q.deleteUnreferenced(ctx, hashes)
	})
	return n, err
}

// deleteUnreferenced removes those of some locked blobs that no revision refers to.
func (q *Queries) deleteUnreferenced(ctx context.Context, hashes []string) error {
	return q.exec(ctx, `DELETE FROM blobs b WHERE sha256 = ANY($1)
		AND NOT EXISTS (SELECT FROM revision_blobs r WHERE r.sha256 = b.sha256)`, hashes)
}
