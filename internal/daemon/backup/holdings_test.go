package backup_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon/backup"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// The recorded release has no holder, so this test adds one to a copy of its export.
func TestAReleasedDatabasesHoldersSurvive(t *testing.T) {
	t.Parallel()
	released := rt.Call(zip.OpenReader("testdata/releases/2/export.zip")).OK(t)
	defer released.Close()
	var buffer bytes.Buffer
	changed := zip.NewWriter(&buffer)
	for _, entry := range released.File {
		content := rt.Call(io.ReadAll(rt.Call(entry.Open()).OK(t))).OK(t)
		switch entry.Name {
		case "tables/holdings.tsv":
			content = fmt.Appendf(nil, "1\t1\tdev\tt\tDev\t%s\t%[1]s\n", time.Now().Format(time.RFC3339))
		case "manifest.json":
			var manifest backup.Manifest
			rt.Call(0, json.Unmarshal(content, &manifest)).OK(t)
			for i, table := range manifest.Tables {
				if table.Name == "holdings" {
					manifest.Tables[i].Rows = 1
				}
			}
			content = rt.Call(json.Marshal(manifest)).OK(t)
		}
		rt.Call(rt.Call(changed.Create(entry.Name)).OK(t).Write(content)).OK(t)
	}
	rt.Call(0, changed.Close()).OK(t)

	s := restored(t, save(t, buffer.Bytes()), fixtureAdmin, rt.KeywordsOnly)
	rt.Call(s.Client.UpdateNamespace(s.Admin(t), &pb.UpdateNamespaceRequest{Namespace: "default", RecordAccess: new(true)})).OK(t)
	holders := rt.Call(s.Client.ListHolders(s.Admin(t), &pb.ListHoldersRequest{Namespace: "default", Name: "meeting-notes"})).OK(t).Holders
	if len(holders) != 1 || holders[0].PrincipalName != "Dev" || holders[0].How != "installed" || holders[0].GiveUpTime != nil {
		t.Errorf("the holders are %v", holders)
	}
}
