package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Contents is a skill, with its default revision and what that revision holds.
type Contents struct {
	Skill    *skill.Skill
	Manifest skill.Manifest
	// Portable is the portable SKILL.md, if it was asked for.
	Portable []byte
}

// Contents is [Queries.Skills] with the files of each default revision.
func (q *Queries) Contents(ctx context.Context, query SkillQuery, portable bool) ([]Contents, error) {
	scan := func(row pgx.CollectableRow) (Contents, error) {
		r, err := scanNamed[struct {
			matchRow
			PortableFile []byte
		}](row)
		s := r.skill()
		s.Default, s.RowBytes = r.revision(), rowBytes(row)
		return Contents{Skill: s, Manifest: r.Manifest, Portable: r.PortableFile}, err
	}
	from, args, err := q.listed(ctx, query)
	if err != nil {
		return nil, err
	}
	withFile := args.add(portable)
	return onePage(ctx, q, scan, selectSkills+`, r.manifest, CASE WHEN `+withFile+` THEN (
		SELECT content FROM blobs WHERE sha256 = coalesce(
			r.named_copies #>> ARRAY[s.name, 'portable', 'sha256'], r.manifest #>> '{portable,sha256}',
			jsonb_path_query_first(r.manifest, '$.files[*] ? (@.path == "SKILL.md")') ->> 'sha256')) END AS portable_file `+from,
		query.planned(args)...)
}
