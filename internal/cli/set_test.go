package cli

import (
	"context"
	"fmt"
	"sync"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestChangingOneSkillOfASet(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	admin.ok("set", "remove", "prod", "tea", "--dry-run").says("removed tea@1", "1 member would change").omits("ledger")
	admin.ok("set", "remove", "prod", "tea").says("removed tea@1", "now version 2")
	admin.ok("set", "show", "prod").says("every active skill; except tea")
	admin.ok("set", "put", "staging", "--all", "--except", "ledger").says("tea@1").omits("ledger")
	admin.exits(exitUsage, "set", "promote", "staging", "prod", "--only", "").says("needs a skill's name")
	admin.ok("set", "promote", "staging", "prod", "--only", "tea").says("added tea@1", "now version 3").omits("ledger")
	admin.ok("set", "add", "staging", "ledger@1").says("added ledger@1").omits("tea")
	admin.ok("set", "history", "prod").says("remove", "promote")
}

func TestAProtectedSetNeedsTwoPeople(t *testing.T) {
	server, admin := newLedger(t)
	as := func(principal string, role skill.Role) user {
		return signIn(t, server.URL(), server.Token(t, principal, "default", role), "default")
	}
	ann, bob, cat := as("ann", skill.Publisher), as("bob", skill.Maintainer), as("cat", skill.Maintainer)
	admin.ok("set", "put", "prod", "ledger")
	bob.ok("set", "protect", "prod").says("default.prod is protected")
	bob.exits(exitConflict, "set", "approve", "prod").says("no change")
	ann.ok("set", "add", "prod", "tea", "--dry-run").says("would wait")
	first := decoded[struct{ Proposal struct{ ID string } }](ann.ok("set", "add", "prod", "tea", "--json")).Proposal.ID
	ann.ok("set", "add", "prod", "tea", "-m", "For the kitchen.").says("nothing has changed yet", "still serves version 1", first)
	bob.ok("review", "list").says("default.prod@1, by ann", "For the kitchen.", "added tea@1").omits("Nothing found")
	ann.ok("set", "show", "prod").says("A change waits", "added tea@1")
	bob.exits(exitConflict, "set", "approve", "prod", "--proposal", first).says("not the change that now waits")
	bob.exits(exitUsage, "set", "approve", "prod", "--proposal", "").says("needs an ID")
	bob.ok("set", "approve", "prod").says("added tea@1", "now serves version 2")
	ann.ok("set", "history", "prod").says("add - ann bob")

	bob.ok("set", "unprotect", "prod").says("waits for review")
	bob.ok("set", "reject", "prod").says("end its protection", "Rejected")
	bob.ok("set", "delete", "prod").says("waits for review").omits("Deleted")
	cat.ok("set", "approve", "prod").says("delete it with all its versions", "is deleted")
}

func TestAnApproverSeesWhereAMemberComesFromAndWhatIsLacking(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("namespace", "create", "team", "--include", "default")
	server.Publish(t, "team", "picnic", ledgerHint, "Use the jam skill.")
	ann := signIn(t, server.URL(), server.Token(t, "ann", "team", "maintainer"), "team")
	ann.ok("set", "put", "prod", "ledger")
	ann.ok("set", "protect", "prod")
	ann.ok("set", "add", "prod", "tea", "picnic").says("This waits for review").omits("waits-for-review")
	ann.ok("set", "add", "prod", "jam", "--dry-run").says("would wait")

	// The bare name now means other files than those that wait.
	server.Publish(t, "team", "tea", ledgerHint, "Harmless.")
	for _, command := range [][]string{{"review", "list"}, {"set", "show", "prod"}} {
		ann.ok(command...).says("added default/tea@1", "added picnic@1", "the set lacks default/jam")
	}
	ann.ok("set", "unprotect", "prod").says("This waits for review", "no longer waits").omits("waits-for-review")
}

func TestAFollowingSetTakesAnImportWholeAndSaysWhatItCannotFollow(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "staging", "--all", "--follow")
	files := map[string]string{}
	for i := range 40 {
		files[fmt.Sprintf("s%d/SKILL.md", i)] = skillMD(fmt.Sprint("s", i), "Step.")
	}
	importing, stop := context.WithCancel(t.Context())
	var reads sync.WaitGroup
	reads.Go(func() {
		for importing.Err() == nil { // Each read has the set catch up.
			rt.Call(server.Client.GetSet(server.Admin(t), &pb.GetSetRequest{Namespace: "default", Name: "staging"})).OK(t)
		}
	})
	admin.ok("import", writeTree(t, t.TempDir(), files))
	stop()
	reads.Wait()
	admin.ok("set", "show", "staging").says("2 of 2", "s39").omits("cannot follow")

	admin.ok("set", "put", "orphan", "--source", "gone", "--follow")
	for _, command := range [][]string{{"set", "list"}, {"set", "show", "orphan"}} {
		admin.ok(command...).says(`default.orphan cannot follow its rule: there is no source "gone"`)
	}
}

func TestReportingOnASet(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("set", "put", "staging", "--all", "--follow")
	admin.ok("publish", skillFolder(t, "keys", "Use "+rt.LeakedKey))
	admin.ok("waive", "keys@1", "1", "--reason", "A test key.")
	admin.ok("set", "promote", "staging", "prod")
	admin.ok("quarantine", "tea@1", "--reason", "Bad.")
	admin.ok("set", "report", "staging").says("Version 2 has been current", "made it by itself")
	admin.ok("set", "report", "prod").says("default.prod at", "promoted from default.staging@2 by admin, with no second person",
		"default/tea@1 1 no: quarantined", "default/jam@1 1 yes", "admin - - credential unsigned", "was waived by admin", "A test key.")
	admin.ok("set", "report", "prod@1").says("default.prod from", "default/tea@1: served partly: quarantined from")
	admin.ok("set", "report", "prod", "--at", "2020-01-31").says("from 2020-01-31T00:00:00Z to 2020-01-31T23:59:59Z", "no such set then")
	admin.ok("set", "report", "prod", "--at", "30d").says("default.prod at", "no such set then")
	admin.exits(exitUsage, "set", "report", "prod", "--format", "spdx").says("neither table nor cyclonedx")
	admin.exits(exitNotFound, "set", "report", "prdo", "--format", "cyclonedx").omits("bomFormat")
	report := decoded[struct{ Members, Versions []any }](admin.ok("set", "report", "prod", "--json"))
	bom := decoded[struct{ Components []any }](admin.ok("set", "report", "prod", "--format", "cyclonedx"))
	if len(report.Members) != 4 || len(report.Versions) != 1 || len(bom.Components) != 4 {
		t.Errorf("the report is %v, and the document %v", report, bom)
	}
}
