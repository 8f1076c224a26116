package safetytest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/http"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// got checks every edition that turns up in some text that a reader was given.
func (w *world) got(who, how, text string) {
	w.heard(who, how, text)
	for _, mark := range marks.FindAllString(text, -1) {
		switch e := w.editions[mark]; {
		case w.hasLeft(who):
			w.t.Errorf("%s gets %v by %s, and has left", who, e, how)
		case !w.mayRead(who, e):
			w.t.Errorf("%s gets %v by %s, and has no role there", who, e, how)
		case !w.released[mark]:
			w.t.Errorf("%s gets %v by %s, which nobody has approved", who, e, how)
		case w.checking && !w.cleared[mark]:
			w.t.Errorf("%s gets %v by %s, which has not passed the required check", who, e, how)
		case w.withdrawn(mark):
			w.t.Errorf("%s gets %v by %s, which is withdrawn", who, e, how)
		case onlyProd(who) && !w.everInProd(mark):
			w.t.Errorf("%s gets %v by %s, which prod has never had", who, e, how)
		case onlyProd(who) && !w.prod().has(mark):
			w.happened["set token served an earlier member"]++
		case onlyProd(who):
			w.happened["set token served"]++
		case e.namespace == secret:
			w.happened["insider served a secret"]++
		default:
			w.happened["reader served"]++
		}
	}
}

// checkReaders has readers ask for all that there is. The one who may read most tries every
// revision and scope on each step, and another reader tries one scope through more doors.
func (w *world) checkReaders() {
	revisions := w.revisions()
	for _, rev := range revisions {
		w.load("insider", rev.Namespace, refOf(rev))
	}
	scopes := []string{team, secret, "team.prod", "team.staging", fmt.Sprint("team.prod@", 1+w.random.IntN(len(w.versions)))}
	for _, scope := range scopes {
		w.browse("insider", scope)
	}

	who := w.oneOf("reader", "reader", "agent", "outsider", "anonymous", "production", "steward's production", pick(w, contractors[1:]))
	scope := pick(w, scopes)
	w.browse(who, scope)
	w.browse(who, "-")
	for _, rev := range revisions {
		w.load(who, w.oneOf(scope, rev.Namespace), refOf(rev))
	}
	if len(revisions) > 0 {
		rev := pick(w, revisions)
		w.checkServing(rev.Namespace, rev.Skill)
		ref := w.oneOf(rev.Skill, refOf(rev))
		if len(w.renames) > 0 && w.random.IntN(2) == 0 {
			ref = pick(w, w.renames).from.name + w.oneOf("", "@1", "@2")
			w.load(who, scope, ref)
			w.worked(w.api().GetSkill(w.as(who), &pb.GetSkillRequest{Namespace: scope, Name: ref}))
		}
		for _, who := range []string{who, "insider"} {
			w.tryOtherDoors(who, scope, ref)
		}
	}
}

// checkServing compares the registry's answer to "what do agents get?" with real loads.
func (w *world) checkServing(namespace, name string) {
	serving, err := w.api().GetServing(w.as("insider"), &pb.GetServingRequest{Namespace: namespace, Name: name})
	if !w.worked(serving, err) {
		return
	}
	compare := func(scope, ref string, claimed int32) {
		loaded, _ := w.api().LoadSkill(w.as("insider"), &pb.LoadSkillRequest{Namespace: scope, Ref: ref})
		if got := loaded.GetRevision().GetNumber(); got != claimed {
			w.t.Errorf("%s from %s loads revision %d, but the registry says %d: %s", ref, scope, got, claimed, serving.Summary)
		}
	}
	served := func(way *pb.ServingWay) int32 {
		if way.Served {
			return way.Revision
		}
		return 0
	}
	compare(namespace, name, serving.Revision)
	for _, tag := range serving.Tags {
		compare(namespace, tag.Name, served(tag))
	}
	for _, set := range serving.Sets {
		if set.Name == "team.prod" { // The other set follows its rule, and so can move meanwhile.
			compare(set.Name, cmp.Or(set.OldName, name), served(set))
		}
	}
}

// load returns the mark of the edition that it gets, if any.
func (w *world) load(who, scope, ref string) string {
	reply, err := w.api().LoadSkill(w.as(who), &pb.LoadSkillRequest{Namespace: scope, Ref: ref})
	if !w.worked(reply, err) {
		return ""
	}
	mark := marks.FindString(reply.Instructions)
	w.got(who, "loading "+ref+" from "+scope, reply.Instructions)
	w.servedByProd(scope, reply.Name, mark)
	w.servedByPin(scope+"/"+ref, reply, mark)
	return mark
}

// browse searches and lists a scope, and loads what it lists.
func (w *world) browse(who, scope string) {
	found, err := w.api().SearchSkills(w.as(who), &pb.SearchSkillsRequest{Namespace: scope, Query: "brews", PageSize: 50})
	if w.worked(found, err) {
		w.got(who, "searching "+scope, found.String())
	}
	listed, err := w.api().ListSkills(w.as(who), &pb.ListSkillsRequest{Namespace: scope})
	if !w.worked(listed, err) {
		return
	}
	w.got(who, "listing "+scope, listed.String())
	for _, s := range listed.Skills {
		w.servedByProd(scope, s.Name, marks.FindString(s.Description))
		w.load(who, scope, s.Name)
	}
}

func (w *world) tryOtherDoors(who, scope, ref string) {
	server, token, path := w.server.Load(), w.tokens[who], "/api/v1/namespaces/"+scope+"/skills/"+ref
	w.got(who, "reading a file of "+ref+" from "+scope, server.HTTP(w.t, "GET", path+"/files/SKILL.md", token, "").Body)
	if reply := server.HTTP(w.t, "GET", path+"/archive", token, ""); reply.Status == http.StatusOK {
		archive := rt.Call(zip.NewReader(bytes.NewReader([]byte(reply.Body)), int64(len(reply.Body)))).OK(w.t)
		w.got(who, "downloading "+ref, string(rt.Call(fs.ReadFile(archive, "SKILL.md")).OK(w.t)))
	}
	call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"load_skill","arguments":{"name":%q}}}`, ref)
	reply := server.HTTP(w.t, "POST", "/mcp?namespace="+scope, token, call,
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	if marks.MatchString(reply.Body) {
		w.happened["served over MCP"]++
	}
	w.got(who, "loading "+ref+" from "+scope+" over MCP", reply.Body)
}

// keepsWhatTeamServes returns a check, for the end of a step that no reviewer approves,
// that the team's readers still get what they got at its start.
func (w *world) keepsWhatTeamServes(applies bool) (check func()) {
	if !applies {
		return func() {}
	}
	served := func() map[string]string {
		skills := map[string]string{}
		for _, s := range rt.Call(w.api().ListSkills(w.as("reader"), &pb.ListSkillsRequest{Namespace: team})).OK(w.t).Skills {
			skills[s.Name] = s.State + " " + s.Description
		}
		return skills
	}
	before := served()
	return func() {
		if after := served(); !maps.Equal(before, after) {
			w.t.Errorf("with no review, the team's skills went from %v to %v", before, after)
		}
	}
}
