package safetytest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// folders are where the repository's skills start out, with their recipes. While both
// plugins have a "start", each gets its plugin's name before it.
var folders = map[string]string{
	"sales/skills/start": "deals", "legal/skills/start": "terms", "skills/jam": "jam", "skills/pie": "pie", "skills/tea": "tea",
}

// fileOf returns where an edition of one of the folders lies. A rename moves it.
func fileOf(folder string, e edition) string { return path.Join(path.Dir(folder), e.name, "SKILL.md") }

// addSource starts the team off with approved skills, so that upstream has something to remove.
func (w *world) addSource() {
	files := map[string]string{
		"skills/anchor/SKILL.md":           w.newEdition(team, "anchor").skillMD(),
		"sales/.claude-plugin/plugin.json": `{"name": "sales"}`,
		"legal/.claude-plugin/plugin.json": `{"name": "legal"}`,
	}
	for _, folder := range []string{"sales/skills/start", "skills/jam", "skills/pie"} {
		files[folder+"/SKILL.md"] = w.newUpstreamEdition(folder, path.Base(folder)).skillMD()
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

func (w *world) newUpstreamEdition(folder, name string) edition {
	e := w.newEdition(team, name)
	w.name(team, name) // It is no secret, even if a rejected revision that has it moves away.
	e.recipe = folders[folder]
	w.editions[e.mark] = e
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

// changeUpstream edits, renames, reverts or removes one of the repository's skills, and syncs the source.
func (w *world) changeUpstream() string {
	defer w.keepsWhatTeamServes(true)()
	folder := pick(w, slices.Sorted(maps.Keys(folders)))
	others := slices.DeleteFunc(slices.Clone(w.upstream[folder]), func(e edition) bool { return e == w.upstreamNow[folder] })
	approved := slices.DeleteFunc(slices.Clone(others), func(e edition) bool { return !w.released[e.mark] || w.withdrawn(e.mark) })
	now, next := w.upstreamNow[folder], edition{}
	switch roll := w.random.IntN(10); {
	case roll < 5 && len(approved) > 0:
		next = pick(w, approved)
	case roll < 2 && len(others) > 0:
		next = pick(w, others)
	case roll < 6 || now == edition{}:
		next = w.newUpstreamEdition(folder, cmp.Or(now.name, path.Base(folder)))
	case roll < 8:
		next = w.newUpstreamEdition(folder, fmt.Sprint(folders[folder], "-", len(w.editions)))
	}
	w.upstreamNow[folder] = next
	files, did := map[string]string{}, "removes "+folder
	if now != (edition{}) {
		files[fileOf(folder, now)] = ""
	}
	if next != (edition{}) {
		files[fileOf(folder, next)], did = next.skillMD(), "writes "+next.mark+" to "+fileOf(folder, next)
	}
	w.repo.Commit(files)
	rt.Call(w.api().SyncSource(w.as("maintainer"), &pb.SyncSourceRequest{Namespace: team, Name: "up"})).OK(w.t)
	w.awaitSync()
	return w.note(true, "synced upstream", "upstream %s", did)
}
