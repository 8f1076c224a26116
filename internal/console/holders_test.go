package console_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestHoldersPageSaysWhoStillHasASkill(t *testing.T) {
	tm := rt.NewTeam(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	onDisk := []*pb.Install{{Namespace: "team", Name: "notes", Digest: tm.PublishNotes(tm.AsAdmin, "one").Revision.Digest, Present: true}}
	for _, request := range []*pb.CheckInstallsRequest{
		{Installation: "a", InstallationName: "laptop: <b>shop</b>", Skills: onDisk},
		{Installation: "b", InstallationName: "desktop: global", Skills: onDisk},
		{Installation: "b", Complete: true},
	} {
		rt.Call(tm.Client.CheckInstalls(tm.AsReader, request)).OK(t)
	}
	consoletest.SignedIn(t, tm.Server, tm.AdminToken).Get("/ui/skills/team/notes/holders").
		Is(200, "laptop: <b>shop</b>", "has it", "desktop: global", "gave it up")
}
