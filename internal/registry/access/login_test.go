package access_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestALoginWorksOnlyOnceItIsCollected(t *testing.T) {
	tm := rt.NewTeam(t)
	ann := consoletest.SignedIn(t, tm.Server, tm.Token(t, "ann", "team", skill.Reader))
	approved := func() string {
		login := rt.Call(tm.Client.StartLogin(t.Context(), &pb.StartLoginRequest{Device: "laptop"})).OK(t)
		ann.Post("/ui/device", "code", login.Code, "decision", "approve").Is(200, "You approved the sign-in")
		whoIs(rt.As(t.Context(), login.Secret), tm.Server).Fails(t, codes.Unauthenticated, "")
		return login.Secret
	}
	collect := func(secret string) rt.Result[*pb.Caller] {
		if rt.Call(tm.Client.CheckLogin(t.Context(), &pb.CheckLoginRequest{Secret: secret})).OK(t).Waiting {
			t.Error("an approved login still waits")
		}
		return whoIs(rt.As(t.Context(), secret), tm.Server)
	}

	abandoned := approved()
	ann.Get("/ui/tokens").Is(200, "not collected, so it does not work")
	tm.Exec(`UPDATE tokens SET expires_at = expires_at - interval '2 minutes' WHERE description LIKE 'skillctl login%'`)
	collect(abandoned).Fails(t, codes.Unauthenticated, "")

	awaited := approved()
	collect(awaited).OK(t)
	collect(awaited).OK(t) // The first answer may have been lost.
	own := rt.Call(tm.Client.ListTokens(rt.As(t.Context(), awaited), &pb.ListTokensRequest{})).OK(t).Tokens[0]
	if own.Description != "skillctl login on laptop" || time.Until(own.ExpireTime.AsTime()) < 29*24*time.Hour {
		t.Errorf("the collected token is %v", own)
	}

	tooLate := approved()
	rt.Call(tm.Client.RevokePrincipal(tm.AsAdmin, &pb.RevokePrincipalRequest{Principal: "ann"})).OK(t)
	collect(tooLate).Fails(t, codes.Unauthenticated, "")
}
