package safetytest

import (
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
	ok := w.worked(w.api().PublishSkill(w.as(who), &pb.PublishSkillRequest{
		Namespace: e.namespace, Name: name, Source: &pb.PublishSkillRequest_Archive{Archive: []byte(e.skillMD())},
	}))
	if ok && e.namespace == secret && (who == "releaser" || who == "maintainer") {
		w.release(e.mark)
	}
	return ok
}

// publish sends new files by hand, or earlier ones again, perhaps under another name.
func (w *world) publish() string {
	who, name := w.oneOf("reader", "proposer", "publisher", "releaser", "releaser", "maintainer"), ""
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

// folders are the repository's skills. While both plugins have a "start", each gets its plugin's name before it.
var folders = map[string]string{
	"sales/skills/start": "start", "legal/skills/start": "start", "skills/jam": "jam", "skills/pie": "pie", "skills/tea": "tea",
}

// addSource starts the team off with approved skills, so that upstream has something to remove.
func (w *world) addSource() {
	files := map[string]string{
		"skills/anchor/SKILL.md":           w.newEdition(team, "anchor").skillMD(),
		"sales/.claude-plugin/plugin.json": `{"name": "sales"}`,
		"legal/.claude-plugin/plugin.json": `{"name": "legal"}`,
	}
	for _, folder := range []string{"sales/skills/start", "skills/jam", "skills/pie"} {
		files[folder+"/SKILL.md"] = w.newUpstreamEdition(folder).skillMD()
	}
	w.repo.Commit(files)
	rt.Call(w.api().CreateSource(w.as("maintainer"), &pb.CreateSourceRequest{
		Namespace: team, Name: "up", Url: w.repo.URL, Every: "0",
	})).OK(w.t)
	w.awaitSync()
	for _, rev := range w.queue() {
		request := &pb.ReviewRevisionRequest{Namespace: team, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Decision: "approve"}
		rt.Call(w.api().ReviewRevision(w.as("maintainer"), request)).OK(w.t)
		w.release(markOf(rev))
	}
}

func (w *world) newUpstreamEdition(folder string) edition {
	e := w.newEdition(team, folders[folder])
	w.upstream[folder], w.upstreamNow[folder] = append(w.upstream[folder], e), e
	return e
}

func (w *world) awaitSync() {
	rt.Eventually(w.t, "the sync to end", func() bool {
		source := rt.Call(w.api().GetSource(w.as("maintainer"), &pb.GetSourceRequest{Namespace: team, Name: "up"})).OK(w.t)
		if !source.Syncing && source.LastError != "" {
			w.t.Fatalf("the sync failed: %s", source.LastError)
		}
		return !source.Syncing
	})
}

// changeUpstream edits, reverts or removes one of the repository's skills, and syncs the source.
func (w *world) changeUpstream() string {
	defer w.keepsWhatTeamServes(true)()
	folder := pick(w, slices.Sorted(maps.Keys(folders)))
	others := slices.DeleteFunc(slices.Clone(w.upstream[folder]), func(e edition) bool { return e == w.upstreamNow[folder] })
	approved := slices.DeleteFunc(slices.Clone(others), func(e edition) bool { return !w.released[e.mark] || w.withdrawn(e.mark) })
	var next edition
	switch roll := w.random.IntN(10); {
	case roll < 5 && len(approved) > 0:
		next = pick(w, approved)
	case roll < 2 && len(others) > 0:
		next = pick(w, others)
	case roll < 7 || w.upstreamNow[folder] == edition{}:
		next = w.newUpstreamEdition(folder)
	}
	w.upstreamNow[folder] = next
	content, did := "", "removes"
	if next != (edition{}) {
		content, did = next.skillMD(), "writes "+next.mark+" to"
	}
	w.repo.Commit(map[string]string{folder + "/SKILL.md": content})
	rt.Call(w.api().SyncSource(w.as("maintainer"), &pb.SyncSourceRequest{Namespace: team, Name: "up"})).OK(w.t)
	w.awaitSync()
	return w.note(true, "synced upstream", "upstream %s %s", did, folder)
}

func refOf(rev *pb.Revision) string { return fmt.Sprintf("%s@%d", rev.Skill, rev.Number) }

func markOf(rev *pb.Revision) string { return marks.FindString(rev.Description) }

func (w *world) queue() []*pb.Revision {
	queue := rt.Call(w.api().ListReviews(w.as("admin"), &pb.ListReviewsRequest{Namespace: team, PageSize: 1000})).OK(w.t).Revisions
	// A sync publishes two skills at a time, so the queue's own order is not the same on every run.
	slices.SortFunc(queue, func(a, b *pb.Revision) int { return strings.Compare(refOf(a), refOf(b)) })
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
	who := w.oneOf("maintainer", "maintainer", "maintainer", "admin", "admin", "publisher")
	kind, author := "revision", rev.Author
	if change := rev.WaitingChange; change != nil {
		kind, author = change.Kind, change.Author
	}
	entitled := who != "publisher" && who != author
	defer w.keepsWhatTeamServes(!entitled || decision == "reject")()
	var ok bool
	if w.random.IntN(2) == 0 {
		ok = w.worked(w.api().ReviewRevision(w.as(who), &pb.ReviewRevisionRequest{
			Namespace: team, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Decision: decision, Comment: "seen",
		}))
	} else {
		batch := &pb.ReviewRevisionsRequest{Namespace: team, Refs: []string{refOf(rev)}, Decision: decision, Comment: "seen"}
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
		request := &pb.ListRevisionsRequest{Namespace: s.Namespace, Name: s.Name, PageSize: 1000}
		for _, rev := range rt.Call(w.api().ListRevisions(w.as("admin"), request)).OK(w.t).Revisions {
			if rev.PurgeTime == nil && (statuses == nil || slices.Contains(statuses, rev.Status)) {
				found = append(found, rev)
			}
		}
	}
	return found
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
	ok := w.worked(w.api().DeleteSkill(w.as("maintainer"), &pb.DeleteSkillRequest{Namespace: s.Namespace, Name: s.Name}))
	return w.note(ok, "deleted", "maintainer deletes %s", s.Name)
}

// changeSet changes prod, sometimes as a publisher who cannot see all of its members.
func (w *world) changeSet() string {
	who, how := w.oneOf("publisher", "releaser"), w.oneOf("promote", "promote", "put all", "put one", "rollback")
	before := w.secretMembers()
	var ok bool
	switch how {
	case "promote":
		ok = w.worked(w.api().PromoteSet(w.as(who), &pb.PromoteSetRequest{Namespace: team, Name: "prod", From: "staging"}))
	case "rollback":
		ok = w.worked(w.api().RollbackSet(w.as(who), &pb.RollbackSetRequest{Namespace: team, Name: "prod"}))
	default:
		rule := &pb.SetRule{All: true}
		if all := w.revisions(); how == "put one" && len(all) > 0 {
			rule = &pb.SetRule{Refs: []string{refOf(pick(w, all))}} // It may be one that waits, or is withdrawn.
			how += " " + rule.Refs[0]
		}
		ok = w.worked(w.api().PutSet(w.as(who), &pb.PutSetRequest{Namespace: team, Name: "prod", Rule: rule}))
	}
	if after := w.secretMembers(); who == "publisher" && !slices.Equal(before, after) {
		w.t.Errorf("a publisher who cannot see them changed prod's members %v to %v", before, after)
	}
	if !ok {
		return w.note(true, "set change refused", "%s tries set %s", who, how)
	}
	return w.note(true, "set changed", "%s does set %s", who, how)
}

func (w *world) secretMembers() (members []string) {
	for _, m := range rt.Call(w.api().GetSet(w.as("admin"), &pb.GetSetRequest{Namespace: team, Name: "prod"})).OK(w.t).Members {
		if m.Namespace == secret {
			members = append(members, fmt.Sprintf("%s@%d", m.Name, m.Revision))
		}
	}
	return members
}
