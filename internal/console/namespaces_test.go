package console_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestTurningTheRecordOfAccessOffIsConfirmed(t *testing.T) {
	tm := rt.NewTeam(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	recording := func() bool {
		return rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t).GetRecordAccess()
	}
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	v.Post("/ui/namespaces/team", "was", "recordAccess=on").Is(200, "Erase the record")
	if !recording() {
		t.Fatal("the record was erased before the answer")
	}
	v.Post("/ui/namespaces/team", "was", "recordAccess=on", "confirmed", "yes").Is(200, "The settings are saved")
	if recording() {
		t.Error("access is still recorded")
	}
}

func TestMakingASourcesNamespacePublicIsConfirmed(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := rt.NewTeam(t, rt.Allow(repo.URL))
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	rt.Call(tm.Client.CreateSource(tm.AsAdmin, &pb.CreateSourceRequest{
		Namespace: "team", Name: "up", Url: repo.URL, Token: "hunter2",
	})).OK(t)
	public := func() bool {
		return rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t).GetPublic()
	}
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	form := []string{"was", "recordAccess=on", "public", "on"}
	v.Post("/ui/namespaces/team", form...).Is(200, "Erase the record")
	form = append(form, "confirmed", "yes")
	asked := v.Post("/ui/namespaces/team", form...).Is(200, "with a token, such as up", "Make it public")
	if public() {
		t.Fatal("the answer to one question was taken for the other's")
	}
	form = append(form, "askedAboutPublic", asked.Find(`name="askedAboutPublic" value="([^"]+)"`))
	v.Post("/ui/namespaces/team", form...).Is(200, "The settings are saved")
	if !public() {
		t.Error("the namespace is still private")
	}
}
