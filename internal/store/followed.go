package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Followed is a skill as a source's last sync left it. A report holds a list of them
// under the key "followed".
type Followed struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Digest is that of the source's files. It is empty if the source has dropped the skill.
	Digest  string `json:"digest"`
	Outcome string `json:"outcome"`
	// Returns is set if the sync asked that an earlier revision be served again.
	Returns bool `json:"returns"`
}

// FollowedSkill is a [Followed] with what the registry has of it at present.
type FollowedSkill struct {
	Followed
	// State is the state asked for of the live skill of that name, and is empty if there is none.
	State skill.State
	// Pruned is true if the name's source has dropped it, and that has taken effect.
	Pruned bool
	// DefaultNumber is 0 if there is no default revision. The next two describe that revision.
	DefaultNumber                      int
	DefaultAuthor, DefaultImportSource string
	// Number is that of the latest revision under that name with the source's files, or 0.
	// The fields after it describe that revision.
	Number       int
	Status       skill.Status
	StatusReason string
	// OfLiveSkill is false for a revision of a deleted skill.
	OfLiveSkill, Deleted, Purged bool
	// Request is the live skill's, if it has one, and waits under revision RequestNumber.
	Request       *skill.Request
	RequestNumber int
	// OtherOwner is the source that owns the name, if that is another one.
	OtherOwner string
	// Renamed is true if the name is a former one. The other fields then describe the skill that it leads to,
	// unless Moved says that this has left the namespace.
	Renamed, Moved bool
}

// FollowedSkills returns the present facts about the skills in a source's report. It leaves
// out those whose files are served as the sync left them, which are usually nearly all.
func (q *Queries) FollowedSkills(ctx context.Context, sourceID int64) ([]FollowedSkill, error) {
	return all(ctx, q, pgx.RowToStructByPos[FollowedSkill], `
		SELECT f.name, f.path, f.digest, f.outcome, f.returns, coalesce(s.target_state, ''), coalesce(n.pruned, false),
			coalesce(d.number, 0), coalesce(d.author, ''), coalesce(d.import_source, ''),
			coalesce(r.number, 0), coalesce(r.status, ''), coalesce(r.status_reason, ''),
			coalesce(r.skill_id = s.id, false), r.deleted_at IS NOT NULL, r.purged_at IS NOT NULL, asked.request, coalesce(asked.number, 0),
			coalesce((SELECT name FROM git_sources WHERE id = n.owner_id AND id <> g.id), ''),
			led.id IS NOT NULL, coalesce(led.namespace_id <> g.namespace_id, false)
		FROM git_sources g
		CROSS JOIN jsonb_to_recordset(g.report -> 'followed') AS f (name text, path text, digest text, outcome text, returns boolean)
		LEFT JOIN (`+leadingNames(`'namespace', (SELECT namespace_id FROM git_sources WHERE id = $1)`)+`) former ON former.name = f.name
		LEFT JOIN skills led ON led.id = former.id
		CROSS JOIN LATERAL (SELECT CASE WHEN led.namespace_id = g.namespace_id THEN led.name ELSE f.name END) present (name)
		LEFT JOIN skill_names n ON n.namespace_id = g.namespace_id AND n.name = present.name
		LEFT JOIN skills s ON s.namespace_id = g.namespace_id AND s.name = present.name AND s.deleted_at IS NULL
		LEFT JOIN revisions d ON d.skill_id = s.id AND d.number = s.default_number
		LEFT JOIN revisions asked ON asked.skill_id = s.id AND asked.request IS NOT NULL
		LEFT JOIN LATERAL (
			SELECT skill_id, number, status, status_reason, deleted_at, purged_at
			FROM revisions WHERE digest = f.digest AND skill_id IN (
				SELECT s.id
				UNION ALL SELECT id FROM skills WHERE namespace_id = g.namespace_id AND name = f.name AND deleted_at IS NOT NULL)
			ORDER BY (id = d.id) IS TRUE DESC, number DESC LIMIT 1) r ON true
		WHERE g.id = $1 AND (d.digest = f.digest AND d.status = 'available' AND s.state IN ('active', 'deprecated')
			AND NOT n.pruned AND asked.id IS NULL AND f.outcome <> 'pending') IS NOT TRUE
		ORDER BY f.name`, plannedAfresh, sourceID)
}

// RejectedRemovals returns the names of the live skills whose removal by an import's source was rejected.
func (q *Queries) RejectedRemovals(ctx context.Context, namespace int64, importSource string) ([]string, error) {
	return all(ctx, q, pgx.RowTo[string], `SELECT s.name FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE r.request IS NOT NULL AND r.request @> jsonb_build_object('kind', 'removal', 'rejected', true, 'importSource', $2::text)
			AND s.namespace_id = $1 AND s.deleted_at IS NULL ORDER BY s.name`, namespace, importSource)
}

// WithdrawalsDigest returns a digest that changes whenever files are withdrawn from a
// namespace, or a withdrawal is lifted. It is never empty.
func (q *Queries) WithdrawalsDigest(ctx context.Context, namespace int64) (string, error) {
	return one(ctx, q, pgx.RowTo[string], `
		SELECT encode(sha256(convert_to(coalesce(string_agg(item, ' ' ORDER BY item), ''), 'UTF8')), 'hex')
		FROM (
			SELECT r.id || r.status FROM revisions r JOIN skills s ON s.id = r.skill_id
			WHERE s.namespace_id = $1 AND (r.status IN ('quarantined', 'yanked') OR r.purged_at IS NOT NULL)
			UNION ALL SELECT 'erased ' || digest FROM withdrawn_files WHERE namespace_id = $1
			UNION ALL SELECT 'recalled ' || digest FROM barred_digests) withdrawn (item)`, namespace)
}
