package safetytest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

type address struct{ namespace, name string }

func (a address) String() string { return a.namespace + "/" + a.name }

// rename is one change of a skill's name. The old one leads to it until it is freed or taken back.
type rename struct {
	uid      string
	from, to address
	leads    bool
}

func (l *ledger) endLead(from address) {
	for i, r := range l.renames {
		l.renames[i].leads = r.leads && r.from != from
	}
}

// sameSkill reports whether two names are one, or some skill has had both.
func (l ledger) sameSkill(a, b string) bool {
	had := func(uid, name string) bool {
		return slices.ContainsFunc(l.renames, func(r rename) bool { return r.uid == uid && (r.from.name == name || r.to.name == name) })
	}
	return a == b || slices.ContainsFunc(l.renames, func(r rename) bool { return had(r.uid, a) && had(r.uid, b) })
}

func (w *world) renamed(uid string, from, to address) {
	for _, r := range w.renames {
		if r.leads && r.from == to && r.uid != uid {
			w.t.Errorf("%v has taken the name %v, which led to another skill", from, to)
		}
	}
	w.name(from.namespace, from.name)
	w.name(to.namespace, to.name)
	w.endLead(to)
	w.renames = append(w.renames, rename{uid, from, to, true})
}

// rename has someone, who may have no right to, rename a skill or move it. The name may be new, taken or an old one.
func (w *world) rename() string {
	live := w.skills()
	if len(live) == 0 {
		return ""
	}
	s, who := pick(w, live), w.oneOf("releaser", "steward", "maintainer", "maintainer", "maintainer", "contractor", "admin", "admin")
	if inSecret := slices.DeleteFunc(slices.Clone(live), func(s *pb.Skill) bool { return s.Namespace == team }); len(inSecret) > 0 {
		s = pick(w, []*pb.Skill{s, s, pick(w, inSecret)}) // There are few of those.
	}
	fresh := fmt.Sprint("name-", len(w.private))
	from, to := address{s.Namespace, s.Name}, address{w.oneOf(team, team, secret), w.oneOf(fresh, fresh, s.Name, pick(w, live).Name)}
	if len(w.renames) > 0 && w.random.IntN(5) == 0 {
		to = pick(w, w.renames).from
	}
	for _, s := range live {
		w.name(s.Namespace, s.Name) // The source has chosen some of them.
	}
	revisions, served := w.revisionsOf(s), map[string]string{}
	for _, rev := range revisions {
		served[refOf(rev)] = w.load("insider", s.Namespace, refOf(rev))
	}
	if !w.worked(w.api().RenameSkill(w.as(who), &pb.RenameSkillRequest{Namespace: s.Namespace, Name: s.Name, NewName: to.String()})) {
		return w.note(true, "rename refused", "%s tries to rename %v to %v", who, from, to)
	}

	if !maintains(who, from.namespace) || !maintains(who, to.namespace) {
		w.t.Errorf("%s may rename %v to %v", who, from, to)
	}
	w.renamed(s.Uid, from, to)
	outcome := "renamed"
	if to.namespace != from.namespace {
		outcome = "moved to " + to.namespace
		w.move(who, revisions, to.namespace)
	}
	for ref, mark := range served {
		if mark != "" && w.load("insider", s.Namespace, ref) != mark {
			w.t.Errorf("after a rename, %s no longer serves %s", ref, mark)
		}
	}
	return w.note(true, outcome, "%s renames %v to %v", who, from, to)
}

// move records that revisions have changed namespace. A move to the team is the mover's approval, which no writer can give.
func (w *world) move(who string, revisions []*pb.Revision, to string) {
	for _, rev := range revisions {
		e := w.editions[w.markByDigest[rev.Digest]]
		w.moved[e.mark], w.everMoved[e.mark] = true, true
		w.name(to, e.name) // Its SKILL.md has that.
		if to == team && !w.purged[e.mark] && w.unreviewed[rev.Uid] == who {
			w.t.Errorf("%s has moved %s to the team, though they wrote it and nobody has reviewed it", who, e.mark)
		}
	}
}

