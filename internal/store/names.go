package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// NameRecord is what outlives the skills of one name in one namespace.
type NameRecord struct {
	NamespaceID int64
	Name        string
	// LastNumber is the highest revision number given out.
	LastNumber int
	// ImportSource and ImportDigest say where the last import came from, and which files it brought.
	ImportSource string
	ImportDigest string
	// Pruned is true if the skill's source has dropped it, and that has taken effect.
	Pruned bool
	// OwnerID is the git source that owns the name, if that source still exists.
	OwnerID int64
	// Released is true if that source has dropped the skill, whether or not that has taken effect.
	Released bool
	// ImportName is what the last import called the skill, if that is one of its former names.
	ImportName string
}

// LockName returns a name's record, making one if need be, and holds off other
// writes to that name until the transaction ends. It also keeps the namespace from
// being deleted meanwhile, and fails with [ErrNoRow] if it has been.
func (q *Queries) LockName(ctx context.Context, namespace int64, name string) (NameRecord, error) {
	return one(ctx, q, pgx.RowToStructByPos[NameRecord], `
		INSERT INTO skill_names (namespace_id, name) SELECT id, $2 FROM namespaces WHERE id = $1 FOR KEY SHARE
		ON CONFLICT (namespace_id, name) DO UPDATE SET pruned = skill_names.pruned
		RETURNING namespace_id, name, last_number, import_source, import_digest, pruned, owner_id, released, import_name`, namespace, name)
}

// SaveName stores a locked name's record.
func (q *Queries) SaveName(ctx context.Context, n NameRecord) error {
	return q.exec(ctx, `UPDATE skill_names SET last_number = $3, import_source = $4, import_digest = $5, pruned = $6, owner_id = $7,
		released = $8, import_name = $9 WHERE namespace_id = $1 AND name = $2`,
		n.NamespaceID, n.Name, n.LastNumber, n.ImportSource, n.ImportDigest, n.Pruned, n.OwnerID, n.Released, n.ImportName)
}

// ImportedName is a live skill, as its last import left it.
type ImportedName struct {
	Name string
	// Digest is empty if an import of any files would have something to do.
	Digest string
	// Path is the folder that its latest import came from.
	Path string
	// Served is true if it is served and has not been pruned. Pending is true if the source
	// has a revision of it waiting, or has made a request.
	Served, Pending bool
	// Held is true if the source owns the name, and has not released it.
	Held bool
	// ImportName is as in [NameRecord].
	ImportName string
	// Brought is true if its last import was from the source, has not been pruned and is more than
	// a proposal. Unlike Served, it holds for a skill that has been disabled or has no default revision.
	Brought bool
	// Described is of the revision that has the files of its last import, or is nil.
	Described *Described
}

// Described is what a revision has from its repository beside its files.
type Described struct {
	Plugins skill.Plugins `json:"plugins"`
	// Capabilities has only the licence. StatedLicense is what the frontmatter says of that.
	skill.Capabilities
	StatedLicense string `json:"statedLicense"`
}

// ImportedNames returns the skills last imported from source and not pruned since,
// and those of which source has a revision waiting or has made a request. If source is a git
// source, ownerID is its ID, and the names that it holds are returned too.
func (q *Queries) ImportedNames(ctx context.Context, namespace int64, source string, ownerID int64) ([]ImportedName, error) {
	return all(ctx, q, pgx.RowToStructByPos[ImportedName], `
		SELECT name, CASE WHEN own AND (held OR $3::bigint = 0) AND asked IS DISTINCT FROM 'removal' AND NOT renaming
				THEN n.import_digest ELSE '' END,
			coalesce((SELECT origin_path FROM revisions WHERE skill_id = s.id AND origin_path <> '' ORDER BY number DESC LIMIT 1), ''),
			own AND s.state IN ('active', 'deprecated'), pending OR asked IS NOT NULL, held, n.import_name,
			own AND s.proposers = '{}',
			(SELECT jsonb_build_object('plugins', plugin, 'license', capabilities -> 'license',
					'licenseFrom', capabilities -> 'licenseFrom', 'statedLicense', frontmatter ->> 'license')
				FROM revisions WHERE skill_id = s.id AND digest = n.import_digest AND purged_at IS NULL ORDER BY number DESC LIMIT 1)
		FROM skill_names n JOIN skills s USING (namespace_id, name), LATERAL (SELECT n.import_source = $2 AND NOT n.pruned AS own,
			$3 <> 0 AND n.owner_id = $3 AND NOT n.released AS held,
			EXISTS (SELECT FROM revisions r WHERE r.skill_id = s.id AND `+isPending+` AND r.import_source = $2) AS pending,
			EXISTS (SELECT FROM revisions r WHERE r.skill_id = s.id AND `+isWaiting+`
				AND (r.renames_to <> '' OR r.request ? 'newName')) AS renaming,
			(SELECT request ->> 'kind' FROM revisions
				WHERE skill_id = s.id AND request IS NOT NULL AND request ->> 'importSource' = $2) AS asked) has
		WHERE namespace_id = $1 AND s.deleted_at IS NULL AND (own OR held OR pending OR asked IS NOT NULL) ORDER BY name`,
		namespace, source, ownerID)
}

