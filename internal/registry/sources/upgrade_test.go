package sources_test

import (
	"io/fs"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/migrations"
)

const carriedSecret = "references/source/config/production.yaml"

// carriedByAnEarlierRelease adds a source that serves a file which its settings do not allow.
func carriedByAnEarlierRelease(t *testing.T) (team, *rt.Repository) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	repo.Commit(files{
		"skills/tea/SKILL.md": rt.SkillMD("tea", "../../config/production.yaml"), "config/production.yaml": "password: swordfish",
	})
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Paths: []string{"skills"}, Carry: []string{"."}, Every: "0"})
	tm.Serves("tea", carriedSecret)
	tm.Exec(`UPDATE git_sources SET settings = settings - 'carry', report = report - 'rules' - 'followed' - 'outside'`)
	return tm, repo
}

func (tm team) lacksTheSecret() {
	tm.t.Helper()
	request := &pb.LoadSkillResourceRequest{Namespace: "team", Ref: "tea", Path: carriedSecret}
	rt.Call(tm.Client.LoadSkillResource(tm.AsReader, request)).Fails(tm.t, codes.NotFound, "")
}

func TestAnEarlierReleasesCommitIsSurveyedAgain(t *testing.T) {
	tm, _ := carriedByAnEarlierRelease(t)
	tm.found(tm.sync("up"), "1 published")
	tm.lacksTheSecret()
	if !tm.sync("up").UpToDate {
		t.Error("the commit was surveyed a third time")
	}
}

func TestTheUpgradeSurveysAnOnRequestSourceAtItsOwnCommit(t *testing.T) {
	tm, repo := carriedByAnEarlierRelease(t)
	before := tm.settled("up").LastCommit
	repo.Git("branch", "release") // Git's oldest protocol sends only the commits that a ref points at.
	repo.Commit(files{"skills/tea/SKILL.md": rt.SkillMD("tea", "Nobody has asked for this.")})

	names := rt.Call(fs.Glob(migrations.Files, "*_source_surveys.sql")).OK(t)
	migration := string(rt.Call(fs.ReadFile(migrations.Files, names[0])).OK(t))
	_, update, _ := strings.Cut(migration, "UPDATE git_sources")
	tm.Exec("UPDATE git_sources" + update)
	if s := tm.settled("up"); s.LastCommit != before || s.LastError != "" || s.NextSyncTime != nil {
		t.Errorf("the source is %v", s)
	}
	tm.Serves("tea", "../../config/production.yaml")
	tm.lacksTheSecret()
}

func TestTheUpgradeDoesNotBringBackWhatWasWithdrawn(t *testing.T) {
	for name, withdraw := range map[string]func(tm team){
		"quarantined": func(tm team) { tm.setStatus("tea", "1", "quarantined") },
		"yanked":      func(tm team) { tm.setStatus("tea", "1", "yanked") },
		"purged": func(tm team) {
			rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "tea", Revision: "1"})).OK(tm.t)
		},
		"deleted": func(tm team) {
			rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "team", Name: "tea"})).OK(tm.t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tm, repo := carriedByAnEarlierRelease(t)
			withdraw(tm)
			repo.Commit(files{"README.md": "Nothing to do with tea."})
			tm.sync("up")
			tm.reports("1 pending", "pending tea@2: held by findings: repacked")
			if _, err := tm.Client.LoadSkill(tm.AsReader, &pb.LoadSkillRequest{Namespace: "team", Ref: "tea"}); err == nil {
				t.Fatal("agents get the skill again")
			}

			// The repository's own fix is a change like any other.
			repo.Commit(files{"skills/tea/SKILL.md": rt.SkillMD("tea", "Mended.")})
			tm.found(tm.sync("up"), "1 published")
			tm.Serves("tea", "Mended.")
		})
	}
}

func TestAChangeOfSettingsDoesNotUndoARollback(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	repo.Commit(files{"skills/tea/SKILL.md": rt.SkillMD("tea", "Good."), "docs/a.md": "a", "docs/b.md": "b"})
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Paths: []string{"skills"}, Every: "0"})
	repo.Commit(files{"skills/tea/SKILL.md": rt.SkillMD("tea", "Bad: ../../docs/a.md ../../docs/b.md")})
	tm.sync("up")
	rt.Call(tm.Client.RollbackSkill(tm.AsMaintainer, &pb.RollbackSkillRequest{Namespace: "team", Name: "tea"})).OK(t)

	// Neither the first repacking does, nor one that follows it, nor a return to the first files.
	for _, carry := range [][]string{{"docs/a.md"}, {"docs"}, nil} {
		tm.found(tm.edit(&pb.UpdateSourceRequest{Name: "up", Carry: &pb.Names{Names: carry}}), "1 pending")
		tm.Serves("tea", "Good.")
	}
}

func TestRepackingWhatWaitsForReviewAddsNoHold(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	tm.requireReview()
	repo.Commit(files{"skills/tea/SKILL.md": rt.SkillMD("tea", "../../docs/a.md"), "docs/a.md": "a"})
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Paths: []string{"skills"}, Every: "0"})
	tm.edit(&pb.UpdateSourceRequest{Name: "up", Carry: &pb.Names{Names: []string{"docs"}}})
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{Finding: "none"}), "tea@2")
}
