package safetytest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type member struct {
	namespace, mark string
	revision        int32
}

// members are those of one version of a set, by name. They are never changed in place.
type members map[string]member

func (ms members) has(mark string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(ms)), func(m member) bool { return m.mark == mark })
}

func (ms members) without(drop func(name string, m member) bool) members {
	ms = maps.Clone(ms)
	maps.DeleteFunc(ms, drop)
	return ms
}

func (w *world) member(m *pb.SetMember) member {
	return member{m.Namespace, w.markByDigest[m.Digest], m.Revision}
}

// changed returns the members that prod would have after some changes.
func (w *world) changed(changes []*pb.SetChange) members {
	after := maps.Clone(w.prod())
	for _, c := range changes {
		if c.From != nil {
			delete(after, c.From.Name)
		}
	}
	for _, c := range changes {
		if c.To != nil {
			after[c.To.Name] = w.member(c.To)
		}
	}
	return after
}

// showProd returns the number and the members that the registry gives for prod.
func (w *world) showProd() (int, members) {
	set, shown := rt.Call(w.api().GetSet(w.as("admin"), &pb.GetSetRequest{Namespace: team, Name: "prod"})).OK(w.t), members{}
	for _, m := range set.Members {
		shown[m.Name] = w.member(m)
	}
	return int(set.CurrentVersion), shown
}

// checkProd holds prod to the ledger, which gains a version only from an action that may make one.
func (w *world) checkProd() {
	if number, shown := w.showProd(); number != len(w.versions) || !maps.Equal(shown, w.prod()) {
		w.t.Errorf("prod should be version %d, with %v, and is version %d, with %v", len(w.versions), w.prod(), number, shown)
	}
}

// servedByProd checks what a scope has served against the ledger's version, if the scope is prod's.
func (w *world) servedByProd(scope, name, mark string) {
	number := len(w.versions)
	if _, err := fmt.Sscanf(scope, "team.prod@%d", &number); err != nil && scope != "team.prod" {
		return
	}
	version := w.versions[number-1]
	if !version.without(func(other string, _ member) bool { return !w.sameSkill(name, other) }).has(mark) {
		w.t.Errorf("%s serves %s as %s, and its members are %v", scope, mark, name, version)
	}
}

// askForChange asks for one kind of change to prod. It returns the skill's name if the change is for only one.
func (w *world) askForChange(who, how string, rev *pb.Revision) (outcome *pb.SetOutcome, only string, err error) {
	api, ctx := w.api(), w.as(who)
	if strings.HasPrefix(how, "promote") { // Otherwise a seed would not always give the same sequence.
		rt.Eventually(w.t, "staging to follow", func() bool {
			return len(rt.Call(api.GetSet(w.as("admin"), &pb.GetSetRequest{Namespace: team, Name: "staging"})).OK(w.t).Outdated) == 0
		})
	}
	switch how {
	case "promote":
		outcome, err = api.PromoteSet(ctx, &pb.PromoteSetRequest{Namespace: team, Name: "prod", From: "staging"})
	case "put all":
		outcome, err = api.PutSet(ctx, &pb.PutSetRequest{Namespace: team, Name: "prod", Rule: &pb.SetRule{All: true}})
	case "put one":
		outcome, err = api.PutSet(ctx, &pb.PutSetRequest{Namespace: team, Name: "prod", Rule: &pb.SetRule{Refs: []string{refOf(rev)}}})
	case "rollback":
		version := pick(w, []int{0, 0, 0, 1 + w.random.IntN(len(w.versions))})
		outcome, err = api.RollbackSet(ctx, &pb.RollbackSetRequest{Namespace: team, Name: "prod", Version: int32(version)})
	case "add":
		only = rev.Skill
		outcome, err = api.EditSet(ctx, &pb.EditSetRequest{Namespace: team, Name: "prod", Add: []string{w.oneOf(only, refOf(rev))}})
	case "remove":
		only = pick(w, append(slices.Sorted(maps.Keys(w.prod())), rev.Skill))
		outcome, err = api.EditSet(ctx, &pb.EditSetRequest{Namespace: team, Name: "prod", Remove: []string{only}})
	case "promote only":
		only = rev.Skill
		outcome, err = api.PromoteSet(ctx, &pb.PromoteSetRequest{Namespace: team, Name: "prod", From: "staging", Only: []string{only}})
	}
	return outcome, only, err
}

// changeSet has someone, who may have no right to or cannot see all of its members, change prod.
func (w *world) changeSet() string {
	how := w.oneOf("promote", "put all", "put one", "rollback", "add", "add", "remove", "remove", "promote only", "promote only")
	return w.changeProd(w.oneOf("reader", "publisher", "publisher", "releaser", "releaser", "maintainer", "contractor", "admin"), how)
}

func (w *world) changeProd(who, how string) string {
	all := w.revisions()
	if len(all) == 0 {
		return ""
	}
	rev := pick(w, all) // It may be one that waits, or is withdrawn.
	outcome, only, err := w.askForChange(who, how, rev)
	did := fmt.Sprintf("%s asks for set %s (%s)", who, how, cmp.Or(only, refOf(rev)))
	if !w.worked(outcome, err) {
		return w.note(true, "set change refused", "%s", did)
	}
	before, after := w.prod(), w.changed(outcome.Changes)
	if outcome.Created {
		_, after = w.showProd() // A publisher is not told of a member that has been deleted.
	}
	if who == "reader" {
		w.t.Error("a reader may change prod")
	}
	ofTeam := func(_ string, m member) bool { return m.namespace == team }
	if !readsSecret(who) && !maps.Equal(before.without(ofTeam), after.without(ofTeam)) {
		w.t.Errorf("%s, who cannot see all of them, changes the members %v to %v", who, before, after)
	}
	asked := func(name string, _ member) bool { return w.sameSkill(name, only) }
	if only != "" && !maps.Equal(before.without(asked), after.without(asked)) {
		w.t.Errorf("set %s of %s changes other members, from %v to %v", how, only, before, after)
	}
	if only != "" && !maps.Equal(before, after) {
		w.happened["set "+how]++
	}

	undoes := how == "rollback" && !w.rolledBack && len(w.versions) > 1 && maps.Equal(after, w.versions[len(w.versions)-2])
	switch {
	case outcome.Proposal != nil:
		w.proposals[outcome.Proposal.Id] = proposal{who, how}
		return w.note(true, "set change waits", "%s", did)
	case !outcome.Created:
		return did + ", which changes nothing"
	case w.protected && !undoes:
		w.t.Errorf("%s changes a protected prod alone, by set %s", who, how)
	case w.protected:
		w.happened["protected set rolled back"]++
	}
	w.versions, w.rolledBack = append(w.versions, after), how == "rollback"
	return w.note(true, "set changed", "%s", did)
}
