package google_test

import (
	"encoding/base64"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestARenamedSkillsZipHasTheHashThatIsStated(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	made := admin.ok("POST", vertex+"?skillId=notes", object{"zippedFilesystem": packageOf(t, "Writes up a meeting.", "One.")})
	skills := "/" + parent + "/skills/"
	before := admin.get("/v1beta1" + skills + "notes").text("sha256")
	rt.Call(server.Client.RenameSkill(server.Admin(t), &pb.RenameSkillRequest{
		Namespace: "payments", Name: "notes", NewName: "minutes",
	})).OK(t)

	now := skill.HashBytes(admin.get("/v1" + skills + "minutes/revisions/1?alt=media").body)
	if now == before {
		t.Fatal("the portable zip still has the old name")
	}
	for _, c := range []struct{ path, field, want string }{
		{"notes", "", now}, {"minutes", "", now}, {"notes/revisions/1", "skill.", before}, {"minutes/revisions/1", "skill.", now},
	} {
		got := admin.get("/v1beta1" + skills + c.path)
		zip := rt.Call(base64.StdEncoding.DecodeString(got.text(c.field + "zippedFilesystem"))).OK(t)
		expect(t, c.path, []string{got.text(c.field + "sha256"), skill.HashBytes(zip)}, []string{c.want, c.want})
	}
	for _, path := range []string{"/v1" + skills + "minutes/revisions", "/v1beta1/" + made.text("name")} {
		if body := string(admin.get(path).body); !strings.Contains(body, now) || strings.Contains(body, before) {
			t.Errorf("%s does not state the hash %s: %s", path, now, body)
		}
	}
}

func TestAnOperationTellsNothingOfASkillThatHasMoved(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	server.Namespace(t, "vault")
	ann := as(t, server, server.Token(t, "ann", "payments", skill.Maintainer))
	made := admin.create("notes", "Writes up a meeting.")
	ann.get("/v1/" + made.text("name"))
	rt.Call(server.Client.RenameSkill(server.Admin(t), &pb.RenameSkillRequest{
		Namespace: "payments", Name: "notes", NewName: "vault/hush",
	})).OK(t)

	expect(t, "operations", ann.get("/v1/"+parent+"/operations").ids("operations"), "")
	ann.refuses("GET", "/v1/"+made.text("name"), nil, "NOT_FOUND", "operation")
}
