package curate_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// rename takes "name" as a skill of the team, or "namespace/name".
func rename(ctx context.Context, tm *rt.Team, from, to string) rt.Result[*pb.RenameSkillResponse] {
	namespace, name, found := strings.Cut(from, "/")
	if !found {
		namespace, name = "team", from
	}
	return rt.Call(tm.Client.RenameSkill(ctx, &pb.RenameSkillRequest{Namespace: namespace, Name: name, NewName: to}))
}

func free(tm *rt.Team, name string) rt.Result[*pb.FreeSkillNameResponse] {
	return rt.Call(tm.Client.FreeSkillName(tm.AsMaintainer, &pb.FreeSkillNameRequest{Namespace: "team", Name: name}))
}

func loadFrom(ctx context.Context, tm *rt.Team, scope, ref string) rt.Result[*pb.LoadSkillResponse] {
	return rt.Call(tm.Client.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: scope, Ref: ref, Rendering: "portable"}))
}

func portableZip(t *testing.T, tm *rt.Team, scope, ref string) []byte {
	return rt.Call(tm.Client.DownloadSkill(tm.AsReader, &pb.DownloadSkillRequest{Namespace: scope, Ref: ref, Rendering: "portable"})).
		OK(t).Archive
}

func TestARenameKeepsOldPinsAndBringsTheRest(t *testing.T) {
	tm := rt.NewTeam(t)
	script := skill.File{Path: "scripts/run.sh", Content: []byte("echo " + strings.Repeat("hello ", 50)), Executable: true}
	tm.Publish(t, "team", "notes", "Writes up a meeting.", "One.", script)
	second := rt.Notes("Two.")
	second.Tags, second.Labels = []string{"stable"}, map[string]string{"team": "ops"}
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, second)).OK(t)
	examples := &pb.AddExamplesRequest{Namespace: "team", Name: "notes", Requests: []string{"jot it"}}
	rt.Call(tm.Client.AddExamples(tm.AsPublisher, examples)).OK(t)
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	pins := [][2]string{{"team", "notes@1"}, {"team", "notes@2"}, {"team.prod", "notes"}, {"team.prod@1", "notes@2"}}
	loads, zips := map[[2]string]*pb.LoadSkillResponse{}, map[[2]string]string{}
	for _, pin := range pins {
		loads[pin], zips[pin] = loadFrom(tm.AsReader, tm, pin[0], pin[1]).OK(t), string(portableZip(t, tm, pin[0], pin[1]))
	}
	tm.Load(tm.AsReader, "notes").OK(t) // This fills the cache of current revisions.

	rename(tm.AsPublisher, tm, "notes", "minutes").Fails(t, codes.PermissionDenied, "maintainer")
	rename(tm.AsMaintainer, tm, "notes", "record").OK(t)
	rename(tm.AsMaintainer, tm, "record", "Minutes").OK(t)

	for _, pin := range pins {
		now := loadFrom(tm.AsReader, tm, pin[0], pin[1]).OK(t)
		if now.Renamed.GetOldName() != "team/notes" || now.Renamed.GetNewName() != "team/minutes" || now.Etag == loads[pin].Etag {
			t.Errorf("%s does not say that it was renamed: %v", pin, now.Renamed)
		}
		now.Renamed, now.Etag = nil, loads[pin].Etag
		if !proto.Equal(now, loads[pin]) || string(portableZip(t, tm, pin[0], pin[1])) != zips[pin] {
			t.Errorf("%s has changed from\n%v\nto\n%v", pin, loads[pin], now)
		}
	}
	tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: "meeting"}) // Loads then go by the index.
	for _, ref := range []string{"notes", "record", "notes@stable", "minutes", "minutes@1", "minutes"} {
		loaded := loadFrom(tm.AsReader, tm, "team", ref).OK(t)
		if loaded.Name != "minutes" || loaded.Frontmatter.AsMap()["name"] != "minutes" || (loaded.Renamed == nil) != (ref[0] == 'm') {
			t.Errorf("%s loads %v", ref, loaded)
		}
		// Strict clients read the name from the archive.
		pkg := rt.Call(ingest.FromBytes(portableZip(t, tm, "team", ref), ingest.Options{})).OK(t)
		if pkg.Name != "minutes" || pkg.Instructions != loaded.Instructions || pkg.Portable != nil || len(pkg.Files) != len(loaded.Files) {
			t.Errorf("%s has the archive %+v", ref, pkg)
		}
		for i, f := range pkg.Files {
			if listed := loaded.Files[i]; skill.HashBytes(f.Content) != listed.Sha256 || f.Executable != listed.Executable {
				t.Errorf("%s: the archive's %s is not the one listed", ref, f.Path)
			}
		}
	}

	about := rt.Call(tm.Client.GetSkill(tm.AsReader, &pb.GetSkillRequest{Namespace: "team", Name: "minutes"})).OK(t)
	rt.WantList(t, about.OldNames, "team/notes", "team/record")
	if about.Labels["team"] != "ops" || about.Tags["stable"] != 2 || about.DefaultRevision != 2 || about.DisplayName != "minutes" {
		t.Errorf("the skill is now %v", about)
	}
	rt.WantList(t, tm.Listed(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team"}), "team/minutes")
	for _, query := range []string{"minutes", "jot it"} {
		reply, names := tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: query})
		if rt.WantList(t, names, "minutes"); strings.Contains(prototext.Format(reply), `"notes"`) {
			t.Errorf("a search shows the old name: %v", reply)
		}
	}
	_, names := tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team.prod", Query: "notes"})
	rt.WantList(t, names, "notes")
	usage := rt.Call(tm.Client.GetUsage(tm.AsReader, &pb.GetUsageRequest{Namespace: "team", Skill: "minutes"})).OK(t)
	if uses := usage.Skills[0].Loads; uses != int32(2*len(pins)+7) {
		t.Errorf("it has %d uses", uses)
	}
	for _, name := range []string{"minutes", "notes"} {
		var actions []string
		filter := &pb.ListAuditEventsRequest{Namespace: "team", Skill: name}
		for _, e := range rt.Call(tm.Client.ListAuditEvents(tm.AsAdmin, filter)).OK(t).Events {
			actions = append(actions, e.Action)
		}
		if got := strings.Join(actions, " "); strings.Count(got, "skill.rename") != 2 || strings.Count(got, "skill.publish") != 2 {
			t.Errorf("the history of %s is %s", name, got)
		}
	}
	if next := tm.Publish(t, "team", "minutes", "Writes up a meeting.", "Three."); next.Revision.Number != 3 {
		t.Errorf("the next revision is %d", next.Revision.Number)
	}
	tm.Serves("notes@3", "Three.")
}

