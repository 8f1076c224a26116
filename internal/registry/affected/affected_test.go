package affected_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// world has the skill notes, on which minutes depends. The set prod has both, and old once had notes.
// The private namespace vault includes team, and has a set and a dependent of its own.
type world struct {
	*rt.Team
	t    *testing.T
	hook *rt.Receiver
}

func newWorld(t *testing.T) world {
	hook := rt.NewReceiver(t)
	w := world{rt.NewTeam(t, rt.Allow(hook.URL)), t, hook}
	hook.Secret.Store(&rt.Call(w.Client.CreateWebhook(w.AsAdmin, &pb.CreateWebhookRequest{Namespace: "team", Url: hook.URL})).OK(t).Secret)
	w.Namespace(t, "vault")
	rt.Call(w.Client.UpdateNamespace(w.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "vault", Includes: &pb.Names{Names: []string{"team"}},
	})).OK(t)
	w.PublishNotes(w.AsAdmin, "This is the notes skill.")
	w.publish("team", "minutes", "First use the notes skill.")
	w.publish("team", "agenda", "First use the notes skill.")
	w.publish("team", "agenda", "It needs nothing now.")
	w.publish("vault", "secret", "Run /notes first.")
	w.put("team", "prod", "notes", "minutes")
	w.put("team", "old", "notes")
	w.put("team", "old", "agenda")
	w.put("vault", "hidden", "notes")
	return w
}

func (w world) publish(namespace, name, instructions string) {
	w.Publish(w.t, namespace, name, "Does the work of "+name+" for a meeting.", instructions)
}

func (w world) put(namespace, name string, refs ...string) *pb.SetOutcome {
	return rt.Call(w.Client.PutSet(w.AsAdmin, &pb.PutSetRequest{Namespace: namespace, Name: name, Rule: &pb.SetRule{Refs: refs}})).OK(w.t)
}

func (w world) wouldDelete(ctx context.Context, name string) []*pb.Warning {
	return rt.Call(w.Client.DeleteSkill(ctx, &pb.DeleteSkillRequest{Namespace: "team", Name: name, ValidateOnly: true})).OK(w.t).Warnings
}

func (w world) quarantine(ctx context.Context, revision string, dryRun bool) []*pb.Warning {
	return rt.Call(w.Client.SetRevisionStatus(ctx, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: "notes", Revision: revision, Status: "quarantined", ValidateOnly: dryRun,
	})).OK(w.t).Warnings
}

// names checks the warnings that say who is affected.
func (w world) names(warnings []*pb.Warning, want ...string) {
	w.t.Helper()
	var got []string
	for _, warning := range warnings {
		if skill.NamesAffected(warning.Code) {
			got = append(got, warning.Message)
		}
	}
	rt.WantList(w.t, got, want...)
}

const setsLose, skillsDepend = "sets that lose it: ", "skills that depend on it: "

func TestEveryWithdrawalSaysWhoIsAffected(t *testing.T) {
	for action, withdraw := range map[string]func(w world, ctx context.Context, dryRun bool) []*pb.Warning{
		"skill.delete": func(w world, ctx context.Context, dryRun bool) []*pb.Warning {
			request := &pb.DeleteSkillRequest{Namespace: "team", Name: "notes", ValidateOnly: dryRun}
			return rt.Call(w.Client.DeleteSkill(ctx, request)).OK(w.t).Warnings
		},
		"skill.update": func(w world, ctx context.Context, dryRun bool) []*pb.Warning {
			request := &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: new("disabled"), ValidateOnly: dryRun}
			return rt.Call(w.Client.UpdateSkill(ctx, request)).OK(w.t).Warnings
		},
		"revision.quarantine": func(w world, ctx context.Context, dryRun bool) []*pb.Warning { return w.quarantine(ctx, "1", dryRun) },
		"revision.quarantine everywhere": func(w world, ctx context.Context, dryRun bool) []*pb.Warning {
			request := &pb.RecallRevisionRequest{Namespace: "team", Name: "notes", Revision: "1", ValidateOnly: dryRun}
			reply := rt.Call(w.Client.RecallRevision(ctx, request)).OK(w.t)
			if reply.Barred == dryRun {
				w.t.Errorf("with dry run %t the reply is %v", dryRun, reply)
			}
			return reply.Warnings
		},
		"revision.purge": func(w world, ctx context.Context, dryRun bool) []*pb.Warning {
			request := &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1", ValidateOnly: dryRun}
			return rt.Call(w.Client.PurgeRevision(ctx, request)).OK(w.t).Warnings
		},
	} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t)
			if action != "revision.purge" { // Only an admin purges.
				w.names(withdraw(w, w.AsMaintainer, true), setsLose+"team.prod", skillsDepend+"team/minutes")
			}
			all := []string{setsLose + "team.prod, vault.hidden", skillsDepend + "team/minutes, vault/secret"}
			w.names(withdraw(w, w.AsAdmin, true), all...)
			w.Serves("notes", "This is the notes skill.")

			w.names(withdraw(w, w.AsAdmin, false), all...)
			if _, err := w.Client.LoadSkill(w.AsReader, &pb.LoadSkillRequest{Namespace: "team", Ref: "notes"}); err == nil {
				t.Error("the skill is still served")
			}
			sent := w.hook.Await(t, strings.Fields(action)[0], 1)
			if d := sent[0].Data.Details; d["sets"] != "team.prod" || d["dependents"] != "team/minutes" || len(sent) != 1 ||
				strings.Contains(fmt.Sprint(sent), "vault") {
				t.Errorf("the webhook got %v", sent)
			}
		})
	}
}