// LastImport is a live skill, with the source and digest of its last import.
type LastImport struct {
	Skill          *skill.Skill
	Source, Digest string
}

// LastImports returns, up to a page's bytes, those of some skills that have been
// imported, and have neither been pruned since nor have a request.
func (q *Queries) LastImports(ctx context.Context, namespace int64, names []string) ([]LastImport, error) {
	scan := func(row pgx.CollectableRow) (LastImport, error) {
		r, err := scanNamed[struct {
			matchRow
			LastSource, LastDigest string
		}](row)
		s := r.skill()
		s.Default, s.RowBytes = r.revision(), rowBytes(row)
		return LastImport{s, r.LastSource, r.LastDigest}, err
	}
	return onePage(ctx, q, scan, selectSkills+`, n.import_source AS last_source, n.import_digest AS last_digest
		FROM skill_names n JOIN skills s USING (namespace_id, name)`+joinDefault+`
		WHERE n.namespace_id = $1 AND n.name = ANY($2) AND n.import_source <> '' AND NOT n.pruned AND s.deleted_at IS NULL
			AND NOT EXISTS (SELECT FROM revisions WHERE skill_id = s.id AND request IS NOT NULL)`,
		plannedAfresh, namespace, list(names))
}

// ImportedAs reports whether the skill with a name was last imported from source, under a former name.
func (q *Queries) ImportedAs(ctx context.Context, name skill.Address, source, former string) (bool, error) {
	return one(ctx, q, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM skill_names
		WHERE namespace_id = $1 AND name = $2 AND import_source = $3 AND import_name = $4)`, name.NamespaceID, name.Name, source, former)
}

// ImportedRevision is a skill's latest revision from an import.
type ImportedRevision struct {
	ID                         int64
	Name, Path, NamelessDigest string
}

// LatestImported returns, for each of some live skills, the revision with the files that source last brought
// or, if that has gone, the latest that it brought.
func (q *Queries) LatestImported(ctx context.Context, namespace int64, source string, names []string) ([]ImportedRevision, error) {
	return all(ctx, q, pgx.RowToStructByPos[ImportedRevision], `SELECT DISTINCT ON (name) r.id, name, r.origin_path, r.nameless_digest
		FROM skill_names n JOIN skills s USING (namespace_id, name) JOIN revisions r ON r.skill_id = s.id
		WHERE namespace_id = $1 AND name = ANY($3) AND s.deleted_at IS NULL AND r.purged_at IS NULL
			AND (r.import_source = $2 OR r.digest = n.import_digest)
		ORDER BY name, r.digest = n.import_digest DESC, r.number DESC`, plannedAfresh, namespace, source, names)
}

// UsedNames returns those of some names that a skill has had. Each maps to the present name of the
// skill of that namespace to which it leads as a former name, or to "".
func (q *Queries) UsedNames(ctx context.Context, namespace int64, names []string) (map[string]string, error) {
	return one(ctx, q, pgx.RowTo[map[string]string], `SELECT coalesce(jsonb_object_agg(n.name, coalesce(s.name, '')), '{}')
		FROM skill_names n LEFT JOIN (`+leadingNames(`'namespace', $1::bigint`)+`) f USING (namespace_id, name)
		LEFT JOIN skills s ON s.id = f.id AND s.namespace_id = $1
		WHERE n.namespace_id = $1 AND n.name = ANY($2) AND n.last_number > 0`, plannedAfresh, namespace, list(names))
}