func TestNobodyTakesAnOldNameUnnoticed(t *testing.T) {
	tm := rt.NewTeam(t)
	includeInTeam(t, tm, "default")
	tm.PublishNotes(tm.AsPublisher, "Deleted.")
	tm.DeleteNotes()
	tm.PublishNotes(tm.AsPublisher, "Ours.")
	tm.Publish(t, "team", "other", "Does another thing.", "Other.")
	tm.Publish(t, "default", "notes", "Writes up a meeting.", "Theirs.")
	rename(tm.AsMaintainer, tm, "notes", "minutes").OK(t)
	tm.Publish(t, "team", "minutes", "Writes up a meeting.", "Later.")

	// The included skill stays hidden, in loads, lists and searches alike.
	tm.Serves("notes", "Later.")
	rt.WantList(t, tm.Listed(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team"}), "team/minutes", "team/other")
	_, names := tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: "meeting"})
	rt.WantList(t, names, "minutes")

	const advice = "skillctl rename --free notes -n team"
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, rt.Notes("New."))).Fails(t, codes.FailedPrecondition, advice)
	rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Notes("New."))).Fails(t, codes.FailedPrecondition, "renamed to team/minutes")
	rt.Call(tm.Client.UndeleteSkill(tm.AsAdmin, &pb.UndeleteSkillRequest{Namespace: "team", Name: "notes"})).
		Fails(t, codes.FailedPrecondition, advice)
	rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "team", Name: "notes"})).
		Fails(t, codes.FailedPrecondition, "renamed to team/minutes")
	rename(tm.AsMaintainer, tm, "other", "notes").Fails(t, codes.AlreadyExists, "another skill has had the name")
	rename(tm.AsMaintainer, tm, "other", "minutes").Fails(t, codes.AlreadyExists, "already has a skill")
	rename(tm.AsMaintainer, tm, "other", "other").Fails(t, codes.InvalidArgument, "already has that name")
	rename(tm.AsMaintainer, tm, "other", "a/b/c").Fails(t, codes.InvalidArgument, "slash")

	free(tm, "other").Fails(t, codes.NotFound, "not the old name")
	free(tm, "notes").OK(t)
	tm.Serves("notes", "Theirs.")
	if number := tm.PublishNotes(tm.AsPublisher, "New.").Revision.Number; number != 4 {
		t.Errorf("the newcomer got number %d, which the name has already meant", number)
	}
	tm.Serves("notes", "New.")
	tm.Serves("notes@2", "Ours.")
	tm.Load(tm.AsReader, "notes@3").Fails(t, codes.NotFound, "no revision")
	// The deleted skill's revision is still found under the name that it had.
	purged := rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	if purged.Skill != "notes" {
		t.Errorf("purged %v", purged)
	}
}

