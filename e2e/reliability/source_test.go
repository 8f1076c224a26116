package reliability

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

func TestReplicasFollowASource(t *testing.T) {
	t.Parallel()
	url, repo, hook := testdb.Migrated(t), rt.NewRepository(t), rt.NewReceiver(t)
	var replicas []*daemon
	for range 3 {
		d := newDaemon(t, "--database-url", url, "--embedding-model", "none", "--outbound-allow", repo.URL, "--outbound-allow", hook.URL)
		d.env = append(d.env, "PATH="+t.TempDir(), "TMPDIR="+t.TempDir()) // There is no git on that path.
		d.launch()
		replicas = append(replicas, d)
	}
	for _, d := range replicas {
		d.awaitReady()
	}
	ctx, turn := t.Context(), 0
	next := func() *daemon { turn++; return replicas[turn%len(replicas)] }
	settled := func() (s *pb.Source) {
		t.Helper()
		eventually(t, "the sync has ended", func() (err error) {
			if s, err = next().GetSource(ctx, &pb.GetSourceRequest{Namespace: namespace, Name: "up"}); err == nil && s.Syncing {
				return errors.New("it is syncing")
			}
			return err
		})
		return s
	}
	// Every replica is asked at once.
	request := func() {
		for _, d := range replicas {
			must(d.SyncSource(ctx, &pb.SyncSourceRequest{Namespace: namespace, Name: "up"}))(t)
		}
	}
	finds := func(commit, want string) {
		t.Helper()
		request()
		if s := settled(); skill.Tally(s.Counts) != want || s.LastCommit != commit || s.LastError != "" {
			t.Fatalf("want %q at %s, got %v", want, commit, s)
		}
	}
	serves := func(name, want string) {
		t.Helper()
		for _, d := range replicas {
			if got := must(d.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: namespace, Ref: name}))(t).Instructions; got != want {
				t.Errorf("%s serves %q, want %q", name, got, want)
			}
		}
	}
	edition := func(text string) map[string]string {
		files := map[string]string{}
		for i := range 10 {
			files[fmt.Sprintf("s%d/SKILL.md", i)] = rt.SkillMD(fmt.Sprint("s", i), text)
		}
		return files
	}

	hook.Secret.Store(&must(next().CreateWebhook(ctx, &pb.CreateWebhookRequest{Namespace: namespace, Url: hook.URL}))(t).Secret)
	first := repo.Commit(edition("one"))
	must(next().CreateSource(ctx, &pb.CreateSourceRequest{Namespace: namespace, Name: "up", Url: repo.URL}))(t)
	finds(first, "10 published")
	finds(repo.Commit(map[string]string{"s1/SKILL.md": rt.SkillMD("s1", "two")}), "1 published, 9 unchanged")
	serves("s1", "two")
	finds(repo.Commit(map[string]string{"s2": ""}), "9 unchanged, 1 deprecated")

	repo.Git("checkout", "--orphan", "rewritten", first)
	forced := repo.Commit(map[string]string{"s3/SKILL.md": rt.SkillMD("s3", "forced")})
	repo.Git("branch", "--force", "--move", "main")
	finds(forced, "1 published, 2 restored, 7 unchanged")
	serves("s1", "one")

	repo.Intercept.Store(new(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusBadGateway); return true }))
	changes := func() int64 { return value[int64](t, url, `SELECT catalog_seq FROM head`) }
	before := changes()
	if request(); !strings.Contains(settled().LastError, "502") || changes() != before ||
		!strings.Contains(next().body("/metrics"), "skillreg_sources_stale 1") {
		t.Errorf("an outage gives %v, and %d changes", settled(), changes()-before)
	}
	hook.Await(t, "source.fail", 1)
	repo.Intercept.Store(nil)
	if downloads := repo.Downloads.Load(); downloads != 4 {
		t.Errorf("four commits took %d downloads", downloads)
	}

	// The next sync stops part-way, at a name that is locked. Its replica is the one
	// whose temporary folder has the checkout.
	blocker := must(pgx.Connect(ctx, url))(t)
	must(blocker.Exec(ctx, `BEGIN; SELECT FROM skill_names WHERE name = 's5' FOR UPDATE`))(t)
	last := repo.Commit(edition("last"))
	request()
	(&postgres{t, url}).await("the sync is part-way", `SELECT count(*) = 9 FROM revisions WHERE instructions = 'last'`)
	victim := slices.IndexFunc(replicas, func(d *daemon) bool {
		return len(must(os.ReadDir(strings.TrimPrefix(d.env[len(d.env)-1], "TMPDIR=")))(t)) > 0
	})
	replicas[victim].signal(syscall.SIGKILL)
	replicas = slices.Delete(replicas, victim, victim+1)
	must(0, blocker.Close(ctx))(t)
	if s := settled(); s.LastCommit != last || skill.Tally(s.Counts) != "1 published, 9 unchanged" {
		t.Errorf("after the kill the source is %v", s)
	}
	for i := range 10 {
		serves(fmt.Sprint("s", i), "last")
	}
	const revisions = 10 + 1 + 1 + 10
	if stored := value[int](t, url, `SELECT count(*) FROM revisions`); stored != revisions {
		t.Errorf("%d revisions are stored, want %d", stored, revisions)
	}
	rt.Eventually(t, "every publish to be delivered", func() bool {
		ids := map[string]bool{}
		for _, m := range hook.Got("skill.publish") {
			ids[m.ID] = true
		}
		return len(ids) == revisions
	})
}
