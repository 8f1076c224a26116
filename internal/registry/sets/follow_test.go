package sets_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func (tm team) takeLease(source string) string {
	return rt.Call(tm.Client.LeaseImport(tm.AsPublisher, &pb.LeaseImportRequest{Namespace: "team", ImportSource: source})).OK(tm.t).Lease
}

func (tm team) importUnder(lease, instructions string, names ...string) {
	for _, name := range names {
		request := rt.Inline("team", name, "d", instructions)
		request.Lease, request.ImportSource = lease, "up"
		rt.Call(tm.Client.PublishSkill(tm.AsPublisher, request)).OK(tm.t)
	}
}

func (tm team) stagingIs(version int32, want ...string) {
	tm.t.Helper()
	set := tm.get(tm.AsReader, "staging")
	if rt.WantList(tm.t, members(set), want...); set.CurrentVersion != version {
		tm.t.Errorf("the set is at version %d, want %d", set.CurrentVersion, version)
	}
}

func TestAnImportIsOneVersionAndHoldsUpNothingElse(t *testing.T) {
	tm := newTeam(t)
	tm.importUnder("", "one", "gone", "jam", "rice", "tea")
	tm.publish("two", "rice")
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{All: true}, true).OK(t)
	lease, other := tm.takeLease("up"), tm.takeLease("other")
	for _, name := range []string{"jam", "new", "tea"} {
		tm.importUnder(lease, "imported", name)
		tm.stagingIs(1, "gone@1", "jam@1", "rice@2", "tea@1")
	}
	rt.Call(tm.Client.PruneSkills(tm.AsPublisher, &pb.PruneSkillsRequest{
		Namespace: "team", ImportSource: "up", Lease: lease, Keep: []string{"jam", "new", "rice", "tea"},
	})).OK(t)
	tm.importUnder(other, "imported", "later")
	tm.stagingIs(1, "gone@1", "jam@1", "rice@2", "tea@1")

	tm.SetStatusOf("tea@1", "quarantined").OK(t)
	tm.load(tm.AsReader, "team.staging", "tea@1").Fails(t, codes.FailedPrecondition, "")
	tm.SetStatusOf("rice@2", "yanked").OK(t)
	tm.publish("by hand", "mugs")
	before := tm.get(tm.AsReader, "staging").CurrentVersion
	tm.stagingIs(before, "gone@1", "jam@1", "mugs@1", "rice@1", "tea@2")

	rt.Call(tm.Client.LeaseImport(tm.AsPublisher, &pb.LeaseImportRequest{Namespace: "team", Lease: lease, Release: true})).OK(t)
	tm.stagingIs(before+1, "jam@2", "mugs@1", "new@1", "rice@1", "tea@2")

	// The other importer dies, and nobody reads the set.
	tm.Exec(`UPDATE import_leases SET expires_at = now()`)
	rt.Eventually(t, "the set to follow", func() bool { return tm.Exec(`SELECT FROM set_members WHERE name = 'later'`) == 1 })
}

func TestReadsDuringAnImportDoNotChooseAgain(t *testing.T) {
	tm := newTeam(t)
	tm.importUnder("", "one", "tea")
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{All: true}, true).OK(t)
	tm.stagingIs(1, "tea@1")
	// Choosing reads the rule, and listing does not.
	tm.Exec(`CREATE TABLE rules AS SELECT number, rule FROM set_versions; UPDATE set_versions SET rule = '[]'`)
	lease := tm.takeLease("up")
	for _, name := range []string{"jam", "tea"} {
		tm.importUnder(lease, "imported", name)
		if set := rt.Call(tm.Client.ListSets(tm.AsReader, &pb.ListSetsRequest{Namespace: "team"})).OK(t).Sets[0]; set.FollowFaults != nil {
			t.Errorf("it chose again: %q", set.FollowFaults)
		}
	}
	tm.Exec(`UPDATE set_versions v SET rule = r.rule FROM rules r WHERE r.number = v.number`)
	rt.Call(tm.Client.LeaseImport(tm.AsPublisher, &pb.LeaseImportRequest{Namespace: "team", Lease: lease, Release: true})).OK(t)
	tm.stagingIs(2, "jam@1", "tea@2")
}

