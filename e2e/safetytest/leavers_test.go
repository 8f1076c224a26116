package safetytest

import (
	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// contractors are the tokens of one principal, who comes and goes. The first makes the others.
var contractors = []string{"contractor", "contractor's agent", "contractor's production"}

func (w *world) hasLeft(who string) bool { return w.revoked[w.tokens[who]] }

func (w *world) hire() {
	w.newToken("admin", contractors[0], contractors[0])
	for _, who := range contractors[1:] {
		w.newToken(contractors[0], who, "")
	}
}

// leaveOrReturn has someone, who may have no right to, offboard the contractor, or takes them on again with new tokens.
func (w *world) leaveOrReturn() string {
	if w.hasLeft("contractor") {
		w.hire()
		return "the contractor returns"
	}
	who := w.oneOf("admin", "maintainer", "maintainer", "releaser")
	ok := w.worked(w.api().RevokePrincipal(w.as(who), &pb.RevokePrincipalRequest{Principal: "contractor"}))
	if ok && who == "releaser" {
		w.t.Error("a publisher has revoked a maintainer's tokens")
	}
	if ok {
		for _, leaver := range contractors {
			w.revoked[w.tokens[leaver]] = true
			w.browse(leaver, "team.prod")
		}
		w.worked(w.api().CreateToken(w.as("contractor"), &pb.CreateTokenRequest{Set: "team.prod"}))
	}
	return w.note(ok, "left", "%s offboards the contractor", who)
}

// newToken has a maker give someone their token, for a principal that is by default the maker's own.
func (w *world) newToken(maker, who, principal string) {
	request := &pb.CreateTokenRequest{Principal: principal}
	if onlyProd(who) {
		request.Set = "team.prod"
	} else {
		for namespace, role := range grants[who] {
			request.Grants = append(request.Grants, &pb.Grant{Namespace: namespace, Role: role})
		}
	}
	w.tokens[who] = rt.Call(w.api().CreateToken(w.as(maker), request)).OK(w.t).Secret
}