func TestAProposalUsesNoNameUp(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Publish(t, "team", "minutes", "Writes up a meeting.", "Ours.")
	tm.Publish(t, "team", "served", "Does a thing.", "Once served.")
	rt.Call(tm.Client.DeleteSkill(tm.AsMaintainer, &pb.DeleteSkillRequest{Namespace: "team", Name: "served"})).OK(t)
	tm.PublishNotes(tm.AsProposer, "Proposed.")
	tm.Review(tm.AsMaintainer, "1", "reject").OK(t)
	tm.Exec(`UPDATE revisions SET turned_down_at = turned_down_at - interval '31 days'`)
	tm.Exec(`UPDATE skills SET deleted_at = deleted_at - interval '31 days'`)
	tm.Sweep(t)
	rename(tm.AsMaintainer, tm, "minutes", "served").Fails(t, codes.AlreadyExists, "another skill has had the name")
	rename(tm.AsMaintainer, tm, "minutes", "notes").OK(t)
	tm.Serves("notes@1", "Ours.")
}

func TestRenamingBackMakesNoLoop(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	original := string(portableZip(t, tm, "team", "notes"))
	rename(tm.AsMaintainer, tm, "notes", "minutes").OK(t)
	tm.Publish(t, "team", "minutes", "Writes up a meeting.", "Two.")
	rename(tm.AsMaintainer, tm, "minutes", "notes").OK(t)

	for ref, want := range map[string]string{"minutes": "notes", "notes": "notes", "notes@2": "notes", "minutes@1": "minutes"} {
		if pkg := rt.Call(ingest.FromBytes(portableZip(t, tm, "team", ref), ingest.Options{})).OK(t); pkg.Name != want {
			t.Errorf("%s is called %s", ref, pkg.Name)
		}
	}
	if string(portableZip(t, tm, "team", "notes@1")) != original {
		t.Error("revision 1 is not as it was published")
	}
	for i := range skill.MaxFormerNames - 1 {
		rename(tm.AsMaintainer, tm, tm.Load(tm.AsReader, "notes").OK(t).Name, fmt.Sprint("name-", i)).OK(t)
	}
	rename(tm.AsMaintainer, tm, tm.Load(tm.AsReader, "notes").OK(t).Name, "one-more").Fails(t, codes.InvalidArgument, "former names")
}

func TestOnlyOneOfTwoSkillsGetsAName(t *testing.T) {
	tm := rt.NewTeam(t)
	var wg sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		name := fmt.Sprint("skill-", i)
		tm.Publish(t, "team", name, "Does a thing.", name)
		wg.Go(func() {
			_, errs[i] = tm.Client.RenameSkill(tm.AsMaintainer, &pb.RenameSkillRequest{Namespace: "team", Name: name, NewName: "wanted"})
		})
	}
	wg.Wait()
	for i, err := range errs {
		if name := fmt.Sprint("skill-", i); (err == nil) != (tm.Load(tm.AsReader, "wanted").OK(t).Instructions == name) {
			t.Errorf("%s: %v", name, err)
		} else {
			tm.Serves(name, name)
		}
	}
}