func TestAnImportDoesNotHideAYank(t *testing.T) {
	tm := newTeam(t)
	tm.importUnder("", "one", "tea")
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{All: true}, true).OK(t)
	lease := tm.takeLease("up")
	tm.stagingIs(1, "tea@1")
	tm.SetStatusOf("tea@1", "yanked").OK(t)
	tm.importUnder(lease, "imported", "tea")
	if got := members(tm.get(tm.AsReader, "staging")); !slices.Equal(got, []string{"tea@2"}) {
		t.Errorf("the members are %q", got)
	}
}

// followingSource returns a team with the source "up", whose plugin "kitchen" has the skill tea.
func followingSource(t *testing.T) (team, *rt.Repository) {
	repo := rt.NewRepository(t)
	tm := team{rt.NewTeam(t, rt.Allow(repo.URL)), t}
	repo.Commit(map[string]string{".claude-plugin/plugin.json": `{"name": "kitchen"}`, "skills/tea/SKILL.md": rt.SkillMD("tea", "one")})
	rt.Call(tm.Client.CreateSource(tm.AsMaintainer, &pb.CreateSourceRequest{Namespace: "team", Name: "up", Url: repo.URL})).OK(t)
	tm.syncSource(func() {})
	return tm, repo
}

func (tm team) syncSource(meanwhile func()) {
	rt.Call(tm.Client.SyncSource(tm.AsMaintainer, &pb.SyncSourceRequest{Namespace: "team", Name: "up"})).OK(tm.t)
	rt.Eventually(tm.t, "the sync", func() bool {
		meanwhile()
		return !rt.Call(tm.Client.GetSource(tm.AsMaintainer, &pb.GetSourceRequest{Namespace: "team", Name: "up"})).OK(tm.t).Syncing
	})
}

func TestASyncIsOneVersionWhileTheSetIsRead(t *testing.T) {
	tm, repo := followingSource(t)
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{Sources: []string{"up"}}, true).OK(t)
	files := map[string]string{}
	for i := range 100 {
		files[fmt.Sprintf("skills/s%d/SKILL.md", i)] = rt.SkillMD(fmt.Sprint("s", i), "one")
	}
	repo.Commit(files)
	tm.syncSource(func() { tm.get(tm.AsReader, "staging") })
	if set := tm.get(tm.AsReader, "staging"); set.CurrentVersion != 2 || len(set.Members) != 101 {
		t.Errorf("version %d has %d members", set.CurrentVersion, len(set.Members))
	}
}

// cannotFollow checks what the API and the console say keeps the set staging from following.
func (tm team) cannotFollow(causes ...string) {
	tm.t.Helper()
	listed := rt.Call(tm.Client.ListSets(tm.AsReader, &pb.ListSetsRequest{Namespace: "team"})).OK(tm.t).Sets[0]
	for _, set := range []*pb.Set{listed, tm.get(tm.AsReader, "staging")} {
		if !slices.EqualFunc(set.FollowFaults, causes, strings.Contains) {
			tm.t.Errorf("the faults are %q, want %q", set.FollowFaults, causes)
		}
	}
	visitor := consoletest.SignedIn(tm.t, tm.Server, tm.AdminToken)
	page, list := visitor.Get("/ui/namespaces/team/sets/staging").Is(http.StatusOK, causes...), visitor.Get("/ui/namespaces/team/sets")
	if causes == nil {
		page.Lacks("cannot follow")
	} else {
		list.Is(http.StatusOK, "cannot follow")
	}
}

func TestASetSaysThatItsSourceFailsOrIsGone(t *testing.T) {
	tm, repo := followingSource(t)
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{Sources: []string{"up"}}, true).OK(t)
	tm.cannotFollow()
	repo.Commit(map[string]string{"skills": ""})
	tm.syncSource(func() {})
	tm.cannotFollow("failed")
	rt.Call(tm.Client.DeleteSource(tm.AsMaintainer, &pb.DeleteSourceRequest{Namespace: "team", Name: "up"})).OK(t)
	tm.cannotFollow("there is no source")
	tm.stagingIs(1, "tea@1")
}

