package google_test

import (
	"encoding/base64"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/googletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func newAdmin(t *testing.T) (*registrytest.Server, caller) {
	server := googletest.NewPayments(t, registrytest.KeywordsOnly)
	return server, as(t, server, server.AdminToken)
}

func TestEveryDoorServesTheSamePortableZip(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	// Without an ID, the frontmatter names the skill.
	admin.ok("POST", vertex, object{"zippedFilesystem": zipOf(t, "SKILL.md", googletest.Untidy), "labels": object{"team": "books"}})
	native := func(rendering string) []byte {
		archive, err := server.Client.DownloadSkill(server.Admin(t), &pb.DownloadSkillRequest{
			Namespace: "payments", Ref: "untidy-ledger", Rendering: rendering,
		})
		check(t, err)
		return archive.GetArchive()
	}
	portable, name := native("portable"), "/"+parent+"/skills/untidy-ledger"
	if skill.HashBytes(portable) == skill.HashBytes(native("authored")) {
		t.Fatal("the two renderings do not differ")
	}
	for _, path := range []string{
		"/v1" + name + "?alt=media", "/v1alpha" + name + "/revisions/1?alt=media", "/v1" + name + "/revisions/1?%24alt=media",
		"/download/v1alpha" + name + "/revisions/1?alt=media", "/download/v1" + name + "?alt=media",
	} {
		got := admin.get(path)
		expect(t, path, []any{got.header.Get("Content-Type"), skill.HashBytes(got.body)},
			[]any{"application/zip", skill.HashBytes(portable)})
	}
	first := admin.get("/v1beta1" + name)
	expect(t, "zippedFilesystem", first.text("zippedFilesystem"), base64.StdEncoding.EncodeToString(portable))
	expect(t, "sha256", first.text("sha256"), skill.HashBytes(portable))
	expect(t, "sha256Hash", admin.get("/v1"+name+"/revisions/1").text("sha256Hash"), skill.HashBytes(portable))
	expect(t, "revisions by label", admin.get("/v1beta1"+name+"/revisions?filter=labels.team=books").ids("skillRevisions"), "1")
	expect(t, "revisions by another", admin.get("/v1beta1"+name+"/revisions?filter=labels.team=art").ids("skillRevisions"), "")
}

func TestAnExactNameWinsOverThePrivatePrefix(t *testing.T) {
	t.Parallel()
	_, admin := newAdmin(t)
	long := strings.Repeat("a", skill.MaxNameLength)
	admin.create(long, "Long.")
	expect(t, "longest name", admin.get(skills+"/private-"+long).text("description"), "Long.")

	expect(t, "created name", admin.create("x", "Bare.").text("response.name"), parent+"/skills/x")
	admin.ok("PATCH", skills+"/private-x?updateMask=displayName,defaultRevision",
		object{"displayName": "X", "defaultRevision": parent + "/skills/private-x/revisions/1"})
	admin.get(skills + "/private-x/revisions/1?alt=media")
	expect(t, "first generation", admin.get(vertex+"/private-x").text("displayName"), "X")

	admin.create("private-x", "Exact.")
	expect(t, "exact name", admin.get(skills+"/private-x").text("description"), "Exact.")
	for range 2 {
		admin.ok("DELETE", skills+"/private-x?force=true&requestId=once", nil)
	}
	// Without a request ID, a repeat must not go on to x.
	for _, path := range []string{vertex + "/private-x", skills + "/private-x?force=true", skills + "/private-x/revisions/1"} {
		admin.refuses("DELETE", path, nil, "NOT_FOUND", `"private-x"`)
	}
	admin.refuses("PATCH", vertex+"/private-x", object{"displayName": "Y"}, "NOT_FOUND", `"private-x"`)
	expect(t, "after the delete", admin.get(skills+"/private-x").text("description"), "Bare.")

	admin.create("y", "Bare.")
	admin.ok("DELETE", vertex+"/private-y", nil)
	admin.refuses("GET", skills+"/y", nil, "NOT_FOUND", `"y"`)
}

func TestApprovalReleasesNothingThatTheReviewerWasNotShown(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	proposer := as(t, server, server.Token(t, "agent", "payments", skill.Proposer))
	proposed := proposer.ok("POST", vertex+"?skillId=x", object{
		"zippedFilesystem": packageOf(t, "X.", "Do it."), "license": "Unseen.", "compatibility": "Unseen.",
	})
	expect(t, "the proposer is told", strings.Contains(proposed.text("metadata.statusMessage"), "not applied"), true)
	_, err := server.Client.ReviewRevision(server.Admin(t), &pb.ReviewRevisionRequest{
		Namespace: "payments", Name: "x", Revision: "1", Decision: "approve",
	})
	check(t, err)
	got := admin.get(vertex + "/x")
	expect(t, "approved", []string{got.text("state"), got.text("license"), got.text("compatibility")}, []string{"ACTIVE", "", ""})
}

func TestLifecycle(t *testing.T) {
	t.Parallel()
	_, admin := newAdmin(t)
	made := admin.ok("POST", skills+"?skillId=x", object{"type": 1, "targetState": 1, "initialRevision": revisionOf(t, "X.", "Do it.")})
	expect(t, "created", made.text("response.state"), "STATE_DRAFT")
	for _, step := range []struct {
		state, vertexState string
		served             bool
	}{
		{"DRAFT", "CREATING", false}, {"ACTIVE", "ACTIVE", true}, {"DISABLED", "FAILED", false},
		{"DEPRECATED", "ACTIVE", true}, {"DECOMMISSIONED", "FAILED", false},
	} {
		patched := admin.ok("PATCH", skills+"/x?update_mask=target_state", object{"targetState": "TARGET_STATE_" + step.state})
		expect(t, "state", patched.text("response.state"), "STATE_"+step.state)
		first, download := admin.get(vertex+"/x"), admin.do("GET", skills+"/x?alt=media", nil)
		expect(t, step.state+" in the first generation", first.text("state"), step.vertexState)
		for what, served := range map[string]bool{
			"download": download.status == 200, "zippedFilesystem": first.at("zippedFilesystem") != nil,
			"search": admin.get(skills+":search").ids("skills") == "x", "first list": admin.get(vertex).ids("skills") == "x",
		} {
			expect(t, step.state+" "+what, served, step.served)
		}
		expect(t, step.state+" warns", strings.Contains(download.header.Get("Warning"), "deprecated"), step.state == "DEPRECATED")
		expect(t, step.state+" listed", admin.get(skills).ids("skills"), "x")
		if step.state == "DISABLED" {
			expect(t, "warns of open conversations", strings.Contains(patched.text("metadata.statusMessage"), "open conversations"), true)
			admin.refuses("PATCH", skills+"/x", object{"targetState": "TARGET_STATE_DECOMMISSIONED"},
				"FAILED_PRECONDITION", "must be deprecated")
		}
	}
	admin.refuses("PATCH", skills+"/x", object{"targetState": "TARGET_STATE_ACTIVE"}, "FAILED_PRECONDITION", "final")
}

func TestUpdateMasks(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	admin.create("x", "First.")
	for _, path := range []string{skills + "/x", vertex + "/x"} {
		read := object{}
		for _, key := range []string{"name", "description", "state", "createTime", "defaultRevision", "zippedFilesystem"} {
			if value := admin.get(path).at(key); value != nil {
				read[key] = value
			}
		}
		read["displayName"] = path
		expect(t, "without a mask", admin.ok("PATCH", path, read).text("response.displayName"), path)
	}
	server.Publish(t, "payments", "x", "Second.", "Do it.")
	expect(t, "sending back what was read pins nothing", admin.get(skills+"/x").text("description"), "Second.")
	expect(t, "nor makes a revision", admin.get(skills+"/x/revisions").ids("skillRevisions"), "2 1")

	own := admin.ok("PATCH", skills+"/x?updateMask=description,scanningConfig.policy", object{
		"description": "Own.", "scanningConfig": object{"policy": "DISABLED"},
	})
	expect(t, "own description", []string{own.text("response.description"), own.text("response.frontmatter.description"),
		own.text("response.scanningConfig.policy")}, []string{"Own.", "Second.", "DISABLED"})
	expect(t, "says that the policy is inert", strings.Contains(own.text("metadata.statusMessage"), "changes nothing"), true)

	all := admin.ok("PATCH", skills+"/x?updateMask=*", object{"defaultRevision": "1"})
	expect(t, "replaced", []string{all.text("response.description"), all.text("response.displayName"), all.text("response.scanningConfig"),
		all.text("response.state")}, []string{"First.", "any", "", "STATE_ACTIVE"})
	expect(t, "cleared default", admin.ok("PATCH", skills+"/x?updateMask=defaultRevision", object{}).text("response.state"), "STATE_DRAFT")

	admin.ok("PATCH", vertex+"/x", object{"labels": object{"a": "1"}, "license": "MIT"})
	labelled := admin.ok("PATCH", vertex+"/x?updateMask=labels", object{"labels": object{"b": "2"}, "license": "GPL"})
	expect(t, "labels", []any{labelled.at("response.labels"), labelled.text("response.license")}, []any{object{"b": "2"}, "MIT"})
}

func TestRevisionIDs(t *testing.T) {
	t.Parallel()
	_, admin := newAdmin(t)
	admin.ok("POST", skills+"?skillId=x", object{})
	revisions := skills + "/x/revisions"
	first := admin.ok("POST", revisions+"?skillRevisionId=a", revisionOf(t, "X.", "One."))
	admin.refuses("POST", revisions+"?skillRevisionId=a", revisionOf(t, "X.", "One."), "ALREADY_EXISTS", `"a"`)
	admin.refuses("POST", revisions+"?skillRevisionId=a", revisionOf(t, "X.", "Two."), "ALREADY_EXISTS", `"a"`)
	again := admin.ok("POST", revisions+"?skillRevisionId=b", revisionOf(t, "X.", "One."))
	expect(t, "the same files", []string{again.text("response.uid"), again.text("response.name")},
		[]string{first.text("response.uid"), parent + "/skills/x/revisions/b"})
	expect(t, "by the first ID", admin.get(revisions+"/a").text("name"), parent+"/skills/x/revisions/a")
	expect(t, "by number", admin.get(revisions+"/1").text("uid"), first.text("response.uid"))
	expect(t, "not the default", admin.get(skills+"/x").text("defaultRevision"), "")
}

func TestBadRequestsNameTheCause(t *testing.T) {
	t.Parallel()
	_, admin := newAdmin(t)
	admin.create("x", "X.")
	const invalid = "INVALID_ARGUMENT"
	for _, c := range []struct {
		method, path    string
		body            any
		status, message string
	}{
		{"POST", skills, object{}, invalid, "skillId"},
		{"POST", skills + "?skillId=Bad_ID", object{}, invalid, "lower-case"},
		{"POST", skills + "?skillId=y", object{"initialRevision": object{}}, invalid, "archiveContent"},
		{"POST", skills + "?skillId=y", object{"summary": "Y."}, invalid, "summary"},
		{"POST", skills + "?skillId=y", object{"targetState": 9}, invalid, "targetState"},
		{"POST", vertex + "?skillId=y", object{}, invalid, "zippedFilesystem"},
		{"POST", vertex + "?skillId=y", object{"zippedFilesystem": zipOf(t, "notes.txt", "")}, invalid, "SKILL.md"},
		{"POST", skills + "/x/revisions?skillRevisionId=2", revisionOf(t, "X.", "Two."), invalid, "a letter first"},
		{"POST", skills + "/y/revisions", revisionOf(t, "Y.", "One."), "NOT_FOUND", `"y"`},
		{"PATCH", skills + "/x?updateMask=colour", object{}, invalid, "colour"},
		{"PATCH", skills + "/x?updateMask=targetState", object{}, invalid, "targetState"},
		{"PATCH", skills + "/x", object{"initialRevision": revisionOf(t, "X.", "Two.")}, invalid, "only on create"},
		{"PATCH", skills + "/x", object{"defaultRevision": parent + "/skills/y/revisions/1"}, invalid, "not a revision of"},
		{"PATCH", skills + "/x", object{"defaultRevision": parent + "/skills/x/revisions/7"}, "NOT_FOUND", "x@7"},
		{"PATCH", skills + "/x", object{"description": "a\x00b"}, invalid, "NUL"},
		{"PATCH", vertex + "/x?updateMask=zippedFilesystem", object{}, invalid, "zippedFilesystem"},
		{"GET", skills + "/x/revisions/%00", nil, invalid, "does not have the form"},
		{"GET", skills + "/x/revisions/0?alt=media", nil, "NOT_FOUND", "no revision"},
		{"GET", skills + "?pageSize=-1", nil, invalid, "negative"},
		{"GET", skills + "?pageToken=forged", nil, invalid, "pageToken"},
		{"GET", skills + "?filter=" + strings.Repeat("(", 1000), nil, invalid, "deep"},
		{"GET", skills + ":search?searchType=7", nil, invalid, "7"},
		{"GET", vertex + ":retrieve", nil, invalid, "query"},
		{"GET", vertex + ":retrieve?query=x&topK=-1", nil, invalid, "topK"},
		{"GET", "/v1/projects/payments/locations/" + strings.Repeat("a", 65) + "/skills", nil, invalid, "location"},
		{"GET", "/v1/projects/absent/locations/global/skills", nil, "NOT_FOUND", "absent"},
		{"GET", "/v1/" + parent + "/findings/x.1.1", nil, "NOT_FOUND", "no finding"},
		{"GET", "/v1/" + parent + "/publishers/default", nil, "NOT_FOUND", "no publisher"},
		{"GET", "/v1/" + parent + "/operations/1", nil, "NOT_FOUND", "expire after 7 days"},
		{"GET", skills + "/x:getIamPolicy", nil, "UNIMPLEMENTED", "skillctl token create"},
		{"GET", "/v1alpha/" + parent + "/skillEncryptionSpec", nil, "UNIMPLEMENTED", "encrypt its storage"},
		{"POST", "/v1alpha/" + parent + "/agents:search", object{}, "UNIMPLEMENTED", "only skills"},
		{"POST", skills + "/x/revisions", object{"gcsSource": object{"uri": "gs://b/o"}}, "UNIMPLEMENTED", "archiveUploadSource"},
	} {
		admin.refuses(c.method, c.path, c.body, c.status, c.message)
	}
	expect(t, "nothing was written", admin.get("/v1/"+parent+"/operations").text("operations.1"), "")
}

func TestStandardParametersAreTolerated(t *testing.T) {
	t.Parallel()
	_, admin := newAdmin(t)
	op := admin.create("x", "X.").text("name")
	for _, query := range []string{
		"alt=json&prettyPrint=false", "$alt=json;enum-encoding=int",
		"%24alt=json%3Benum-encoding%3Dint", "$.xgafv=2&fields=name&quotaUser=a",
	} {
		for _, path := range []string{
			skills, skills + "/x", skills + ":search", vertex + "/x", "/v1/" + op, "/v1/" + parent + "/operations",
		} {
			admin.get(path + "?" + query)
		}
	}
}
