package daemon_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func restartWith(t *testing.T, s *rt.Server, token access.Secret) *rt.Server {
	return rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.DatabaseURL, c.AdminToken = s.Config.DatabaseURL, token })
}

func TestANewAdminTokenEndsTheOldOnesChildren(t *testing.T) {
	for how, replace := range map[string]func(*testing.T, *rt.Server) (log string){
		"reset": func(t *testing.T, s *rt.Server) string {
			rt.Call(0, daemon.ResetAdminToken(t.Context(), s.Config)).OK(t)
			return s.Log()
		},
		"a new variable": func(t *testing.T, s *rt.Server) string { return restartWith(t, s, access.NewSecret()).Log() },
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := rt.New(t, rt.KeywordsOnly)
			create := func(maker, principal string) *pb.CreateTokenResponse {
				return rt.Call(s.Client.CreateToken(rt.As(t.Context(), maker),
					&pb.CreateTokenRequest{Admin: true, Principal: principal})).OK(t)
			}
			use := func(token *pb.CreateTokenResponse) rt.Result[*pb.Caller] {
				return rt.Call(s.Client.GetCaller(rt.As(t.Context(), token.GetSecret()), &pb.GetCallerRequest{}))
			}
			child, anothers := create(s.AdminToken, ""), create(s.AdminToken, "ops")
			grandchild := create(child.GetSecret(), "")
			restartWith(t, s, s.Config.AdminToken)
			use(grandchild).OK(t)

			log := replace(t, s)
			use(child).Fails(t, codes.Unauthenticated, "revoked")
			use(grandchild).Fails(t, codes.Unauthenticated, "revoked")
			use(anothers).OK(t)
			if !strings.Contains(log, "tokens=2") || !strings.Contains(log, anothers.GetToken().GetId()) {
				t.Errorf("the log does not count those revoked, and name the admin token that is left:\n%s", log)
			}
		})
	}
}

func TestARevokedAdminTokenIsSaidToBe(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	rt.Call(s.Client.RevokeToken(s.Admin(t), &pb.RevokeTokenRequest{Id: "admin"})).OK(t)
	same := restartWith(t, s, s.Config.AdminToken)
	rt.Call(same.Client.GetCaller(same.Admin(t), &pb.GetCallerRequest{})).Fails(t, codes.Unauthenticated, "revoked")
	const remedy = "set REGISTRYD_ADMIN_TOKEN to a new one"
	if !strings.Contains(same.AdminTokenFault(), remedy) || !strings.Contains(same.Log(), remedy) {
		t.Errorf("the start says %q, and logs:\n%s", same.AdminTokenFault(), same.Log())
	}
	renewed := restartWith(t, s, access.NewSecret())
	if who := rt.Call(renewed.Client.GetCaller(renewed.Admin(t), &pb.GetCallerRequest{})).OK(t); !who.GetAdmin() ||
		renewed.AdminTokenFault() != "" {
		t.Errorf("a new value gives %v and %q", who, renewed.AdminTokenFault())
	}
}