func TestAMoveEmptiesNoSetAndRevealsNoNamespace(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	tm.PublishNotes(tm.AsPublisher, "One.")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	production := rt.As(t.Context(), rt.Call(tm.Client.CreateToken(tm.AsMaintainer, &pb.CreateTokenRequest{Set: "team.prod"})).OK(t).Secret)

	rename(tm.AsMaintainer, tm, "notes", "vault/keys").Fails(t, codes.NotFound, "does not exist")
	moved := rename(tm.AsAdmin, tm, "notes", "vault/keys").OK(t)
	if !rt.Warned(moved.Warnings, "leaves-scope") || !rt.Warned(moved.Warnings, "readers-change") {
		t.Errorf("the warnings are %v", moved.Warnings)
	}
	tm.Publish(t, "vault", "keys", "Keeps keys.", "Two.")
	rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{
		Namespace: "vault", Name: "keys", State: new("deprecated"), Deprecation: &pb.Deprecation{Reason: "See the vault."},
		Labels: map[string]string{"kept": "vault"}, Description: new("Opens the vault."),
	})).OK(t)
	rt.Call(tm.Client.SetTag(tm.AsAdmin, &pb.SetTagRequest{Namespace: "vault", Name: "keys", Tag: "vault", Revision: "1"})).OK(t)
	rt.Call(tm.Client.AddExamples(tm.AsAdmin, &pb.AddExamplesRequest{Namespace: "vault", Name: "keys", Requests: []string{"vault"}})).OK(t)
	if loaded := tm.Load(tm.AsAdmin, "notes").OK(t); loaded.Namespace != "vault" || loaded.Instructions != "Two." {
		t.Errorf("the old name gives an admin %v", loaded)
	}

	var told []string
	for _, ctx := range []context.Context{tm.AsReader, tm.AsMaintainer, production} {
		for _, pin := range [][2]string{{"team", "notes@1"}, {"team.prod", "notes"}} {
			loaded := loadFrom(ctx, tm, pin[0], pin[1]).OK(t)
			if told = append(told, loaded.String()); loaded.Instructions != "One." {
				t.Errorf("%s serves %v", pin, loaded)
			}
		}
		held := []*pb.Install{{Namespace: "team", Name: "notes", Digest: loadFrom(ctx, tm, "team", "notes@1").OK(t).Revision.Digest}}
		told = append(told,
			rt.Call(tm.Client.CheckInstalls(ctx, &pb.CheckInstallsRequest{Skills: held})).OK(t).String(),
			rt.Call(tm.Client.GetRevision(ctx, &pb.GetRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t).String(),
			rt.Call(tm.Client.GetExamples(ctx, &pb.GetExamplesRequest{Namespace: "team.prod", Name: "notes"})).OK(t).String(),
			rt.Call(tm.Client.ListSkills(ctx, &pb.ListSkillsRequest{Namespace: "team.prod"})).OK(t).String(),
			rt.Call(tm.Client.SearchSkills(ctx, &pb.SearchSkillsRequest{Namespace: "team.prod", Query: "meeting"})).OK(t).String())
		for _, ref := range []string{"notes", "notes@2"} {
			_, err := tm.Client.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: "team", Ref: ref})
			if told = append(told, fmt.Sprint(err)); err == nil {
				t.Errorf("%s is served", ref)
			}
		}
	}
	_, publishing := tm.Client.PublishSkill(tm.AsMaintainer, rt.Notes("New."))
	_, yanking := tm.Client.SetRevisionStatus(tm.AsMaintainer,
		&pb.SetRevisionStatusRequest{Namespace: "team", Name: "notes", Revision: "1", Status: "yanked"})
	told = append(told, publishing.Error(), yanking.Error(),
		rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, &pb.ListAuditEventsRequest{Namespace: "team"})).OK(t).String(),
		rt.Call(tm.Client.GetSet(tm.AsMaintainer, &pb.GetSetRequest{Namespace: "team", Name: "prod"})).OK(t).String())
	for _, text := range told {
		if strings.Contains(text, "vault") || strings.Contains(text, "keys") {
			t.Errorf("this tells of the private namespace: %s", text)
		}
	}

	// A recall reaches the old pin, the set and the machines that have it, and can be written with the old name.
	digest := tm.Load(tm.AsReader, "notes@1").OK(t).Revision.Digest
	tm.SetStatus(tm.AsAdmin, "1", "quarantined").OK(t)
	tm.Load(tm.AsReader, "notes@1").Fails(t, codes.FailedPrecondition, "quarantined")
	loadFrom(production, tm, "team.prod", "notes").Fails(t, codes.FailedPrecondition, "quarantined")
	installed := []*pb.Install{{Namespace: "team", Name: "notes", Digest: digest, Present: true}}
	for _, ctx := range []context.Context{tm.AsReader, production} {
		state := rt.Call(tm.Client.CheckInstalls(ctx, &pb.CheckInstallsRequest{Skills: installed})).OK(t).Skills[0]
		if state.Recalled != "quarantined" || state.RecallTime == nil {
			t.Errorf("a machine is told %v", state)
		}
	}
	tm.PublishRenamed(tm.AsPublisher, "copy", "One.").Fails(t, codes.FailedPrecondition, "quarantined as notes@1")

	rt.Call(tm.Client.DeleteSet(tm.AsAdmin, &pb.DeleteSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	rt.Call(tm.Client.DeleteNamespace(tm.AsAdmin, &pb.DeleteNamespaceRequest{Namespace: "team"})).
		Fails(t, codes.FailedPrecondition, "notes")
	free(tm, "notes").OK(t)
	rt.Call(tm.Client.DeleteNamespace(tm.AsAdmin, &pb.DeleteNamespaceRequest{Namespace: "team"})).OK(t)
	loadFrom(tm.AsAdmin, tm, "vault", "keys").OK(t)
}

func TestAMoveToAnIncludedNamespaceLeavesNothingInTheWay(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "early")
	includeInTeam(t, tm, "early", "default")
	tm.PublishNotes(tm.AsPublisher, "One.")
	tm.Publish(t, "early", "notes", "Writes up a meeting badly.", "A stranger's.")
	rename(tm.AsAdmin, tm, "notes", "default/notes").OK(t)
	tm.Publish(t, "default", "notes", "Writes up a meeting.", "Two.")

	found, _ := tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: "meeting"})
	listed := rt.Call(tm.Client.ListSkills(tm.AsAdmin, &pb.ListSkillsRequest{Namespace: "team"})).OK(t).Skills
	loaded := tm.Load(tm.AsAdmin, "notes").OK(t)
	if len(found.Results) != 1 || len(listed) != 1 {
		t.Fatalf("found %v and listed %v", found, listed)
	}
	rt.WantList(t, []string{found.Results[0].Namespace, listed[0].Namespace, loaded.Namespace}, "default", "default", "default")
}