// moveOwnWork has a maintainer write a skill where no review is required, perhaps withdraw it for the time being, and move it to the team.
func (w *world) moveOwnWork() string {
	e := w.newEdition(secret, fmt.Sprint("sketch-", len(w.editions)))
	if !w.send("maintainer", e, "") {
		return ""
	}
	status := w.oneOf("available", "yanked", "quarantined")
	if w.setStatus("maintainer", &pb.Revision{Namespace: secret, Skill: e.name, Number: 1}, status) && status == "quarantined" {
		w.quarantined[e.mark] = true
	}
	request := &pb.RenameSkillRequest{Namespace: secret, Name: e.name, NewName: team + "/own-work"}
	if w.worked(w.api().RenameSkill(w.as("maintainer"), request)) {
		w.t.Errorf("a maintainer has moved their own %s, which is %s, to the team", e.mark, status)
	}
	return w.note(true, "move of own work refused", "maintainer tries to move their own %s, which is %s", e.mark, status)
}

// mayRename returns a function, for the end of an approval, that records any new name which that gave the skill for its source.
func (w *world) mayRename(from address) (record func()) {
	live := w.skills()
	before := live[slices.IndexFunc(live, func(s *pb.Skill) bool { return address{s.Namespace, s.Name} == from })]
	return func() {
		for _, s := range w.skills() {
			if to := (address{s.Namespace, s.Name}); s.Uid == before.Uid && to != from {
				w.renamed(s.Uid, from, to)
				w.happened["renamed upstream"]++
			}
		}
	}
}

// freeName has someone, who may have no right to, free an old name, and then gives it to a new skill.
func (w *world) freeName() string {
	leading := slices.DeleteFunc(slices.Clone(w.renames), func(r rename) bool { return !r.leads })
	if len(leading) == 0 {
		return ""
	}
	old, who := pick(w, leading).from, w.oneOf("releaser", "steward", "maintainer", "maintainer", "admin")
	ok := w.worked(w.api().FreeSkillName(w.as(who), &pb.FreeSkillNameRequest{Namespace: old.namespace, Name: old.name}))
	if ok && !maintains(who, old.namespace) {
		w.t.Errorf("%s may free %v", who, old)
	} else if ok {
		w.endLead(old)
	}
	if e := w.newEdition(old.namespace, old.name); w.send("releaser", e, "") && !ok {
		w.t.Errorf("%v has been published under a name that nobody has freed", e)
	}
	return w.note(ok, "name freed", "%s frees %v, and releaser publishes there", who, old)
}

// checkOldNames asks what each old name leads to, and loads some of the pins that have been served.
func (w *world) checkOldNames() {
	for _, r := range w.renames {
		if !r.leads || w.deleted[r.uid] && r.from.namespace == team {
			continue
		}
		s, err := w.api().GetSkill(w.as("insider"), &pb.GetSkillRequest{Namespace: r.from.namespace, Name: r.from.name})
		if !w.worked(s, err) {
			continue
		}
		if w.happened["old name led on"]++; s.Uid != r.uid {
			w.t.Errorf("the old name %v leads to another skill, %s/%s", r.from, s.Namespace, s.Name)
		}
	}
	old := slices.DeleteFunc(slices.Sorted(maps.Keys(w.pins)), func(pin string) bool {
		return !slices.ContainsFunc(w.renames, func(r rename) bool { return strings.HasPrefix(pin, r.from.String()+"@") })
	})
	for range min(len(old), 3) {
		namespace, ref, _ := strings.Cut(pick(w, old), "/")
		if w.load(w.oneOf("insider", "insider", "reader", "production"), namespace, ref) != "" {
			w.happened["old pin served"]++
		}
	}
}

// servedByPin checks that neither what was asked for nor what the reply calls itself has ever been the pin of another edition.
func (w *world) servedByPin(asked string, reply *pb.LoadSkillResponse, mark string) {
	given := fmt.Sprintf("%s/%s@%d", reply.Namespace, reply.Name, reply.Revision.Number)
	for _, pin := range []string{asked, given} {
		if first := w.pins[pin]; first != "" && first != mark && (pin == given || !w.deleted[first]) {
			w.t.Errorf("%s has served %s, and now serves %s, as %s", pin, first, mark, given)
		}
	}
	w.pins[given] = mark
}
