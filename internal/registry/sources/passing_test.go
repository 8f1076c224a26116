package sources_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/migrations"
)

// move is a team whose source a has tea, which is about to move to its source b. Neither has a schedule.
type move struct {
	team
	a, b *rt.Repository
}

func newMove(t *testing.T) move {
	a, b := rt.NewRepository(t), rt.NewRepository(t)
	m := move{newTeam(t, a, b), a, b}
	a.Commit(edition("one", "jam", "tea"))
	b.Commit(edition("one", "soup"))
	m.add(&pb.CreateSourceRequest{Name: "a", Url: a.URL, Every: "0"})
	m.add(&pb.CreateSourceRequest{Name: "b", Url: b.URL, Every: "0", Labels: files{"from": "b"}})
	return m
}

func (m move) drop() *pb.Source {
	m.a.Commit(files{"tea": ""})
	return m.sync("a")
}

func (m move) bring(instructions string) *pb.Source {
	m.b.Commit(edition(instructions, "tea"))
	return m.sync("b")
}

func (m move) deleteA() {
	rt.Call(m.Client.DeleteSource(m.AsMaintainer, &pb.DeleteSourceRequest{Namespace: "team", Name: "a"})).OK(m.t)
}

func (m move) deleteTea() {
	rt.Call(m.Client.DeleteSkill(m.AsMaintainer, &pb.DeleteSkillRequest{Namespace: "team", Name: "tea"})).OK(m.t)
}

// says waits until a source's report has a line about tea with that outcome and reason.
func (m move) says(source, outcome, reason string) {
	m.t.Helper()
	rt.Eventually(m.t, fmt.Sprintf("%s to report tea as %s: %s", source, outcome, reason), func() bool {
		return slices.ContainsFunc(m.settled(source).Report.Skills, func(s *pb.SyncedSkill) bool {
			return s.Name == "tea" && s.Outcome == outcome && strings.Contains(s.Reason, reason)
		})
	})
}

func (m move) teaIs(state, instructions string) {
	m.t.Helper()
	if m.Serves("tea", "tea "+instructions); m.get("tea").State != state {
		m.t.Errorf("tea is %s, want %s", m.get("tea").State, state)
	}
}

func TestANamePassesOnceItIsDropped(t *testing.T) {
	for _, first := range []string{"a", "b"} {
		for instructions, outcome := range map[string]string{"one": "restored", "two": "published"} {
			t.Run(first+" first with "+instructions, func(t *testing.T) {
				m := newMove(t)
				uid := m.get("tea").Uid
				if first == "a" {
					m.drop()
					m.bring(instructions)
				} else {
					m.found(m.bring(instructions), "1 unchanged, 1 refused")
					m.drop()
				}
				m.says("b", outcome, `passed to this source from source "a", because its owner has dropped it`)
				m.says("a", "replaced", `passed to source "b"`)
				if m.teaIs("active", instructions); m.get("tea").Uid != uid || m.get("tea").Labels["from"] != "b" {
					t.Errorf("tea is now %v", m.get("tea"))
				}
				const logged = `SELECT FROM audit_events WHERE action = 'skill.transfer' AND details @> '{"from": "a", "to": "b"}'`
				if n := m.Exec(logged); n != 1 {
					t.Errorf("the audit log has %d transfers", n)
				}

				// The former owner can neither take it back nor deprecate it.
				m.a.Commit(edition("three", "tea"))
				m.found(m.sync("a"), "1 unchanged, 1 refused")
				m.found(m.drop(), "1 unchanged")
				m.teaIs("active", instructions)

				// It can move back, even with the files that it first had.
				m.b.Commit(files{"tea": ""})
				m.sync("b")
				m.a.Commit(edition("one", "tea"))
				m.found(m.sync("a"), "1 restored, 1 unchanged")
				m.teaIs("active", "one")
			})
		}
	}
}

func TestANamePassesOnceItsOwnerIsDeleted(t *testing.T) {
	m := newMove(t)
	m.bring("two")
	m.b.Git("branch", "asked-for") // Git's oldest protocol sends only the commits that a ref points at.
	m.b.Commit(edition("that nobody has asked for", "tea"))
	m.deleteA()
	m.says("b", "published", `from source "a", because its owner was deleted`)
	m.teaIs("active", "two")
}