func TestAMoveMeetsTheRulesOfItsNewNamespace(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "Harmful.")
	tm.SetStatus(tm.AsMaintainer, "1", "quarantined").OK(t)
	tm.RequireReview()
	both := func(principal string) context.Context {
		return rt.As(t.Context(), rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{
			Principal: principal, Grants: []*pb.Grant{{Namespace: "team", Role: "maintainer"}, {Namespace: "default", Role: "maintainer"}},
		})).OK(t).Secret)
	}
	author, colleague := both("author"), both("colleague")
	smuggled := rt.Notes("Harmful.")
	smuggled.Namespace = "default"
	rt.Call(tm.Client.PublishSkill(author, smuggled)).OK(t)
	rt.Call(tm.Client.PublishSkill(author, rt.Inline("default", "draft", "Does a thing.", "Unread."))).OK(t)

	rename(colleague, tm, "default/notes", "team/harmless").Fails(t, codes.FailedPrecondition, "quarantined as notes@1")
	rename(author, tm, "default/draft", "team/draft").Fails(t, codes.PermissionDenied, "another maintainer")
	allow := func(licenses ...string) {
		request := &pb.UpdateNamespaceRequest{Namespace: "team", AllowedLicenses: &pb.Names{Names: licenses}}
		rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, request)).OK(t)
	}
	allow("MIT")
	rename(colleague, tm, "default/draft", "team/draft").Fails(t, codes.FailedPrecondition, "license")
	tm.Load(tm.AsReader, "draft").Fails(t, codes.NotFound, "no skill")
	allow()
	rename(colleague, tm, "default/draft", "team/draft").OK(t)
	tm.Serves("draft", "Unread.")
}

func TestAQuarantineTakesNoRevisionPastReviewInAMove(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.RequireReview()
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, rt.Inline("default", "draft", "Does a thing.", "Unread."))).OK(t)
	rt.Call(tm.Client.SetRevisionStatus(tm.AsAdmin, &pb.SetRevisionStatusRequest{
		Namespace: "default", Name: "draft", Revision: "1", Status: "quarantined",
	})).OK(t)
	// Its writer could lift the quarantine alone once it was there.
	rename(tm.AsAdmin, tm, "default/draft", "team/draft").Fails(t, codes.PermissionDenied, "another maintainer")
}

// A restore can lose a rename, and leave a machine with files under a name that the registry has never heard of.
func TestAMachineLearnsOfAWithdrawalUnderAnyName(t *testing.T) {
	tm := rt.NewTeam(t)
	digest := tm.PublishNotes(tm.AsPublisher, "Harmful.").Revision.Digest
	told := func(namespace, want string) {
		t.Helper()
		request := &pb.CheckInstallsRequest{Skills: []*pb.Install{{Namespace: namespace, Name: "minutes", Digest: digest, Present: true}}}
		if state := rt.Call(tm.Client.CheckInstalls(tm.AsReader, request)).OK(t).Skills[0]; state.Recalled != want {
			t.Errorf("%s/minutes is %v, want recalled %q", namespace, state, want)
		}
	}
	told("team", "")
	tm.SetStatus(tm.AsMaintainer, "1", "quarantined").OK(t)
	told("team", "quarantined")
	told("default", "")
	rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	told("team", "purged")
}

