package console_test

import (
	"archive/zip"
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const twoKeys = "Use AKIA" + "Q7RZ3XW5LM2NB6TY.\n\nOr AKIA" + "W5LM2NB6TYQ7RZ3X."

func TestADiffNamesEveryAuthor(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "One.")
	tm.PublishNotes(tm.AsPublisher, "One.\nTwo.")
	tm.PublishNotes(tm.AsMaintainer, "One.\nTwo.\nThree.")
	tm.SetStatus(tm.AsAdmin, "2", "yanked").OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	v.Get(notes+"@2/diff?from=3").Is(200, "runs backwards", "Revision 3 is by maintainer", "Revision 2 is by publisher")
	v.Get(notes+"@3/diff?from=1").Is(200, "Revision 1 is by admin", "Revision 2 by publisher", "takes nothing out of later", "Two.").
		Lacks("skipped", "backwards")
}

func TestThePageSaysWhatALateApprovalWouldServe(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	tm.PublishNotes(tm.AsProposer, "Two.")
	tm.PublishNotes(tm.AsPublisher, "Three.")
	tm.PublishNotes(tm.AsProposer, "Four.")
	tm.Review(tm.AsMaintainer, "4", "reject").OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)

	v.Get(notes+"@2/diff").Is(200, "releases it as notes@2, but does not", "would get revision 3")
	tm.Load(tm.AsReader, "notes@2").Fails(t, codes.NotFound, "")
	v.Post(notes+"@2/review", "verdict", "approve").Is(200, "Revision 2 is approved")
	tm.Serves("notes@2", "Two.")

	v.Get(notes+"@4/diff").Is(200, "Overrule and approve", "in place of revision 3", "would get revision 4")
	tm.Serves("notes", "Three.")
	consoletest.SignedIn(t, tm.Server, tm.Token(t, "proposer", "team", skill.Maintainer)).Get(notes+"@4/diff").
		Is(200, "You cannot approve this revision", "someone else must review it").Lacks(`id="review"`)
	v.Post(notes+"@4/review", "verdict", "approve", "overrule", "yes", "comment", "A misreading.").Is(200, "Revision 4 is approved")
	tm.Serves("notes", "Four.")
}

func TestRefusedFormsKeepWhatWasTyped(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsProposer, twoKeys)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	long := strings.Repeat("word ", 500) + "end"
	v.Post(notes+"@1/review", "verdict", "reject", "comment", long, "reason", "Examples.").Is(400, long, "Examples.").Lacks("maxlength")
	v.Post(notes+"@1/waive", "finding", "1", "reason", "Short.", "finding", "2", "reason", long).Is(400, "Short.", long).Lacks("Waived")

	etag := v.Get(notes + "@1/checks").Find(`name="etag" value="([^"]*)"`)
	tm.Review(tm.AsMaintainer, "1", "reject").OK(t)
	v.Post("/ui/reviews?namespace=team&author=proposer", "verdict", "reject", "held", "notes@1 0 revision", "comment", "My words.").
		Is(400, "None was rejected", "My words.")
	v.Post(notes+"@1/waive", "finding", "1", "reason", "One.", "finding", "2", "reason", "Two.").Is(200, "2 findings are waived")
	v.Post(notes+"@1/waive", "etag", etag, "finding", "1", "reason", "My reason.").Is(409, "My reason.")

	reader := consoletest.SignedIn(t, tm.Server, tm.Token(t, "ann", "team", skill.Reader))
	reader.Post("/ui/tokens", "namespace", "team", "role", "reader", "description", "For the bot", "set", "prod").
		Is(403, "For the bot", "prod")
}

func TestATokenSaysWhomItActsAs(t *testing.T) {
	tm := rt.NewTeam(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	v.Get("/ui/tokens").Is(200, "Left empty, it acts as you, admin")
	v.Post("/ui/tokens", "namespace", "team", "role", "reader").Is(200, "The new access token acts as you, admin")
	v.Post("/ui/tokens", "namespace", "team", "role", "reader", "principal", "bot").Is(200, "The new access token acts as bot.")
	consoletest.SignedIn(t, tm.Server, tm.Token(t, "ann", "team", skill.Maintainer)).Get("/ui/tokens").Is(200, "It acts as you, ann")
}

func TestAnUploadThatIsNoSkillIsToldWhatIsTaken(t *testing.T) {
	tm := rt.NewTeam(t)
	var picture, photo, document bytes.Buffer
	dot := image.NewGray(image.Rect(0, 0, 1, 1))
	rt.Call(0, png.Encode(&picture, dot)).OK(t)
	rt.Call(0, jpeg.Encode(&photo, dot, nil)).OK(t)
	archive := zip.NewWriter(&document)
	rt.Call(archive.Create("[Content_Types].xml")).OK(t)
	rt.Call(archive.Create("word/document.xml")).OK(t)
	rt.Call(0, archive.Close()).OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	for kind, file := range map[string][]byte{
		"image/png": picture.Bytes(), "image/jpeg": photo.Bytes(), "a PDF": []byte("%PDF-1.7\n"), ".docx": document.Bytes(),
		"Office": []byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00"), "a binary file": []byte("\x7fELF\x02\x01\x01\x00"),
	} {
		v.Upload(file, "namespace", "team").Is(400, kind, "SKILL.md", "a zip or a tar.gz").Lacks("NUL")
	}
}

func TestOnlyTheAPIsErrorsHaveACommand(t *testing.T) {
	tm := rt.NewTeam(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	v.Publish(consoletest.SkillMD("notes", "One."), "namespace", "team")
	tm.SetStatus(tm.AsAdmin, "1", "quarantined").OK(t)
	again := consoletest.SkillMD("copy", "One.")
	v.Upload(again, "namespace", "team").Is(400, "by restoring that revision.").Lacks("skillctl restore")
	request := &pb.PublishSkillRequest{Namespace: "team", Source: &pb.PublishSkillRequest_Archive{Archive: again}}
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, request)).Fails(t, codes.FailedPrecondition, "skillctl restore notes@1")

	tm.SetPolicy(&pb.UpdatePolicyRequest{NoPublic: new(true)})
	v.Post("/ui/namespaces", "name", "open", "public", "on").Is(400, "can only be stricter").Lacks("skillctl policy")
}