func TestAnotherSourceBringsADeletedSkillOnce(t *testing.T) {
	m := newMove(t)
	m.bring("one")
	m.deleteTea()
	m.found(m.sync("b"), "1 published, 1 unchanged")
	m.teaIs("active", "one")

	m.deleteTea()
	for _, source := range []string{"a", "b"} {
		rt.Call(m.Client.SyncSource(m.AsMaintainer, &pb.SyncSourceRequest{Namespace: "team", Name: source, Force: true})).OK(t)
		m.says(source, "deleted", "")
	}
	m.Load(m.AsReader, "tea").Fails(t, codes.NotFound, "")
}

func TestADisabledSkillIsReleasedRegainedAndPassed(t *testing.T) {
	m := newMove(t)
	rt.Call(m.Client.UpdateSkill(m.AsMaintainer, &pb.UpdateSkillRequest{Namespace: "team", Name: "tea", State: new("disabled")})).OK(t)
	m.drop()
	m.a.Commit(edition("one", "tea"))
	m.sync("a")
	m.found(m.bring("two"), "1 unchanged, 1 refused")
	m.drop()
	m.says("b", "disabled", "the name has passed")
}

func TestWhatAPersonPublishedDoesNotPass(t *testing.T) {
	m := newMove(t)
	m.bring("two")
	rt.Call(m.Client.PublishSkill(m.AsPublisher, rt.Inline("team", "tea", "Does tea.", "tea by hand"))).OK(t)
	m.drop()
	m.says("b", "refused", "belongs to a publish by publisher until that skill is deleted")
	m.Serves("tea", "tea by hand")
	if !m.sync("b").UpToDate {
		t.Error("a refusal that still stands made the same commit sync again")
	}
}

func TestANamePassesUnderReview(t *testing.T) {
	t.Run("the same files need no decision", func(t *testing.T) {
		m := newMove(t)
		m.requireReview()
		m.found(m.drop(), "1 pending, 1 unchanged")
		m.bring("one")
		m.says("b", "unchanged", "the name has passed")
		rt.WantList(t, m.queue(&pb.ListReviewsRequest{}))
		m.teaIs("active", "one")
	})
	t.Run("other files wait", func(t *testing.T) {
		m := newMove(t)
		m.requireReview()
		m.bring("two")
		m.drop()
		m.says("b", "pending", "the name has passed")
		m.teaIs("active", "one")
		ofB := func() int {
			request := &pb.PutSetRequest{Namespace: "team", Name: "of-b", Rule: &pb.SetRule{Sources: []string{"b"}}}
			rt.Call(m.Client.PutSet(m.AsMaintainer, request)).OK(t)
			return len(rt.Call(m.Client.GetSet(m.AsMaintainer, &pb.GetSetRequest{Namespace: "team", Name: "of-b"})).OK(t).Members)
		}
		before := ofB()
		rt.WantList(t, m.approve(m.queue(&pb.ListReviewsRequest{})...).Decided, "tea@2")
		if m.teaIs("active", "two"); before != 1 || ofB() != 2 {
			t.Errorf("the set of b's skills had %d members before the approval, and has %d", before, ofB())
		}
	})
	t.Run("a return after an approved removal waits", func(t *testing.T) {
		m := newMove(t)
		m.requireReview()
		m.drop()
		m.approve("tea@1")
		m.found(m.bring("one"), "1 pending, 1 unchanged")
		m.teaIs("deprecated", "one")
		m.approve("tea@1")
		m.teaIs("active", "one")
	})
	t.Run("what a deleted owner proposed leaves the queue", func(t *testing.T) {
		m := newMove(t)
		m.requireReview()
		m.a.Commit(edition("two", "tea"))
		m.sync("a")
		m.deleteA()
		m.bring("two")
		rt.WantList(t, m.queue(&pb.ListReviewsRequest{}), "tea@3")
		m.teaIs("active", "one")
	})
}

func TestTheUpgradeReleasesWhatWasDropped(t *testing.T) {
	m := newMove(t)
	m.drop()
	m.Exec(`UPDATE skill_names SET released = false`)
	m.found(m.bring("two"), "1 unchanged, 1 refused")
	m.Exec(`UPDATE git_sources SET report = report - 'retry'`)

	names := rt.Call(fs.Glob(migrations.Files, "*_released_names.sql")).OK(t)
	for _, update := range strings.Split(string(rt.Call(fs.ReadFile(migrations.Files, names[0])).OK(t)), "\nUPDATE ")[1:] {
		m.Exec("UPDATE " + update)
	}
	m.found(m.sync("b"), "1 published, 1 unchanged")
	m.teaIs("active", "two")
}
