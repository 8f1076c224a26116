package backup_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/backup"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

func open(t *testing.T, url string) *store.Store {
	t.Helper()
	db := rt.Call(store.Open(t.Context(), url)).OK(t)
	t.Cleanup(db.Close)
	return db
}

func export(t *testing.T, url string) string {
	t.Helper()
	var buffer bytes.Buffer
	rt.Call(backup.Export(t.Context(), open(t, url), &buffer)).OK(t)
	return save(t, buffer.Bytes())
}

func save(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "export.zip")
	rt.Call(0, os.WriteFile(path, content, 0o600)).OK(t)
	return path
}

func restore(t *testing.T, path, url string) error {
	t.Helper()
	file, err := backup.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Restore(t.Context(), open(t, url))
}

// restored returns a daemon on a new database filled from an export.
func restored(t *testing.T, path, adminToken string, options ...rt.Option) *rt.Server {
	t.Helper()
	url := testdb.Empty(t)
	rt.Call(0, restore(t, path, url)).OK(t)
	s := rt.New(t, append(options, func(c *daemon.Config) { c.DatabaseURL, c.AdminToken = url, "" })...)
	s.AdminToken = adminToken
	return s
}

func damage(t *testing.T, url string) (found []string) {
	t.Helper()
	rt.Call(backup.Verify(t.Context(), open(t, url), func(d backup.Damage) { found = append(found, d.Ref+": "+d.Problem) })).OK(t)
	return found
}

func query(t *testing.T, url, sql string) []string {
	t.Helper()
	conn := rt.Call(pgx.Connect(t.Context(), url)).OK(t)
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), sql)
	return rt.Call(pgx.CollectRows(rows, pgx.RowTo[string])).OK(t)
}

func TestRestoredRegistryIsTheSame(t *testing.T) {
	t.Parallel()
	source := rt.New(t)
	readerToken := populate(t, source)
	path := export(t, source.Config.DatabaseURL)
	copied := restored(t, path, source.AdminToken)

	if got, want := observe(t, copied, readerToken), observe(t, source, readerToken); got != want {
		t.Errorf("the copy answers\n%s\nand the source\n%s", got, want)
	}
	for _, text := range []string{"give a customer their money back", "write up a meeting", "周报"} {
		search := func(s *rt.Server) string {
			reply := s.HTTP(t, "POST", "/api/v1/namespaces/-/skills:search", s.AdminToken, fmt.Sprintf(`{"query":%q,"minScore":0}`, text))
			if !strings.Contains(reply.Body, `"score"`) || strings.Contains(reply.Body, "true") {
				t.Fatalf("searching for %q gave %s", text, reply.Body)
			}
			return reply.Body
		}
		if got, want := search(copied), search(source); got != want {
			t.Errorf("the copy finds\n%s\nand the source\n%s", got, want)
		}
	}

	file := rt.Call(backup.Open(path)).OK(t)
	defer file.Close()
	for _, table := range query(t, source.Config.DatabaseURL,
		`SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'schema_versions'`) {
		if !slices.ContainsFunc(file.Tables, func(d store.DumpedTable) bool { return d.Name == table }) {
			t.Errorf("table %s is not exported", table)
		}
	}
	const indexes = `SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1`
	if got, want := query(t, copied.Config.DatabaseURL, indexes), query(t, source.Config.DatabaseURL, indexes); !slices.Equal(got, want) {
		t.Errorf("the copy has the indexes\n%q\nand the source\n%q", got, want)
	}
	carriesOn(t, copied)
}