func TestAnErasedSkillsOldNameReusesNoNumber(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	rename(tm.AsMaintainer, tm, "notes", "minutes").OK(t)
	tm.Publish(t, "team", "minutes", "Writes up a meeting.", "Two.")
	tm.SetStatus(tm.AsMaintainer, "1", "quarantined").OK(t)
	rt.Call(tm.Client.DeleteSkill(tm.AsMaintainer, &pb.DeleteSkillRequest{Namespace: "team", Name: "minutes"})).OK(t)
	tm.Load(tm.AsReader, "notes").Fails(t, codes.NotFound, "no skill")
	tm.Exec(`UPDATE skills SET deleted_at = now() - interval '31 days'`)
	tm.Sweep(t)
	if number := tm.PublishNotes(tm.AsPublisher, "New.").Revision.Number; number != 3 {
		t.Errorf("the newcomer got number %d", number)
	}
}

func TestAPurgeErasesTheCopiesForEveryName(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "The password is swordfish.")
	rename(tm.AsMaintainer, tm, "notes", "minutes").OK(t)
	rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	if left := tm.Exec(`SELECT FROM blobs`); left != 0 {
		t.Errorf("%d blobs are left", left)
	}
	tm.Load(tm.AsReader, "notes@1").Fails(t, codes.FailedPrecondition, "purged")
	rename(tm.AsMaintainer, tm, "minutes", "record").OK(t)
}

func TestAReplacementMeansWhatALoadWould(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	tm.PublishNotes(tm.AsPublisher, "One.")
	tm.Publish(t, "team", "jottings", "Jots things down.", "Old.")
	tm.Publish(t, "team", "keys", "Keeps keys.", "Keys.")
	rename(tm.AsAdmin, tm, "notes", "minutes").OK(t)
	rename(tm.AsAdmin, tm, "keys", "vault/keys").OK(t)
	replace := func(ctx context.Context, name, by string) rt.Result[*pb.UpdateSkillResponse] {
		return rt.Call(tm.Client.UpdateSkill(ctx, &pb.UpdateSkillRequest{
			Namespace: "team", Name: name, State: new("deprecated"), Deprecation: &pb.Deprecation{Replacement: by},
		}))
	}
	replace(tm.AsAdmin, "minutes", "notes").Fails(t, codes.FailedPrecondition, "replaced by itself")
	replace(tm.AsAdmin, "jottings", "keys").Fails(t, codes.FailedPrecondition, `private namespace "vault"`)
	replace(tm.AsMaintainer, "jottings", "keys").Fails(t, codes.FailedPrecondition, "has no released skill")
	replace(tm.AsAdmin, "jottings", "notes").OK(t)
	replace(tm.AsAdmin, "minutes", "jottings").Fails(t, codes.FailedPrecondition, "leads back")
}

func TestWithdrawingAnOldPinSaysWhoIsAffected(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	rename(tm.AsAdmin, tm, "notes", "default/minutes").OK(t)
	if warnings := tm.SetStatus(tm.AsAdmin, "1", "quarantined").OK(t).Warnings; !rt.Warned(warnings, "affects-sets") {
		t.Errorf("the warnings are %v", warnings)
	}
}

func TestATrialByAnOldNameIsNotItsOwnRival(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	rt.Call(tm.Client.AddExamples(tm.AsPublisher, &pb.AddExamplesRequest{
		Namespace: "team", Name: "notes", Requests: []string{"write up the meeting"},
	})).OK(t)
	rename(tm.AsMaintainer, tm, "notes", "minutes").OK(t)
	for _, req := range []*pb.TestSkillRequest{
		{Namespace: "team", Source: &pb.TestSkillRequest_Inline{Inline: rt.Notes("Two.").GetInline()}},
		{Namespace: "team", Source: &pb.TestSkillRequest_Ref{Ref: "notes@1"}},
	} {
		report := rt.Call(tm.Client.TestSkill(tm.AsPublisher, req)).OK(t)
		if report.Name != "minutes" || !report.Passed || len(report.Requests) != 1 {
			t.Errorf("%v is reported as %v", req, report)
		}
	}
}
