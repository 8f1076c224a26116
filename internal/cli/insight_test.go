package cli

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestInsightTellsInstallsFromUses(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "ledger", "tea")
	laptop, desktop := newWorkspace(admin), newWorkspace(admin)
	for range 3 {
		laptop.do(0, "sync", "default.prod")
	}
	desktop.do(0, "install", "tea")
	admin.ok("pull", "jam", t.TempDir())
	admin.ok("pull", "jam", t.TempDir(), "--portable")
	admin.ok("info", "jam")
	admin.ok("insight", "usage").says("NAME SUGGESTED SHOWN USED INSTALLED", "tea 0 0 0 2", "ledger 0 0 0 1").omits("jam")
	admin.ok("insight", "usage", "jam").says("jam 0 0 0 0")
	admin.ok("insight", "unused").says("jam", "ledger 1", "tea")

	rt.Call(server.Client.ReportUse(server.Admin(t), &pb.ReportUseRequest{Namespace: "default.prod", Name: "ledger", Revision: 1})).OK(t)
	desktop.do(0, "uninstall", "tea")
	admin.ok("insight", "usage", "ledger").says("ledger 0 0 1 1", "DATE SUGGESTED SHOWN USED", "REVISION USED")
	admin.ok("insight", "usage", "--limit", "1").says("ledger 0 0 1 1", "There are more").omits("tea")
	admin.ok("insight", "usage", "--limit", "2").says("ledger", "tea").omits("There are more")
	admin.ok("insight", "usage", "--only", "installed-unused").says("tea 0 0 0 1").omits("ledger")
	admin.ok("insight", "usage", "--only", "seldom-taken").says("Nothing found")
	admin.exits(exitUsage, "insight", "usage", "tea", "--only", "seldom-taken").says("takes no name")
	admin.ok("insight", "unused", "--days", "7").says("jam", "tea").omits("ledger 1")
	admin.ok("delete", "tea").says("installations that have it: 1")
}
