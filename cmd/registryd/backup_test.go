package main

import (
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

func TestRestoreIsLoggedAndSaysWhatToRepeat(t *testing.T) {
	run := func(args ...string) string {
		var out strings.Builder
		root := newRoot()
		root.SetArgs(append(args, "--data-dir", t.TempDir()))
		root.SetOut(&out)
		root.SetErr(&out)
		rt.Call(0, root.ExecuteContext(t.Context())).OK(t)
		return out.String()
	}
	source, path, database := rt.New(t, rt.KeywordsOnly), filepath.Join(t.TempDir(), "export.zip"), testdb.Empty(t)
	run("export", path, "--database-url", source.Config.DatabaseURL)
	said := run("restore", path, "--database-url", database)

	restored := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.DatabaseURL, c.AdminToken = database, "" })
	request := &pb.ListAuditEventsRequest{Namespace: "-", Action: "registry"}
	events := rt.Call(restored.Client.ListAuditEvents(source.Admin(t), request)).OK(t).GetEvents()
	if len(events) != 1 || events[0].GetAction() != "registry.restore" {
		t.Fatalf("the audit log has %v", events)
	}
	if want := "Repeat every revocation and recall made since " + events[0].GetDetails()["exported"] + ":"; !strings.Contains(said, want) {
		t.Errorf("restore said %q, want %q in it", said, want)
	}
}
