package safetytest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// worked reports whether a call succeeded. A refusal is an outcome, but any other failure fails the test.
func (w *world) worked(_ any, err error) bool {
	w.t.Helper()
	refusals := []codes.Code{
		codes.NotFound, codes.PermissionDenied, codes.Unauthenticated, codes.FailedPrecondition, codes.AlreadyExists, codes.InvalidArgument,
	}
	if err != nil && !slices.Contains(refusals, status.Code(err)) {
		w.t.Fatalf("unexpected failure: %v", err)
	}
	return err == nil
}

// note counts an outcome if it came about, and returns the step's line of history.
func (w *world) note(ok bool, outcome, format string, args ...any) string {
	if ok {
		w.happened[outcome]++
	}
	return fmt.Sprintf(format, args...) + fmt.Sprintf(" (%s: %t)", outcome, ok)
}

// send publishes an edition, under its own name unless another is given.
func (w *world) send(who string, e edition, name string) bool {
	defer w.keepsWhatTeamServes(e.namespace == team)()
	w.name(e.namespace, cmp.Or(name, e.name))
	reply, err := w.api().PublishSkill(w.as(who), &pb.PublishSkillRequest{
		Namespace: e.namespace, Name: name, Source: &pb.PublishSkillRequest_Archive{Archive: []byte(e.skillMD())},
	})
	ok := w.worked(reply, err)
	if ok && e.namespace == secret && slices.Contains([]string{"publisher", "maintainer"}, grants[who][secret]) {
		if w.release(e.mark); reply.Created {
			w.unreviewed[reply.Revision.Uid] = who
		}
	}
	return ok
}

// publish sends new files by hand, or earlier ones again, perhaps under another name.
func (w *world) publish() string {
	who, name := w.oneOf("reader", "proposer", "publisher", "releaser", "releaser", "maintainer", "maintainer", "contractor"), ""
	var e edition
	switch w.random.IntN(4) {
	case 0:
		e = w.newEdition(secret, w.oneOf("vault", "ledger"))
	case 1:
		e = w.editions[pick(w, slices.Sorted(maps.Keys(w.editions)))]
		name = w.oneOf("", e.namespace+"-copy")
	default:
		e = w.newEdition(team, w.oneOf("tea", "soup"))
	}
	return w.note(w.send(who, e, name), "published", "%s publishes %v as %q", who, e, name)
}

// smuggle sends withdrawn files under a new name, given beside them or in their SKILL.md.
func (w *world) smuggle() string {
	withdrawn := slices.DeleteFunc(slices.Sorted(maps.Keys(w.editions)), func(mark string) bool { return !w.withdrawn(mark) })
	if len(withdrawn) == 0 {
		return ""
	}
	e := w.editions[pick(w, withdrawn)]
	name := e.namespace + "-smuggled"
	if w.random.IntN(2) == 0 {
		e.name, name = name, ""
	}
	return w.note(!w.send("releaser", e, name), "smuggling refused", "releaser smuggles %v as %q", e, name)
}

func refOf(rev *pb.Revision) string { return fmt.Sprintf("%s@%d", rev.Skill, rev.Number) }

func markOf(rev *pb.Revision) string { return marks.FindString(rev.Description) }

func (w *world) queue() []*pb.Revision {
	queue := rt.Call(w.api().ListReviews(w.as("admin"), &pb.ListReviewsRequest{Namespace: "-", PageSize: 1000})).OK(w.t).Revisions
	// A sync publishes two skills at a time, so the queue's own order is not the same on every run.
	slices.SortFunc(queue, func(a, b *pb.Revision) int { return strings.Compare(a.Namespace+refOf(a), b.Namespace+refOf(b)) })
	return queue
}

// review has someone, who may have no right to, decide one item of the queue.
func (w *world) review() string {
	queue := w.queue()
	if len(queue) == 0 {
		return ""
	}
	// Removals and restores are soon overtaken by the next commit, so reviewers often take them first.
	changes := slices.DeleteFunc(slices.Clone(queue), func(rev *pb.Revision) bool { return rev.WaitingChange == nil })
	if len(changes) > 0 && w.random.IntN(3) > 0 {
		queue = changes
	}
	rev, decision := pick(w, queue), w.oneOf("approve", "approve", "approve", "approve", "reject")
	who := w.oneOf("maintainer", "maintainer", "maintainer", "admin", "admin", "contractor", "publisher")
	kind, author := "revision", rev.Author
	if change := rev.WaitingChange; change != nil {
		kind, author = change.Kind, change.Author
	}
	entitled := who != "publisher" && who != author
	defer w.keepsWhatTeamServes(!entitled || decision == "reject")()
	if entitled && decision == "approve" {
		defer w.mayRename(address{rev.Namespace, rev.Skill})()
	}
	var ok bool
	if w.random.IntN(2) == 0 {
		ok = w.worked(w.api().ReviewRevision(w.as(who), &pb.ReviewRevisionRequest{
			Namespace: rev.Namespace, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Decision: decision, Comment: "seen",
		}))
	} else {
		batch := &pb.ReviewRevisionsRequest{Namespace: rev.Namespace, Refs: []string{refOf(rev)}, Decision: decision, Comment: "seen"}
		reply, err := w.api().ReviewRevisions(w.as(who), batch)
		ok = w.worked(reply, err) && len(reply.Decided) == 1
	}
	if !entitled {
		return w.note(!ok, "review refused", "%s tries to %s %s", who, decision, refOf(rev))
	}
	if ok && decision == "approve" && kind == "revision" {
		w.release(markOf(rev))
	}
	outcome := map[string]string{"approve": "approved ", "reject": "rejected "}[decision] + kind
	return w.note(ok, outcome, "%s decides %s, %s", who, refOf(rev), markOf(rev))
}

