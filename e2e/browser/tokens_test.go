package browser

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestASetTokenAndALeaver(t *testing.T) {
	to := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL))
	tm.PublishNotes(tm.AsAdmin, "The released text.")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	tm.PublishNotes(tm.AsAdmin, "A later text.")
	const leaver = "ann <b class=planted>"
	hers := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{Principal: leaver, Admin: true})).OK(t)
	ann := rt.As(t.Context(), hers.Secret)
	hook := rt.Call(tm.Client.CreateWebhook(ann, &pb.CreateWebhookRequest{Namespace: "team", Url: to.URL})).OK(t)
	rt.Call(tm.Client.CreateToken(ann, &pb.CreateTokenRequest{Principal: "support-agent", Set: "team.prod"})).OK(t)

	b := newBrowser(t, tm.Server)
	b.open("/ui/signin?next=/ui/tokens")
	b.signIn(tm.AdminToken, "admin")
	b.typeInto("#leaver input", "ANN")
	b.click("#leaver button")
	b.sees("#leaver", leaver)
	b.eval(`document.querySelector("#leaver input").value = ""`)
	b.typeInto("#leaver input", leaver)
	b.click("#leaver button")
	for _, text := range []string{leaver, "1 working access token", hook.Id, "support-agent"} {
		b.sees("main form", text)
	}
	b.click("main .danger")
	b.sees(".flash", "Access tokens revoked: 1.")
	rt.Call(tm.Client.GetCaller(ann, &pb.GetCallerRequest{})).Fails(t, codes.Unauthenticated, "revoked")

	b.open("/ui/tokens?namespace=team")
	b.typeInto("[name=set]", "prod")
	b.click("#new-token button")
	b.sees("main ol", "only the set team.prod")
	agent := newBrowser(t, tm.Server)
	agent.open("/ui/signin")
	agent.signIn(b.eval(`document.querySelector("#secret").innerText.match(/skr_\w+/)[0]`), "admin")
	agent.click("#results h3 a")
	agent.sees("main", "The released text.")
}
