package curate_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func replaceWith(ctx context.Context, tm *rt.Team, name, replacement string) rt.Result[*pb.UpdateSkillResponse] {
	return rt.Call(tm.Client.UpdateSkill(ctx, deprecationOf(name, replacement)))
}

func deprecationOf(name, replacement string) *pb.UpdateSkillRequest {
	return &pb.UpdateSkillRequest{
		Namespace: "team", Name: name, State: new("deprecated"), Deprecation: &pb.Deprecation{Replacement: replacement},
	}
}

func includeInTeam(t *testing.T, tm *rt.Team, names ...string) {
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", Includes: &pb.Names{Names: names}})).OK(t)
}

func TestAReplacementComesBeforeWhatItReplaces(t *testing.T) {
	tm := rt.NewTeam(t)
	includeInTeam(t, tm, "default")
	tm.Publish(t, "team", "fax", "Sends a fax to a customer.", "Dial the fax number.")
	tm.Publish(t, "team", "mailer", "Writes to a customer, in place of a fax.", "Type.")
	tm.Publish(t, "default", "chat", "Opens a conversation.", "Say hello.")
	for i := range 60 {
		tm.Publish(t, "team", fmt.Sprint("filler-", i), "Files a paper.", "It may have come by fax.")
	}
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	replaceWith(tm.AsPublisher, tm, "fax", "Mailer").OK(t)
	replaceWith(tm.AsPublisher, tm, "mailer", "chat@1").OK(t)
	// This one is found only deep in the ranking.
	tm.Publish(t, "team", "shredder", "Destroys things.", "Feed it.")
	replaceWith(tm.AsPublisher, tm, "filler-9", "shredder").OK(t)

	pages := func(request *pb.SearchSkillsRequest) (names []string) {
		for last := 1.0; ; {
			reply, found := tm.Search(t, request)
			for _, hit := range reply.Results {
				if hit.Score > last {
					t.Errorf("%s scores more than the result before it", hit.Name)
				}
				last = hit.Score
			}
			if names, request.PageToken = append(names, found...), reply.NextPageToken; request.PageToken == "" {
				return names
			}
		}
	}
	for _, scope := range []string{"team", "-", "team.prod"} {
		whole := pages(&pb.SearchSkillsRequest{Namespace: scope, Query: "fax", PageSize: 100})
		rt.WantList(t, whole[:3], "chat", "mailer", "fax")
		rt.WantList(t, pages(&pb.SearchSkillsRequest{Namespace: scope, Query: "fax", PageSize: 2}), whole...)
		if len(slices.Compact(slices.Sorted(slices.Values(whole)))) != len(whole) {
			t.Errorf("%s repeats a skill: %q", scope, whole)
		}
		if inSet := scope == "team.prod"; strings.Contains(strings.Join(whole, " "), "shredder filler-9") == inSet {
			t.Errorf("%s gives %q", scope, whole)
		}
	}
	onlyDeprecated := &pb.SearchSkillsRequest{Namespace: "team", Query: "fax", States: []string{"deprecated"}}
	rt.WantList(t, pages(onlyDeprecated), "mailer", "fax", "filler-9")

	// Google's keyword search matches an expression, so it reorders its matches and adds none.
	const byKeyword = "/v1alpha/projects/team/locations/global/skills:search?searchType=KEYWORD&searchString=fax"
	body := tm.HTTP(t, "GET", byKeyword, tm.AdminToken, "").Body
	rt.WantList(t, slices.Compact(regexp.MustCompile(`skills/(chat|mailer|fax)\b`).FindAllString(body, -1)), "skills/mailer", "skills/fax")

	// A loop that an earlier release stored does no harm.
	tm.Exec(`UPDATE skills SET replacement = 'fax' WHERE name = 'mailer'`)
	_, names := tm.Replica(t).Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: "fax", PageSize: 2})
	rt.WantList(t, slices.Sorted(slices.Values(names)), "fax", "mailer")
}

func TestAReplacementMustBeOneThatReadersCanLoad(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	includeInTeam(t, tm, "default", "vault")
	for _, name := range []string{"old", "older", "oldest", "off", "recalled", "fine"} {
		tm.Publish(t, "team", name, "d", "one")
	}
	tm.Publish(t, "vault", "classified", "d", "one")
	tm.Publish(t, "default", "shared", "d", "one")
	rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Inline("team", "proposed", "d", "one"))).OK(t)
	rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Inline("team", "fine", "d", "two"))).OK(t)
	rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: "off", State: new("disabled")})).OK(t)
	quarantine := &pb.SetRevisionStatusRequest{Namespace: "team", Name: "recalled", Revision: "1", Status: "quarantined", Reason: "r"}
	rt.Call(tm.Client.SetRevisionStatus(tm.AsAdmin, quarantine)).OK(t)
	replaceWith(tm.AsPublisher, tm, "oldest", "older").OK(t)
	replaceWith(tm.AsPublisher, tm, "older", "old").OK(t)

	for replacement, why := range map[string]string{
		"missing": "no released skill", "proposed": "no released skill", "off": "is disabled", "old": "itself", "Old@1": "itself",
		"oldest": "leads back", "classified": `private namespace "vault"`, "recalled": "no revision", "recalled@1": "no revision",
		"fine@2": "no revision", "fine@nightly": "no revision",
	} {
		replaceWith(tm.AsAdmin, tm, "old", replacement).Fails(t, codes.FailedPrecondition, why)
	}
	replaceWith(tm.AsAdmin, tm, "old", "fine@").Fails(t, codes.InvalidArgument, "after @")
	replaceWith(tm.AsPublisher, tm, "old", "classified").Fails(t, codes.FailedPrecondition, "no released skill")
	for _, replacement := range []string{"shared", "fine@1", "", "fine"} {
		replaceWith(tm.AsPublisher, tm, "old", replacement).OK(t)
	}

	// A replacement that has since gone does not stand in the way of other edits.
	rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "team", Name: "fine"})).OK(t)
	reworded := deprecationOf("old", "fine")
	reworded.Deprecation.Reason = "Dated."
	rt.Call(tm.Client.UpdateSkill(tm.AsPublisher, reworded)).OK(t)
}

func TestTwoSkillsCannotReplaceEachOtherAtOnce(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Publish(t, "team", "tea", "d", "one")
	tm.Publish(t, "team", "jam", "d", "one")
	release := tm.Hold(t, `SELECT FROM head FOR UPDATE`)
	var both sync.WaitGroup
	var first, second rt.Result[*pb.UpdateSkillResponse]
	both.Go(func() { first = replaceWith(tm.AsPublisher, tm, "tea", "jam") })
	tm.AwaitBlocked(t, 1)
	both.Go(func() { second = replaceWith(tm.AsMaintainer, tm, "jam", "tea") })
	tm.AwaitBlocked(t, 2)
	release()
	both.Wait()
	first.OK(t)
	second.Fails(t, codes.FailedPrecondition, "leads back")
}
