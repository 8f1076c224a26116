package installs_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// recordingTeam is a team that records who has its skill notes.
type recordingTeam struct {
	*rt.Team
	t      *testing.T
	onDisk *pb.Install
}

func newRecordingTeam(t *testing.T) recordingTeam {
	tm := rt.NewTeam(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsMaintainer, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	digest := tm.PublishNotes(tm.AsAdmin, "one").Revision.Digest
	return recordingTeam{tm, t, &pb.Install{Namespace: "team", Name: "notes", Digest: digest, Present: true}}
}

func (tm recordingTeam) report(ctx context.Context, installation string, complete bool, skills ...*pb.Install) {
	tm.t.Helper()
	rt.Call(tm.Client.CheckInstalls(ctx, &pb.CheckInstallsRequest{Installation: installation, Complete: complete, Skills: skills})).OK(tm.t)
}

// installations lists each holder's installation, and whether it still has the skill.
func (tm recordingTeam) installations(pageSize int32) (rows []string) {
	for request := (&pb.ListHoldersRequest{Namespace: "team", Name: "notes", PageSize: pageSize}); ; {
		page := rt.Call(tm.Client.ListHolders(tm.AsMaintainer, request)).OK(tm.t)
		for _, h := range page.Holders {
			rows = append(rows, fmt.Sprint(h.Installation, " ", h.GiveUpTime == nil))
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return rows
		}
	}
}

func TestOnlyAnInstallationsOwnWholeListGivesASkillUp(t *testing.T) {
	tm := newRecordingTeam(t)
	for _, installation := range []string{"", "a", "b", "c", "d"} {
		tm.report(tm.AsReader, installation, false, tm.onDisk)
	}
	tm.report(tm.AsReader, "a", true)
	tm.report(tm.AsReader, "b", false)
	tm.report(tm.AsPublisher, "c", true)
	// Its user has lost the right to read the namespace, and still has the files.
	tm.report(rt.As(t.Context(), tm.Token(t, "reader", "default", skill.Reader)), "d", true, tm.onDisk)
	rt.WantList(t, tm.installations(1), " true", "a false", "b true", "c true", "d true")

	for want, request := range map[string]*pb.CheckInstallsRequest{
		"letters, digits":        {Installation: "a b"},
		"the limit is 128":       {Installation: "a", InstallationName: strings.Repeat("n", 129)},
		"needs the installation": {Complete: true},
	} {
		rt.Call(tm.Client.CheckInstalls(tm.AsReader, request)).Fails(t, codes.InvalidArgument, want)
	}
}

func TestAPrincipalsOldestInstallationsShareOneRow(t *testing.T) {
	tm := newRecordingTeam(t)
	tm.report(tm.AsReader, "oldest", true, tm.onDisk)
	rt.WantList(t, tm.installations(0), "oldest true")
	for i := range store.MaxInstallations {
		tm.report(tm.AsReader, fmt.Sprint("n", i), true, tm.onDisk)
	}
	rows := tm.installations(0)
	if len(rows) != store.MaxInstallations+1 || rows[0] != " true" || strings.Contains(fmt.Sprint(rows), "oldest") {
		t.Errorf("the holders are %q", rows)
	}
	for i := range 2 * store.MaxInstallations {
		tm.report(tm.AsReader, fmt.Sprint("m", i), true, tm.onDisk)
	}
	if n := len(tm.installations(0)); n != store.MaxInstallations+1 {
		t.Errorf("there are %d holders", n)
	}
}