func TestAQuarantineAffectsOnlyThoseWhoHaveThatRevision(t *testing.T) {
	w := newWorld(t)
	w.PublishNotes(w.AsAdmin, "two")
	w.names(w.quarantine(w.AsMaintainer, "2", true))
	rt.Call(w.Client.PutSet(w.AsAdmin, &pb.PutSetRequest{
		Namespace: "team", Name: "staging", Rule: &pb.SetRule{All: true}, Follow: new(true),
	})).OK(t)
	w.names(w.quarantine(w.AsMaintainer, "2", true), setsLose+"team.staging (unless it follows to revision 1)")

	// The namespace keeps revision 2, so only the dependents in sets miss revision 1. One is an earlier revision.
	w.put("team", "pinned", "notes@1", "agenda@1")
	w.names(w.quarantine(w.AsAdmin, "1", false),
		setsLose+"team.pinned, team.prod, vault.hidden", skillsDepend+"team/agenda, team/minutes")
	w.names(w.quarantine(w.AsAdmin, "1", true))
}

func TestARecallCoversEveryCopy(t *testing.T) {
	w := newWorld(t)
	w.Namespace(t, "other")
	same := rt.Notes("This is the notes skill.")
	same.Namespace = "other"
	rt.Call(w.Client.PublishSkill(w.AsAdmin, same)).OK(t)
	w.put("other", "live", "notes")
	reply := rt.Call(w.Client.RecallRevision(w.AsAdmin, &pb.RecallRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	w.names(reply.Warnings, setsLose+"other.live, team.prod, vault.hidden", skillsDepend+"team/minutes, vault/secret")
	if n := w.Exec(`SELECT FROM audit_events WHERE action = 'revision.quarantine' AND details ->> 'sets' = 'other.live'`); n != 1 {
		t.Errorf("%d events name the other namespace's set", n)
	}
}

func TestADependentIsWhateverALoadCallsASibling(t *testing.T) {
	w := newWorld(t)
	imported := func(name, repository, plugin, instructions string) {
		request := rt.Inline("team", name, "Does the work of "+name+" for a meeting.", instructions)
		request.Origin = &pb.Origin{Repository: repository, Path: name, Plugin: plugin}
		rt.Call(w.Client.PublishSkill(w.AsAdmin, request)).OK(t)
	}
	imported("plan", "https://example.com/a", "kit", "Plans.")
	imported("near", "https://example.com/a", "kit", "Use the plan skill.")
	imported("far", "https://example.com/b", "", "Use the plan skill.")
	imported("qualified", "https://example.com/b", "", "Use kit:plan now.")
	imported("off", "https://example.com/a", "kit", "Use the plan skill.")
	rt.Call(w.Client.UpdateSkill(w.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: "off", State: new("disabled")})).OK(t)
	w.names(w.wouldDelete(w.AsAdmin, "plan"), skillsDepend+"team/near, team/qualified")

	// Where another skill hides it, that one is the sibling.
	w.publish("vault", "notes", "The vault's own.")
	rt.Call(w.Client.DeleteSet(w.AsAdmin, &pb.DeleteSetRequest{Namespace: "vault", Name: "hidden"})).OK(t)
	w.names(w.wouldDelete(w.AsAdmin, "notes"), setsLose+"team.prod", skillsDepend+"team/minutes")
}

func TestTheListsAreBounded(t *testing.T) {
	w := newWorld(t)
	for i := range 52 {
		w.publish("team", fmt.Sprint("user-", i), "Use the notes skill.")
	}
	warnings := w.wouldDelete(w.AsMaintainer, "notes")
	at := slices.IndexFunc(warnings, func(w *pb.Warning) bool { return w.Code == skill.CodeAffectsSkills })
	if got := warnings[at].Message; strings.Count(got, "team/") != 50 || !strings.HasSuffix(got, "and 3 more") {
		t.Errorf("the warning is %q", got)
	}
}

func TestAFailedSearchDoesNotStopAQuarantine(t *testing.T) {
	w := newWorld(t)
	w.Exec(`ALTER TABLE set_members RENAME COLUMN since TO broken`)
	if warnings := w.quarantine(w.AsMaintainer, "1", false); !rt.Warned(warnings, skill.CodeAffectsUnknown) {
		t.Errorf("the warnings are %v", warnings)
	}
	w.Load(w.AsReader, "notes@1").Fails(t, codes.FailedPrecondition, "quarantined")
}

func TestARenamedSkillKeepsItsSetsAndDependents(t *testing.T) {
	w := newWorld(t)
	rt.Call(w.Client.RenameSkill(w.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: "jottings"})).OK(t)
	w.names(w.wouldDelete(w.AsMaintainer, "jottings"), setsLose+"team.prod", skillsDepend+"team/minutes")
	promoted := rt.Call(w.Client.PromoteSet(w.AsAdmin, &pb.PromoteSetRequest{Namespace: "team", From: "prod", Name: "copy"})).OK(t)
	if rt.Warned(promoted.Warnings, skill.CodeMissingSibling) {
		t.Errorf("a member under its old name is missed: %v", promoted.Warnings)
	}
}

