package curate_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/migrations"
)

// Migration 13 works out in SQL what the use cases record as they go. This makes a
// history, takes the migration back, and checks that running it gives the same.
func TestUpgradingRecoversPastDefaultsAndNamelessDigests(t *testing.T) {
	tm := rt.NewTeam(t)
	for _, instructions := range []string{"one", "two", "three", "four"} {
		tm.PublishNotes(tm.AsPublisher, instructions)
	}
	tm.RollBack("1").OK(t)
	tm.RollBack("2").OK(t)
	tm.PublishNotes(tm.AsProposer, "overtaken")
	tm.PublishNotes(tm.AsPublisher, "six")
	tm.Review(tm.AsMaintainer, "5", "approve").OK(t)
	tm.PublishNotes(tm.AsPublisher, "seven")
	tm.SetStatusOf("notes@7", "yanked").OK(t)
	tm.PublishNotes(tm.AsPublisher, "eight")
	tm.PublishNotes(tm.AsProposer, "rejected")
	tm.Review(tm.AsMaintainer, "9", "reject").OK(t)
	tm.Publish(t, "team", "files", "Has files.", "text",
		skill.File{Path: "Assets/é \\.bin", Content: []byte{0, 0xff}}, skill.File{
			Path: "scripts/run.sh", Content: []byte("#!"), Executable: true,
		})
	for name, file := range map[string]string{
		"windows":  "\ufeff---\r\nname: windows\r\ndescription: Has CRLF.\r\n---\r\nText.\r\n",
		"nameless": "---\ndescription: Has no name.\n---\nIts last line has no end.\nname: x",
	} {
		request := &pb.PublishSkillRequest{Namespace: "team", Name: name, Source: &pb.PublishSkillRequest_Archive{Archive: []byte(file)}}
		rt.Call(tm.Client.PublishSkill(tm.AsPublisher, request)).OK(t)
	}

	const recorded = `SELECT id, as_default, nameless_digest, turned_down_at IS NULL AS kept FROM revisions`
	tm.Exec(`CREATE TABLE before AS ` + recorded + `; DROP TABLE withdrawn_files;
		ALTER TABLE revisions DROP request, DROP as_default, DROP keeps_secret, DROP nameless_digest, DROP turned_down_at`)
	tm.Exec(string(rt.Call(migrations.Files.ReadFile("00013_withdrawals.sql")).OK(t)))
	if n := tm.Exec(`SELECT FROM before WHERE as_default = 'rolled-back'`); n != 2 {
		t.Errorf("%d revisions were rolled back, want 2", n)
	}
	if n := tm.Exec(`SELECT * FROM before EXCEPT ` + recorded); n != 0 {
		t.Errorf("the migration gives other values for %d revisions", n)
	}
}

// Before migration 17, a superseded revision was stored as rejected, with a flag.
func TestUpgradingTellsSupersededRevisionsFromRejectedOnes(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsProposer, "rejected")
	tm.Review(tm.AsMaintainer, "1", "reject").OK(t)
	tm.PublishNotes(tm.AsProposer, "overtaken")
	tm.PublishNotes(tm.AsPublisher, "served")

	tm.Exec(`ALTER TABLE head ADD marked_seq bigint; ALTER TABLE revisions ADD superseded boolean`)
	tm.Exec(`UPDATE revisions SET superseded = status = 'superseded', status = replace(status, 'superseded', 'rejected')`)
	if n := tm.Exec(`SELECT FROM revisions WHERE status = 'rejected'`); n != 2 {
		t.Fatalf("%d revisions are stored as rejected, want 2", n)
	}
	tm.Exec(string(rt.Call(migrations.Files.ReadFile("00017_superseded_status.sql")).OK(t)))

	var statuses []string
	listed := rt.Call(tm.Client.ListRevisions(tm.AsMaintainer, &pb.ListRevisionsRequest{Namespace: "team", Name: "notes"})).OK(t)
	for _, rev := range listed.GetRevisions() {
		statuses = append(statuses, rev.GetStatus())
	}
	rt.WantList(t, statuses, "available", "superseded", "rejected")
}
