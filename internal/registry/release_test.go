package registry_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/registrytest"
	"github.com/skillreg/skillreg/internal/skill"
)

func TestYankServesPinsAndQuarantineDoesNot(t *testing.T) {
	tm := newTeam(t)
	tm.publish(tm.publisher, "one")
	tm.publish(tm.publisher, "two")
	rt.Call(tm.Client.SetTag(tm.publisher, &pb.SetTagRequest{Namespace: "team", Name: "notes", Tag: "stable"})).OK(t)

	tm.setStatus(tm.publisher, "stable", "yanked").OK(t)
	tm.serves("notes", "one")
	tm.serves("notes@2", "two")
	tm.serves("notes@stable", "two")
	rt.Call(tm.Client.RollbackSkill(tm.publisher, &pb.RollbackSkillRequest{Namespace: "team", Name: "notes", Revision: "2"})).
		Fails(t, codes.FailedPrecondition, "yanked")

	tm.setStatus(tm.maintainer, "2", "quarantined").OK(t)
	tm.load(tm.reader, "notes@stable").Fails(t, codes.FailedPrecondition, "quarantined")
	tm.load(tm.admin, "notes@2").Fails(t, codes.FailedPrecondition, "quarantined")
	rt.Call(tm.Client.DownloadSkill(tm.reader, &pb.DownloadSkillRequest{Namespace: "team", Ref: "notes@2"})).Fails(t, codes.FailedPrecondition, "quarantined")
	diff := &pb.DiffRevisionsRequest{Namespace: "team", Name: "notes", To: "2"}
	rt.Call(tm.Client.DiffRevisions(tm.publisher, diff)).Fails(t, codes.FailedPrecondition, "quarantined")
	rt.Call(tm.Client.DiffRevisions(tm.maintainer, diff)).OK(t)
	tm.setStatus(tm.publisher, "2", "yanked").Fails(t, codes.PermissionDenied, "maintainer")

	tm.setStatus(tm.publisher, "1", "yanked").OK(t)
	tm.load(tm.reader, "notes").Fails(t, codes.FailedPrecondition, "no default revision")
	tm.serves("notes@1", "one")
	wantList(t, tm.listed(tm.reader, &pb.ListSkillsRequest{Namespace: "team"}))
	tm.setStatus(tm.maintainer, "2", "available").OK(t)
	tm.serves("notes", "two")
}

func TestStates(t *testing.T) {
	tm := newTeam(t)
	tm.publish(tm.publisher, "one")
	set := func(state string, d *pb.Deprecation) rt.Result[*pb.UpdateSkillResponse] {
		return rt.Call(tm.Client.UpdateSkill(tm.maintainer, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: &state, Deprecation: d}))
	}
	before := tm.load(tm.reader, "notes").OK(t).GetEtag()
	set("retired", nil).Fails(t, codes.InvalidArgument, "not one of")
	set("decommissioned", nil).Fails(t, codes.FailedPrecondition, "must be deprecated")
	if !warned(set("disabled", nil).OK(t).GetWarnings(), "recently-loaded") {
		t.Error("disabling a skill in use gave no warning")
	}
	tm.load(tm.reader, "notes@1").Fails(t, codes.FailedPrecondition, "disabled")
	set("draft", nil).OK(t)
	tm.load(tm.reader, "notes@1").Fails(t, codes.FailedPrecondition, "draft")
	tm.load(tm.publisher, "notes@1").OK(t)
	diff := &pb.DiffRevisionsRequest{Namespace: "team", Name: "notes"}
	rt.Call(tm.Client.DiffRevisions(tm.reader, diff)).Fails(t, codes.FailedPrecondition, "draft")
	rt.Call(tm.Client.DiffRevisions(tm.publisher, diff)).OK(t)

	set("deprecated", &pb.Deprecation{Reason: "Too wordy.", Replacement: "minutes"}).OK(t)
	got := rt.Call(tm.Client.LoadSkill(tm.reader, &pb.LoadSkillRequest{Namespace: "team", Ref: "notes", IfNoneMatch: before})).OK(t)
	if got.GetInstructions() != "one" || got.GetDeprecation().GetReplacement() != "minutes" || got.GetDeprecation().GetReason() != "Too wordy." {
		t.Errorf("a deprecated skill loads as %v", got)
	}
	rt.Call(tm.Client.UpdateSkill(tm.publisher, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: new("decommissioned")})).
		Fails(t, codes.PermissionDenied, "maintainer")
	set("decommissioned", nil).OK(t)
	set("active", nil).Fails(t, codes.FailedPrecondition, "final")
	rt.Call(tm.Client.PublishSkill(tm.publisher, notes("two"))).Fails(t, codes.FailedPrecondition, "final")
}