func TestASkillThatOnlySetsServeHasDependentsThere(t *testing.T) {
	w := newWorld(t)
	stranger := rt.Inline("team", "stranger", "Comes from another repository.", "Use the notes skill.")
	stranger.Origin = &pb.Origin{Repository: "https://example.com/other", Path: "stranger"}
	rt.Call(w.Client.PublishSkill(w.AsAdmin, stranger)).OK(t)
	w.put("team", "prod", "notes", "minutes", "stranger")
	w.put("vault", "hidden", "notes", "secret")

	// In vault, a newcomer hides it from all but the set.
	w.publish("vault", "notes", "The vault's own.")
	everyone := []string{setsLose + "team.prod, vault.hidden", skillsDepend + "team/minutes, vault/secret"}
	w.names(w.wouldDelete(w.AsAdmin, "notes"), everyone...)

	// It is left with no default revision. A skill outside the sets has lost it already.
	w.publish("team", "outsider", "Use the notes skill.")
	w.SetStatus(w.AsAdmin, "1", "yanked").OK(t)
	w.names(w.wouldDelete(w.AsAdmin, "notes"), everyone...)
	w.names(w.quarantine(w.AsAdmin, "1", true), everyone...)
	removed := rt.Call(w.Client.EditSet(w.AsAdmin, &pb.EditSetRequest{Namespace: "team", Name: "prod", Remove: []string{"notes"}})).OK(t)
	w.names(removed.Warnings, "the set loses team/notes, on which these members depend: team/minutes")
}

func TestAMemberThatMovedKeepsItsNewAddressPrivate(t *testing.T) {
	w := newWorld(t)
	rt.Call(w.Client.RenameSkill(w.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "minutes", NewName: "vault/takeover"})).OK(t)
	request := &pb.EditSetRequest{Namespace: "team", Name: "prod", Remove: []string{"notes"}, ValidateOnly: true}
	w.names(rt.Call(w.Client.EditSet(w.AsPublisher, request)).OK(t).Warnings,
		"the set loses team/notes, on which these members depend: team/minutes")
	w.names(w.wouldDelete(w.AsMaintainer, "notes"), setsLose+"team.prod", skillsDepend+"team/minutes")
}
