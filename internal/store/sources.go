package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
)

// Source is a row of git_sources, without its report. Its fields are in the order
// of sourceColumns.
type Source struct {
	ID, NamespaceID int64
	UID, Name       string
	Settings        json.RawMessage
	// Token and HookSecret are sealed. Token is nil for a public repository.
	Token, HookSecret []byte
	Version           int64
	CreatedAt         time.Time
	// Requested counts the syncs asked for, and Completed those of them that have been
	// answered. Due is true while one of those, or a scheduled one, has yet to finish.
	Requested, Completed     int64
	Due                      bool
	NextSyncAt               *time.Time
	SyncedVersion            int64
	LastCommit               string
	LastAttempt, LastSuccess *time.Time
	LastError                string
	// UpToDate is true if the last sync found the commit of the one before.
	UpToDate bool
	Counts   map[string]int
	// FollowedRef is what its ref last turned out to be, such as refs/tags/v1 for v1.
	FollowedRef string
	// ChosenBy are the last principal to set its address or ref, and the last to set anything that chooses its files.
	ChosenBy []string
	// ReadAt is when the row was read, by the database's clock.
	ReadAt time.Time
}

const (
	syncDue       = `(requested > completed OR coalesce(next_sync_at <= now(), false))`
	sourceColumns = `id, namespace_id, uid::text, name, settings, token, hook_secret, version, created_at, requested,
		completed, ` + syncDue + `,
		next_sync_at, synced_version, last_commit, last_attempt_at, last_success_at, last_error, up_to_date, counts, followed_ref,
		chosen_by, now()`
	unclaimed = `coalesce(queued_until < now(), true)`
)

var scanSource = pgx.RowToAddrOfStructByPos[Source]

// SourceByID returns a source.
func (q *Queries) SourceByID(ctx context.Context, id int64) (*Source, error) {
	return one(ctx, q, scanSource, `SELECT `+sourceColumns+` FROM git_sources WHERE id = $1`, id)
}

// SourceNamed returns a source by its namespace's name and its own.
func (q *Queries) SourceNamed(ctx context.Context, namespace, name string) (*Source, error) {
	return one(ctx, q, scanSource, `SELECT `+sourceColumns+` FROM git_sources
		WHERE namespace_id = (SELECT id FROM namespaces WHERE name = $1) AND name = $2`, namespace, name)
}

// SourceName returns a source's name.
func (q *Queries) SourceName(ctx context.Context, id int64) (string, error) {
	return one(ctx, q, pgx.RowTo[string], `SELECT name FROM git_sources WHERE id = $1`, id)
}

// SourcesWithToken names the first of a namespace's sources that have a token.
func (q *Queries) SourcesWithToken(ctx context.Context, namespace int64, limit int) ([]string, error) {
	return all(ctx, q, pgx.RowTo[string], `SELECT name FROM git_sources WHERE namespace_id = $1 AND token IS NOT NULL
		ORDER BY name LIMIT $2`,
		namespace, limit)
}

// SourceReport returns what a source's last whole sync did, without the long list
// that [Queries.FollowedSkills] reads.
func (q *Queries) SourceReport(ctx context.Context, id int64) (json.RawMessage, error) {
	return one(ctx, q, pgx.RowTo[json.RawMessage], `SELECT report - 'followed' FROM git_sources WHERE id = $1`, id)
}

// Sources lists a namespace's sources that follow a name, up to a page's bytes.
func (q *Queries) Sources(ctx context.Context, namespace int64, after string, limit int) ([]*Source, error) {
	return onePage(ctx, q, scanSource, `SELECT `+sourceColumns+` FROM git_sources WHERE namespace_id = $1 AND name > $2
		ORDER BY name LIMIT $3`,
		namespace, after, limit)
}

// CountSources counts a namespace's sources.
func (q *Queries) CountSources(ctx context.Context, namespace int64) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM git_sources WHERE namespace_id = $1`, namespace)
}

// CountStaleSources counts the sources whose last sync failed, or whose next is
// overdue by more than grace.
func (q *Queries) CountStaleSources(ctx context.Context, grace time.Duration) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM git_sources WHERE last_error <> '' OR next_sync_at < now() - $1::interval`,
		grace)
}

// InsertSource stores a new source, whose first sync is then due, or fails with [ErrDuplicate].
func (q *Queries) InsertSource(ctx context.Context, s *Source) (*Source, error) {
	return one(ctx, q, scanSource, `INSERT INTO git_sources (namespace_id, name, settings, token, hook_secret, chosen_by)
		VALUES ($1, $2, $3, $4, $5, $6) RETURNING `+sourceColumns, s.NamespaceID, s.Name, s.Settings, s.Token, s.HookSecret, s.ChosenBy)
}

// SaveSource stores a source's settings and secrets, and makes a sync due.
func (q *Queries) SaveSource(ctx context.Context, s *Source) (*Source, error) {
	return one(ctx, q, scanSource, `UPDATE git_sources SET settings = $2, token = $3, hook_secret = $4, chosen_by = $5,
		version = version + 1, requested = requested + 1
		WHERE id = $1 RETURNING `+sourceColumns, s.ID, s.Settings, s.Token, s.HookSecret, s.ChosenBy)
}