func TestARenamedPluginDoesNotEmptyASet(t *testing.T) {
	tm, repo := followingSource(t)
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{Plugins: []string{"kitchen"}}, true).OK(t)
	repo.Commit(map[string]string{
		".claude-plugin/plugin.json": `{"name": "cookery"}`,
		"skills/tea/SKILL.md":        rt.SkillMD("tea", "two"), "skills/jam/SKILL.md": rt.SkillMD("jam", "one"),
	})
	tm.syncSource(func() {})
	tm.stagingIs(2, "tea@2")
	tm.cannotFollow("no active skill is of the plugin")
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{Plugins: []string{"cookery"}}, true).OK(t)
	tm.stagingIs(3, "jam@1", "tea@2")
	tm.cannotFollow()
}

// copies returns the SQL that copies the only skill n times. Publishing that many would take minutes.
func copies(n int) string {
	return fmt.Sprintf(`INSERT INTO skill_names (namespace_id, name)
		SELECT namespace_id, 'copy-' || n FROM skills, generate_series(1, %[1]d) n;
		WITH copies AS (
			INSERT INTO skills (namespace_id, name, default_number, change_seq)
			SELECT namespace_id, 'copy-' || n, 1, (SELECT catalog_seq FROM head) + n FROM skills, generate_series(1, %[1]d) n RETURNING id),
		counted AS (UPDATE head SET catalog_seq = catalog_seq + %[1]d)
		INSERT INTO revisions OVERRIDING SYSTEM VALUE
		SELECT copy.* FROM copies c, revisions r, jsonb_populate_record(r, jsonb_build_object('id', -c.id, 'skill_id', c.id)) copy
		WHERE r.number = 1`, n)
}

// BenchmarkReadDuringAnImport lists a following set after each write of an import. Listing does little but catch up.
func BenchmarkReadDuringAnImport(b *testing.B) {
	for _, size := range []int{300, 3000} {
		b.Run(fmt.Sprint("members=", size), func(b *testing.B) {
			s := rt.New(b, rt.KeywordsOnly)
			ctx := s.Admin(b)
			s.Publish(b, "default", "tea", "d", "i")
			conn := rt.Call(pgx.Connect(ctx, s.Config.DatabaseURL)).OK(b)
			defer conn.Close(ctx)
			rt.Call(conn.Exec(ctx, copies(size)+"; ANALYZE")).OK(b)
			put := &pb.PutSetRequest{Namespace: "default", Name: "all", Rule: &pb.SetRule{All: true}, Follow: new(true)}
			rt.Call(s.Client.PutSet(ctx, put)).OK(b)
			lease := rt.Call(s.Client.LeaseImport(ctx, &pb.LeaseImportRequest{Namespace: "default", ImportSource: "up"})).OK(b).Lease
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				request := rt.Inline("default", fmt.Sprint("new-", i), "d", "i")
				request.Lease, request.ImportSource = lease, "up"
				rt.Call(s.Client.PublishSkill(ctx, request)).OK(b)
				rt.Call(s.Client.LeaseImport(ctx, &pb.LeaseImportRequest{Namespace: "default", Lease: lease})).OK(b)
				b.StartTimer()
				rt.Call(s.Client.ListSets(ctx, &pb.ListSetsRequest{Namespace: "default"})).OK(b)
			}
		})
	}
}

func TestASetSaysThatItCannotMakeAVersion(t *testing.T) {
	tm := newTeam(t)
	tm.publish("one", "tea")
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{All: true}, true).OK(t)
	tm.Exec(`ALTER TABLE set_versions ADD CONSTRAINT broken CHECK (number < 2)`)
	tm.publish("two", "tea")
	tm.cannotFollow("it stays at version 1: the registry failed")
	tm.Exec(`ALTER TABLE set_versions DROP CONSTRAINT broken`)
	tm.cannotFollow()
	tm.stagingIs(2, "tea@2")

	tm.Exec(copies(20000))
	tm.cannotFollow("it stays at version 2: there are 20001 members; the limit is 20000")
	tm.stagingIs(2, "tea@2")
}

func TestWhyASetCannotFollowNamesNothingHidden(t *testing.T) {
	tm := newTeam(t)
	tm.Namespace(t, "vault")
	request := &pb.UpdateNamespaceRequest{Namespace: "team", Includes: &pb.Names{Names: []string{"vault"}}}
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, request)).OK(t)
	tm.putRule(tm.AsAdmin, "staging", &pb.SetRule{Sources: []string{"merger"}}, true).OK(t)
	rt.WantList(t, tm.get(tm.AsReader, "staging").FollowFaults,
		"the cause is shown only to those who may read every namespace that it chooses among")
}
