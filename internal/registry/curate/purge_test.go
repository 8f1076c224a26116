package curate_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// The halves keep these from looking like credentials in this file.
const otherKey = "AKIA" + "H3VN5JCY7GWE2UFS"

func holdNothing(t *testing.T, tm *rt.Team) {
	t.Helper()
	tm.Exec(`UPDATE namespaces SET hold_rules = '{}'; UPDATE head SET access_seq = access_seq + 1`)
}

func warningsOf(rev *pb.Revision, code string) string {
	var messages []string
	for _, w := range rev.Warnings {
		if w.Code == code {
			messages = append(messages, w.Message)
		}
	}
	return strings.Join(messages, "\n")
}

func TestAPurgeNeverFallsBackOnTheSameCredential(t *testing.T) {
	tm := rt.NewTeam(t)
	holdNothing(t, tm)
	tm.PublishNotes(tm.AsPublisher, "An example is "+otherKey)
	tm.PublishNotes(tm.AsPublisher, "Use "+rt.LeakedKey)
	tm.PublishNotes(tm.AsPublisher, "Please use "+rt.LeakedKey)

	told := warningsOf(purge(tm, "notes@3", "").OK(t), "still-stored")
	tm.Serves("notes", "An example is "+otherKey)
	if !strings.Contains(told, "purge notes@2 -n team --file SKILL.md") || strings.Contains(told, rt.LeakedKey) {
		t.Errorf("the reply says %q", told)
	}

	// Nor does a later withdrawal or rollback.
	tm.PublishNotes(tm.AsPublisher, "four")
	tm.SetStatusOf("notes@4", "yanked").OK(t)
	tm.Serves("notes", "An example is "+otherKey)
	tm.PublishNotes(tm.AsPublisher, "five")
	tm.RollBack("").OK(t)
	tm.Serves("notes", "An example is "+otherKey)
}

func TestPurgingAFile(t *testing.T) {
	tm := rt.NewTeam(t)
	holdNothing(t, tm)
	config := skill.File{Path: "config.yaml", Content: []byte("password: swordfish\nkey: " + rt.LeakedKey + "\n")}
	moved := skill.File{Path: "assets/settings.yaml", Content: config.Content}
	tm.Publish(t, "team", "notes", "Takes notes.", "clean")
	tm.Publish(t, "team", "notes", "Takes notes.", "two", config)
	tm.Publish(t, "team", "notes", "Takes notes.", "three", moved)
	tm.Publish(t, "team", "notes", "Takes notes.", "Use "+rt.LeakedKey)
	tm.Publish(t, "team", "other", "Does other things.", "Also use "+rt.LeakedKey)
	tm.Publish(t, "default", "copy", "Takes notes elsewhere.", "one", config)
	rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "default", Name: "copy"})).OK(t)
	traces := func() int64 {
		return tm.Exec(`SELECT FROM blobs WHERE position('swordfish' IN content) > 0 OR position($1::bytea IN content) > 0`, rt.LeakedKey) +
			tm.Exec(`SELECT FROM revisions WHERE position($1 IN instructions) > 0`, rt.LeakedKey)
	}
	before := traces()

	purge(tm, "notes@2", "absent.yaml").Fails(t, codes.NotFound, "no file")
	request := &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "2", File: "config.yaml", ValidateOnly: true}
	preview := warningsOf(rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, request)).OK(t), "also-purged")
	for _, ref := range []string{"team/notes@3", "team/notes@4", "team/other@1", "default/copy@1"} {
		if !strings.Contains(preview, ref) {
			t.Errorf("the preview lacks %s: %q", ref, preview)
		}
	}
	if got := traces(); got == 0 || got != before {
		t.Fatalf("%d rows held the secret before the preview, and %d after it", before, got)
	}

	purge(tm, "notes@2", "config.yaml").OK(t)
	if n := traces(); n != 0 {
		t.Errorf("%d rows still hold the secret", n)
	}
	tm.Serves("notes", "clean")
	again := rt.Inline("team", "notes", "Takes notes.", "an edit that keeps the file", moved)
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, again)).Fails(t, codes.FailedPrecondition, "assets/settings.yaml")
}

func TestAPurgeNamesTheFilesThatOutliveIt(t *testing.T) {
	tm := rt.NewTeam(t)
	config := skill.File{Path: "config.yaml", Content: []byte("password: swordfish\n")}
	tm.Publish(t, "team", "notes", "Takes notes.", "one", config)
	tm.Publish(t, "team", "notes", "Takes notes.", "two", config)
	told := warningsOf(purge(tm, "notes@2", "").OK(t), "still-stored")
	if !strings.Contains(told, "purge notes@1 -n team --file config.yaml") {
		t.Errorf("the reply says %q", told)
	}
}

func TestAPurgeNeverFallsBackOnTheSamePassword(t *testing.T) {
	tm := rt.NewTeam(t)
	const examples = "Set api_key: YOUR_API_KEY, or token = os.environ['T']."
	tm.PublishNotes(tm.AsPublisher, examples)
	tm.PublishNotes(tm.AsPublisher, examples+" Use postgres://app:Xk9vQ2mLp7@db/app")
	tm.PublishNotes(tm.AsPublisher, examples+" The password: Xk9vQ2mLp7")
	told := warningsOf(purge(tm, "notes@3", "").OK(t), "still-stored")
	tm.Serves("notes", examples)
	if !strings.Contains(told, "purge notes@2") || strings.Contains(told, "notes@1") || strings.Contains(told, "Xk9vQ2mLp7") {
		t.Errorf("the reply says %q", told)
	}
}