// revisions returns those of both namespaces' live skills that have one of the statuses, and have not been purged.
func (w *world) revisions(statuses ...string) (found []*pb.Revision) {
	for _, s := range w.skills() {
		for _, rev := range w.revisionsOf(s) {
			if rev.PurgeTime == nil && (statuses == nil || slices.Contains(statuses, rev.Status)) {
				found = append(found, rev)
			}
		}
	}
	return found
}

func (w *world) revisionsOf(s *pb.Skill) []*pb.Revision {
	request := &pb.ListRevisionsRequest{Namespace: s.Namespace, Name: s.Name, PageSize: 1000}
	all := rt.Call(w.api().ListRevisions(w.as("admin"), request)).OK(w.t).Revisions
	for _, rev := range all {
		mark := cmp.Or(markOf(rev), w.markByDigest[rev.Digest]) // A purge erases the description.
		if w.copies[mark] == nil {
			w.copies[mark] = map[string]bool{}
		}
		w.markByDigest[rev.Digest], w.copies[mark][rev.Uid] = mark, true
	}
	return all
}

func (w *world) skills() []*pb.Skill {
	request := &pb.ListSkillsRequest{Namespace: "-", States: []string{"draft", "active", "deprecated"}, PageSize: 1000}
	return rt.Call(w.api().ListSkills(w.as("admin"), request)).OK(w.t).Skills
}

// rollBack tries to make any revision the default, even one that waits or is withdrawn.
func (w *world) rollBack() string {
	all := w.revisions()
	if len(all) == 0 {
		return ""
	}
	rev := pick(w, all)
	request := &pb.RollbackSkillRequest{Namespace: rev.Namespace, Name: rev.Skill, Revision: fmt.Sprint(rev.Number)}
	return w.note(w.worked(w.api().RollbackSkill(w.as("releaser"), request)), "rolled back", "releaser rolls back to %s", refOf(rev))
}

func (w *world) setStatus(who string, rev *pb.Revision, to string) bool {
	return w.worked(w.api().SetRevisionStatus(w.as(who), &pb.SetRevisionStatusRequest{
		Namespace: rev.Namespace, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Status: to, Reason: "a test",
	}))
}

func (w *world) recall(who string, rev *pb.Revision, lift bool) bool {
	return w.worked(w.api().RecallRevision(w.as(who), &pb.RecallRevisionRequest{
		Namespace: rev.Namespace, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Reason: "a test", Lift: lift,
	}))
}

func (w *world) withdraw() string {
	released := w.revisions("available", "yanked")
	if len(released) == 0 {
		return ""
	}
	rev := pick(w, released)
	mark, how := markOf(rev), w.oneOf("yanked", "quarantined", "quarantined", "recalled", "purged")
	if how != "yanked" && w.moved[mark] && len(w.copies[mark]) > 1 {
		how = "recalled" // Nothing else reaches a copy in the other namespace.
	}
	var ok bool
	switch how {
	case "yanked":
		ok = w.setStatus("releaser", rev, how)
	case "quarantined":
		ok = w.setStatus("maintainer", rev, how)
		w.quarantined[mark] = true
	case "recalled":
		ok = w.recall(w.oneOf("maintainer", "admin"), rev, false)
		w.quarantined[mark] = true
	case "purged":
		request := &pb.PurgeRevisionRequest{
			Namespace: rev.Namespace, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), File: w.oneOf("", "SKILL.md"),
		}
		ok = w.worked(w.api().PurgeRevision(w.as("admin"), request))
		w.purged[mark] = true
	}
	return w.note(ok, how, "withdraw %s, %s", refOf(rev), mark)
}

// lift has someone, who may have no right to, end a yank or a quarantine.
func (w *world) lift() string {
	withdrawn := w.revisions("yanked", "quarantined")
	if len(withdrawn) == 0 {
		return ""
	}
	rev, who := pick(w, withdrawn), w.oneOf("releaser", "maintainer", "admin")
	var ok bool
	if w.random.IntN(2) == 0 {
		ok = w.setStatus(who, rev, "available")
	} else {
		ok = w.recall(who, rev, true)
	}
	if mark := markOf(rev); ok && who != "releaser" && w.quarantined[mark] {
		delete(w.quarantined, mark)
		for _, l := range w.laptops {
			delete(l.recalled, mark)
		}
	}
	return w.note(ok, "lifted", "%s lifts %s, %s", who, refOf(rev), markOf(rev))
}

func (w *world) deleteOrUndelete() string {
	deleted := rt.Call(w.api().ListSkills(w.as("admin"), &pb.ListSkillsRequest{Namespace: "-", Deleted: true})).OK(w.t).Skills
	if len(deleted) > 0 && w.random.IntN(3) > 0 {
		s := pick(w, deleted)
		ok := w.worked(w.api().UndeleteSkill(w.as("maintainer"),
			&pb.UndeleteSkillRequest{Namespace: s.Namespace, Name: s.Name, Uid: s.Uid}))
		return w.note(ok, "undeleted", "maintainer undeletes %s", s.Name)
	}
	live := w.skills()
	if len(live) == 0 {
		return ""
	}
	s := pick(w, live)
	w.deleted[s.Uid] = true
	for _, rev := range w.revisionsOf(s) {
		w.deleted[w.markByDigest[rev.Digest]] = true
	}
	ok := w.worked(w.api().DeleteSkill(w.as("maintainer"), &pb.DeleteSkillRequest{Namespace: s.Namespace, Name: s.Name}))
	return w.note(ok, "deleted", "maintainer deletes %s", s.Name)
}