func TestExportAndSweepBesideLivePublishes(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	ctx, stop := context.WithCancel(t.Context())
	var busy sync.WaitGroup
	for writer := range 3 {
		busy.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				// The writers share a file, which the purges then leave without a reference.
				shared := skill.File{Path: "references/shared.md", Content: fmt.Append(nil, "shared ", min(i, 1))}
				name := fmt.Sprint("skill-", writer)
				published, err := s.Client.PublishSkill(s.Admin(t),
					rt.Inline("default", name, "A skill.", fmt.Sprint(name, " text ", i), shared))
				if err == nil && i > 0 {
					_, err = s.Client.PurgeRevision(s.Admin(t), &pb.PurgeRevisionRequest{
						Namespace: "default", Name: name, Revision: fmt.Sprint(published.GetRevision().GetNumber()),
					})
				}
				if err == nil {
					err = s.Curator.Sweep(t.Context())
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	rt.Eventually(t, "some publishes", func() bool { return len(query(t, s.Config.DatabaseURL, `SELECT digest FROM revisions`)) > 20 })
	path := export(t, s.Config.DatabaseURL)
	if found := damage(t, s.Config.DatabaseURL); found != nil {
		t.Errorf("beside live writes, verify finds %q", found)
	}
	stop()
	busy.Wait()

	url := testdb.Empty(t)
	rt.Call(0, restore(t, path, url)).OK(t)
	if found := damage(t, url); found != nil {
		t.Errorf("in the copy, verify finds %q", found)
	}
	counts := query(t, url, `SELECT count(*)::text FROM revisions UNION ALL SELECT sum(last_number)::text FROM skill_names
		UNION ALL SELECT count(*)::text FROM audit_events WHERE action = 'skill.publish'`)
	if counts[0] != counts[1] || counts[0] != counts[2] {
		t.Errorf("revisions, numbers given out and audited publishes count %v, so the export is not of one moment", counts)
	}
}

func TestCollectingSparesTheFilesOfAPublishUnderWay(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	url := s.Config.DatabaseURL
	begin := func(sql string) pgx.Tx {
		conn := rt.Call(pgx.Connect(t.Context(), url)).OK(t)
		t.Cleanup(func() { conn.Close(context.Background()) })
		tx := rt.Call(conn.Begin(t.Context())).OK(t)
		rt.Call(tx.Exec(t.Context(), sql)).OK(t)
		return tx
	}
	publishWaitsFor := func(lock string) {
		rt.Eventually(t, "a wait for a "+lock, func() bool {
			return len(query(t, url,
				`SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event = '`+lock+`'`)) > 0
		})
	}
	const orphans = `INSERT INTO blobs SELECT encode(sha256(b), 'hex'), b FROM unnest('{%s}'::bytea[]) AS b`
	// The publish finds one of its files stored. The other is stored by the time
	// that it comes to store it.
	query(t, url, fmt.Sprintf(orphans, "early,unused"))
	storing, holding := begin(fmt.Sprintf(orphans, "late")), begin(`LOCK revisions IN SHARE MODE`)
	published := make(chan error, 1)
	go func() {
		_, err := s.Client.PublishSkill(s.Admin(t), rt.Inline("default", "notes", "A skill.", "text",
			skill.File{Path: "early.md", Content: []byte("early")}, skill.File{Path: "late.md", Content: []byte("late")}))
		published <- err
	}()
	publishWaitsFor("transactionid")
	rt.Call(0, storing.Commit(t.Context())).OK(t)
	publishWaitsFor("relation")
	if n := rt.Call(open(t, url).CollectBlobs(t.Context(), 100)).OK(t); n != 1 {
		t.Errorf("collected %d files, want only the unused one", n)
	}
	rt.Call(0, holding.Commit(t.Context())).OK(t)
	rt.Call(0, <-published).OK(t)
	if found := damage(t, url); found != nil {
		t.Errorf("verify finds %q", found)
	}
}

func TestDumpIsOfOneMoment(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	s.Publish(t, "default", "before", "A skill.", "text")
	dump := rt.Call(open(t, s.Config.DatabaseURL).Dump(t.Context(), func(table string) (io.Writer, error) {
		s.Publish(t, "default", "during "+table, "A skill.", "text")
		return io.Discard, nil
	})).OK(t)
	for _, table := range []string{"skill_names", "skills", "revisions"} {
		if n := (backup.Manifest{Dump: dump}).Rows(table); n != 1 {
			t.Errorf("%s has %d rows, want the one from before the dump", table, n)
		}
	}
}

func TestADaemonRefusesANewerSchema(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	query(t, s.Config.DatabaseURL,
		`INSERT INTO schema_versions (version_id, is_applied) SELECT max(version_id) + 1, true FROM schema_versions`)
	d, err := daemon.Start(t.Context(), s.Config)
	if err == nil {
		err = d.Stop(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "run a newer registryd") {
		t.Errorf("starting gave %v", err)
	}
}

func TestRestoreRefusals(t *testing.T) {
	t.Parallel()
	source := rt.New(t, rt.KeywordsOnly)
	source.Publish(t, "default", "notes", "Takes notes.", "text")
	path := export(t, source.Config.DatabaseURL)
	whole := rt.Call(os.ReadFile(path)).OK(t)

	flipped := bytes.Clone(whole)
	for _, entry := range rt.Call(zip.NewReader(bytes.NewReader(whole), int64(len(whole)))).OK(t).File {
		if entry.Name == "tables/blobs.tsv" {
			flipped[rt.Call(entry.DataOffset()).OK(t)+int64(entry.CompressedSize64/2)] ^= 1
		}
	}
	manifestOnly := func(manifest string) string {
		var buffer bytes.Buffer
		archive := zip.NewWriter(&buffer)
		fmt.Fprint(rt.Call(archive.Create("manifest.json")).OK(t), manifest)
		rt.Call(0, archive.Close()).OK(t)
		return save(t, buffer.Bytes())
	}
	target := testdb.Empty(t)
	for _, c := range []struct{ path, url, want string }{
		{path, source.Config.DatabaseURL, "already holds a registry"},
		{save(t, whole[:len(whole)/2]), target, "not a whole export"},
		{manifestOnly(`{"format":"skillreg-export-v2"}`), target, "its format is"},
		{manifestOnly(`{"format":"skillreg-export-v1","schema":9999}`), target, "run a newer registryd"},
		{save(t, flipped), target, "restore table blobs"},
	} {
		if err := restore(t, c.path, c.url); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	// None of those left anything behind.
	rt.Call(0, restore(t, path, target)).OK(t)
}

func TestVerifyNamesWhatIsDamaged(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	url := s.Config.DatabaseURL
	for _, name := range []string{"altered", "archive", "instructions", "manifest", "missing", "sound", "tagged"} {
		s.Publish(t, "default", name, "A skill.", "text", skill.File{Path: "references/a.md", Content: []byte(name)})
	}
	if found := damage(t, url); found != nil {
		t.Fatalf("before any damage, verify finds %q", found)
	}
	of := func(name string) string { return ` (SELECT id FROM skills WHERE name = '` + name + `')` }
	query(t, url, `UPDATE blobs SET content = 'Altered' WHERE content = 'altered'`)
	query(t, url, `UPDATE blobs SET content = content || '!'
		WHERE sha256 = (SELECT archive_sha256 FROM revisions WHERE skill_id =`+of("archive")+`)`)
	query(t, url, `UPDATE revisions SET instructions = 'other' WHERE skill_id =`+of("instructions"))
	query(t, url, `UPDATE revisions SET manifest = manifest #- '{files,1}' WHERE skill_id =`+of("manifest"))
	query(t, url, `DELETE FROM revision_blobs WHERE sha256 = encode(sha256('missing'), 'hex')`)
	query(t, url, `UPDATE skills SET tags = '{"stable": 7}' WHERE name = 'tagged'`)
	want := []string{
		`default/altered@1: file "references/a.md" does not match its hash`,
		`default/archive@1: the archive does not match its hash`,
		`default/instructions@1: the stored instructions or description differ from SKILL.md`,
		`default/manifest@1: the list of files does not match the digest`,
		`default/missing@1: file "references/a.md" is missing`,
		`default/tagged@stable: points at no revision`,
	}
	if found := damage(t, url); !slices.Equal(found, want) {
		t.Errorf("verify finds\n%s", strings.Join(found, "\n"))
	}
}