func TestDeleteCanBeUndoneForThirtyDays(t *testing.T) {
	tm := newTeam(t)
	undelete := func() rt.Result[*pb.Skill] {
		return rt.Call(tm.Client.UndeleteSkill(tm.maintainer, &pb.UndeleteSkillRequest{Namespace: "team", Name: "notes"}))
	}
	uid := tm.publish(tm.publisher, "one").GetSkill().GetUid()
	if warned(tm.remove().GetWarnings(), "recently-loaded") {
		t.Error("a skill that nobody loaded gave a warning")
	}
	tm.load(tm.reader, "notes@1").Fails(t, codes.NotFound, "no skill")
	wantList(t, tm.listed(tm.maintainer, &pb.ListSkillsRequest{Namespace: "team", Deleted: true}), "team/notes")

	tm.count(`UPDATE skills SET deleted_at = now() - interval '29 days 23 hours'`)
	if err := tm.Registry().Sweep(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := undelete().OK(t).GetUid(); got != uid {
		t.Errorf("restored skill %s, want %s", got, uid)
	}
	tm.serves("notes", "one")
	if !warned(tm.remove().GetWarnings(), "recently-loaded") {
		t.Error("deleting a skill in use gave no warning")
	}

	tm.count(`UPDATE skills SET deleted_at = now() - interval '30 days 1 hour'`)
	undelete().Fails(t, codes.NotFound, "no deleted skill")
	if err := tm.Registry().Sweep(t.Context()); err != nil {
		t.Fatal(err)
	}
	if n := tm.count(`SELECT FROM blobs`) + tm.count(`SELECT FROM revisions`); n != 0 {
		t.Errorf("%d blobs and revisions outlived their skill", n)
	}
	if got := tm.publish(tm.publisher, "one").GetRevision().GetNumber(); got != 2 {
		t.Errorf("the new skill starts at revision %d, want 2", got)
	}
}

func TestANamesakeDoesNotBuryADeletedSkill(t *testing.T) {
	tm := newTeam(t)
	uid := tm.publish(tm.publisher, "original").GetSkill().GetUid()
	tm.remove()
	tm.publish(tm.proposer, "original")
	undelete := &pb.UndeleteSkillRequest{Namespace: "team", Name: "notes"}
	rt.Call(tm.Client.UndeleteSkill(tm.maintainer, undelete)).Fails(t, codes.AlreadyExists, uid)
	tm.remove()
	undelete.Uid = uid
	rt.Call(tm.Client.UndeleteSkill(tm.maintainer, undelete)).OK(t)
	tm.serves("notes", "original")
	if again := tm.publish(tm.publisher, "original"); again.GetCreated() || again.GetRevision().GetNumber() != 1 {
		t.Errorf("the same files again gave %v", again)
	}
}

func TestPurgeErasesTheBytes(t *testing.T) {
	tm := newTeam(t)
	shared := skill.File{Path: "references/shared.md", Content: []byte("Kept by revision 1.")}
	tm.Publish(t, "team", "notes", "Takes notes.", "one", shared)
	leaky := rt.Inline("team", "notes", "Takes notes, swordfish.", "swordfish", shared, skill.File{Path: "swordfish.txt", Content: []byte("swordfish")})
	rt.Call(tm.Client.PublishSkill(tm.admin, leaky)).OK(t)
	traces := func() int64 {
		return tm.count(`SELECT FROM blobs WHERE position('swordfish' IN content) > 0`) +
			tm.count(`SELECT FROM revisions r WHERE r::text LIKE '%swordfish%' OR position('swordfish' IN terms) > 0`)
	}
	if traces() == 0 {
		t.Fatal("the check for traces finds none before the purge")
	}
	rt.Call(tm.Client.PurgeRevision(tm.admin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "2"})).OK(t)
	if n := traces(); n != 0 {
		t.Errorf("%d rows still hold the secret", n)
	}
	tm.load(tm.admin, "notes@2").Fails(t, codes.FailedPrecondition, "purged")
	tm.serves("notes", "one")
	rt.Call(tm.Client.LoadSkillResource(tm.reader, &pb.LoadSkillResourceRequest{Namespace: "team", Ref: "notes", Path: shared.Path})).OK(t)
	rt.Call(tm.Client.PublishSkill(tm.admin, leaky)).Fails(t, codes.FailedPrecondition, "purged")

	tm.remove()
	rt.Call(tm.Client.PurgeRevision(tm.admin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	if n := tm.count(`SELECT FROM blobs`); n != 0 {
		t.Errorf("%d blobs outlived the purge of a deleted skill", n)
	}
}

func TestDiff(t *testing.T) {
	tm := newTeam(t)
	file := func(path, content string) skill.File { return skill.File{Path: path, Content: []byte(content)} }
	script := file("scripts/run.sh", "true\n")
	tm.Publish(t, "team", "notes", "Takes notes.", "old line", file("references/gone.md", "bye\n"), file("references/same.md", "same\n"), script)
	script.Executable = true
	tm.Publish(t, "team", "notes", "Takes notes.", "new line", file("assets/logo.bin", "\x00\x01"), file("assets/wide.txt", "\xff\xfeh\x00i\x00"), file("references/same.md", "same\n"), script)

	diff := rt.Call(tm.Client.DiffRevisions(tm.reader, &pb.DiffRevisionsRequest{Namespace: "team", Name: "notes"})).OK(t)
	var changes []string
	for _, f := range diff.GetFiles() {
		changes = append(changes, strings.TrimSpace(f.GetPath()+" "+f.GetChange()+" "+f.GetNote()))
	}
	wantList(t, changes, "SKILL.md modified", "assets/logo.bin added not text", "assets/wide.txt added", "references/gone.md removed", "scripts/run.sh modified now executable")
	if patch := diff.GetFiles()[0].GetPatch(); diff.GetFrom() != 1 || !strings.Contains(patch, "\n-old line") || !strings.Contains(patch, "\n+new line") {
		t.Errorf("the patch from revision %d is\n%s", diff.GetFrom(), patch)
	}
}