// DeleteSource removes a source.
func (q *Queries) DeleteSource(ctx context.Context, id int64) error {
	return q.exec(ctx, `DELETE FROM git_sources WHERE id = $1`, id)
}

// RequestSync makes a sync due. With force, it is a whole one even at the same commit.
func (s *Store) RequestSync(ctx context.Context, id int64, force bool) (source *Source, err error) {
	err = s.InTx(ctx, func(q *Queries) (err error) {
		source, err = one(ctx, q, scanSource, `UPDATE git_sources SET requested = requested + 1, version = version + $2::boolean::integer
			WHERE id = $1 RETURNING `+sourceColumns, id, force)
		return err
	})
	return source, err
}

// ClaimDueSources returns some sources whose sync is due, and claims them for a term.
func (s *Store) ClaimDueSources(ctx context.Context, term time.Duration, limit int) ([]int64, error) {
	return claim[int64](ctx, s, "git_sources", term,
		`SELECT id FROM git_sources WHERE `+syncDue+` AND `+unclaimed+` ORDER BY last_attempt_at NULLS FIRST LIMIT $1`, limit)
}

// claim sets queued_until on the rows of a table that a query finds, and returns
// those that no other replica claimed first. It writes only if there are any.
func claim[ID any](ctx context.Context, s *Store, table string, term time.Duration, due string, args ...any) ([]ID, error) {
	ids, err := all(ctx, &s.Queries, pgx.RowTo[ID], due, args...)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	err = s.InTx(ctx, func(q *Queries) (err error) {
		ids, err = all(ctx, q, pgx.RowTo[ID], `UPDATE `+table+` SET queued_until = now() + $2 WHERE id IN (
			SELECT id FROM `+table+` WHERE id = ANY($1) AND `+unclaimed+` FOR UPDATE SKIP LOCKED) RETURNING id`, ids, term)
		return err
	})
	return ids, err
}

// ExtendSourceClaim keeps a source claimed for another term, or with 0 lets it go.
func (s *Store) ExtendSourceClaim(ctx context.Context, id int64, term time.Duration) error {
	return s.execInTx(ctx, `UPDATE git_sources SET queued_until = now() + $2 WHERE id = $1`, id, term)
}

// SyncResult is how a sync of a source ended.
type SyncResult struct {
	// Commit and Report are empty unless it read the repository's files.
	Commit string
	Report json.RawMessage
	Counts map[string]int
	// FollowedRef is empty unless it found out what the source's ref means.
	FollowedRef string
	// Error is empty if it worked.
	Error string
	// Next is how long until the next is due, or 0 for never.
	Next time.Duration
}

// FinishSync records the end of a sync that began with the source as s has it.
func (q *Queries) FinishSync(ctx context.Context, s *Source, r SyncResult) error {
	return q.exec(ctx, `UPDATE git_sources SET completed = $2, queued_until = NULL, next_sync_at = now() + nullif($3::interval, '0'),
			last_attempt_at = now(), last_error = $4, last_success_at = CASE WHEN $4 = '' THEN now() ELSE last_success_at END,
			up_to_date = ($4 = '' AND $5 = ''), last_commit = coalesce(nullif($5, ''), last_commit),
			synced_version = CASE WHEN $5 = '' THEN synced_version ELSE $6 END, report = coalesce($7, report),
			counts = coalesce($8, counts), followed_ref = coalesce(nullif($9, ''), followed_ref)
		WHERE id = $1`, s.ID, s.Requested, r.Next, r.Error, r.Commit, s.Version, r.Report, r.Counts, r.FollowedRef)
}

// ForgetSyncedCommit makes a source's next sync a whole one.
func (s *Store) ForgetSyncedCommit(ctx context.Context, id int64) error {
	return s.execInTx(ctx, `UPDATE git_sources SET synced_version = 0 WHERE id = $1`, id)
}

// NamesChanged reports whether, since a time, a skill of one of those names has changed, or one of them has been freed.
func (q *Queries) NamesChanged(ctx context.Context, namespace int64, names []string, since time.Time) (bool, error) {
	return one(ctx, q, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM skills WHERE namespace_id = $1 AND name = ANY($2) AND updated_at > $3)
		OR EXISTS (SELECT FROM audit_events WHERE action = 'skill.free-name' AND namespace_id = $1 AND skill = ANY($2) AND time > $3)`,
		namespace, names, since)
}

// WakeWaitingSources makes a whole sync due for each source of a namespace that awaits a
// name which its owner no longer holds. A report lists those names under retry.names.
func (s *Store) WakeWaitingSources(ctx context.Context, namespace int64) error {
	return s.execInTx(ctx, `UPDATE git_sources SET synced_version = 0, next_sync_at = now() WHERE id IN (
		SELECT id FROM git_sources g WHERE namespace_id = $1 AND counts ? 'refused' AND EXISTS (
			SELECT FROM jsonb_array_elements_text(g.report #> '{retry,names}') awaited (name)
			JOIN skill_names n ON n.namespace_id = $1 AND n.name = awaited.name
			WHERE n.released OR NOT EXISTS (SELECT FROM git_sources WHERE id = n.owner_id))
		ORDER BY id FOR UPDATE)`, namespace)
}
