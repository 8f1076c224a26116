package backup_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon/backup"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// releasedWith restores a copy of a recorded release's export in which some tables have one row each, as given.
func releasedWith(t *testing.T, rows map[string]string) *rt.Server {
	released := rt.Call(zip.OpenReader("testdata/releases/2/export.zip")).OK(t)
	defer released.Close()
	var buffer bytes.Buffer
	changed := zip.NewWriter(&buffer)
	for _, entry := range released.File {
		content := rt.Call(io.ReadAll(rt.Call(entry.Open()).OK(t))).OK(t)
		if row, ok := rows[strings.TrimSuffix(path.Base(entry.Name), ".tsv")]; ok {
			content = []byte(row + "\n")
		} else if entry.Name == "manifest.json" {
			var manifest backup.Manifest
			rt.Call(0, json.Unmarshal(content, &manifest)).OK(t)
			for i, table := range manifest.Tables {
				if rows[table.Name] != "" {
					manifest.Tables[i].Rows = 1
				}
			}
			content = rt.Call(json.Marshal(manifest)).OK(t)
		}
		rt.Call(rt.Call(changed.Create(entry.Name)).OK(t).Write(content)).OK(t)
	}
	rt.Call(0, changed.Close()).OK(t)
	return restored(t, save(t, buffer.Bytes()), fixtureAdmin, rt.KeywordsOnly)
}

func TestAReleasedDatabasesCountsSurviveAndNewOnesAreExported(t *testing.T) {
	t.Parallel()
	day := time.Now().UTC().Format(time.DateOnly)
	s := releasedWith(t, map[string]string{
		"daily_usage": "1\t" + day + "\t5\t3", "namespace_usage": "1\t" + day + "\t7\t4", "revision_usage": "1\t" + day + "\t1\t3",
	})
	notes := &pb.GetRevisionRequest{Namespace: "default", Name: "meeting-notes", Revision: "1"}
	digest := rt.Call(s.Client.GetRevision(s.Admin(t), notes)).OK(t).GetDigest()
	rt.Call(s.Client.CheckInstalls(s.Admin(t), &pb.CheckInstallsRequest{
		Installation: "laptop", Skills: []*pb.Install{{Namespace: "default", Name: notes.Name, Digest: digest, Present: true}},
	})).OK(t)
	check := func(s *rt.Server) {
		t.Helper()
		usage := rt.Call(s.Client.GetUsage(s.Admin(t), &pb.GetUsageRequest{Namespace: "default"})).OK(t)
		var got []string
		for _, d := range usage.Days {
			if d.Date == day {
				got = append(got, fmt.Sprint(d.Suggested, d.Shown, d.Loads))
			}
		}
		for _, u := range usage.Skills {
			got = append(got, fmt.Sprint(u.Name, " ", u.Suggested, u.Shown, u.Loads, u.Installed))
		}
		rt.WantList(t, got, "0 7 4", "meeting-notes 0 5 3 1")
	}
	check(s)
	check(restored(t, export(t, s.Config.DatabaseURL), fixtureAdmin, rt.KeywordsOnly))
}

func TestAReleasedDatabasesHoldersSurvive(t *testing.T) {
	t.Parallel()
	s := releasedWith(t, map[string]string{"holdings": fmt.Sprintf("1\t1\tdev\tt\tDev\t%s\t%[1]s", time.Now().Format(time.RFC3339))})
	rt.Call(s.Client.UpdateNamespace(s.Admin(t), &pb.UpdateNamespaceRequest{Namespace: "default", RecordAccess: new(true)})).OK(t)
	holders := rt.Call(s.Client.ListHolders(s.Admin(t), &pb.ListHoldersRequest{Namespace: "default", Name: "meeting-notes"})).OK(t).Holders
	if len(holders) != 1 || holders[0].PrincipalName != "Dev" || holders[0].How != "installed" || holders[0].GiveUpTime != nil {
		t.Errorf("the holders are %v", holders)
	}
}
