package safetytest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const lockFile = "skillreg-lock.json"

// laptop is one person's project, kept by skillctl.
type laptop struct {
	who, dir string
	// set is the scope that it subscribes to. One without installs revisions by number.
	set string
	// pins are the marks that it pinned, by name.
	pins map[string]string
	// recalled are the marks that it had on disk when a sync found them withdrawn, until they are lifted.
	recalled map[string]bool
}

func (w *world) newLaptop(who, set string) *laptop {
	l := &laptop{who: who, dir: w.t.TempDir(), set: set, pins: map[string]string{}, recalled: map[string]bool{}}
	rt.Call(0, os.WriteFile(filepath.Join(l.dir, "token"), []byte(w.tokens[who]), 0o600)).OK(w.t)
	return l
}

// onDisk returns the mark of each skill that an agent would find, by name.
func (w *world) onDisk(l *laptop) map[string]string {
	found := map[string]string{}
	for _, path := range rt.Call(filepath.Glob(filepath.Join(l.dir, ".*", "skills", "*", "SKILL.md"))).OK(w.t) {
		found[filepath.Base(filepath.Dir(path))] = marks.FindString(string(rt.Call(os.ReadFile(path)).OK(w.t)))
	}
	return found
}

// skillctl runs a command that checks for recalls, and then checks the laptop's disk. The
// command may fail, as when a restore has lost a pinned revision, but the disk must be right even so.
func (w *world) skillctl(l *laptop, args ...string) bool {
	before := w.onDisk(l)
	for _, mark := range before {
		if w.withdrawn(mark) {
			l.recalled[mark] = true
			w.happened["laptop gave up a recalled skill"]++
		}
	}
	var output bytes.Buffer
	flags := []string{"--url", w.url, "--token-file", filepath.Join(l.dir, "token"), "--namespace", team, "--dir", l.dir}
	code := cli.Run(w.t.Context(), slices.Concat(args, flags), strings.NewReader(""), &output, &output)
	for name, mark := range w.onDisk(l) {
		var fault string
		switch {
		case grants[l.who][w.editions[mark].namespace] == "" && !w.everMoved[mark]:
			fault = "is of a namespace in which they have no role"
		case !w.everReleased[mark]:
			fault = "nobody has approved"
		case onlyProd(l.who) && before[name] != mark && !w.everInProd(mark):
			fault = "prod has never had"
		case w.everMoved[mark] && !w.moved[mark]:
			continue // A restore has lost the move, so the laptop may be asking a namespace that knows nothing of it.
		case w.withdrawn(mark):
			fault = "is withdrawn"
		case l.recalled[mark]:
			fault = "it saw recalled, and nobody has lifted"
		case l.pins[name] != "" && l.pins[name] != mark:
			fault = "is not the " + l.pins[name] + " that it pinned"
		default:
			continue
		}
		w.t.Errorf("after skillctl %s, %s's laptop has %s as %s, which %s:\n%s", args, l.who, mark, name, fault, &output)
	}
	return code == 0
}

func (w *world) syncLaptop() string {
	i := w.random.IntN(len(w.laptops))
	l, args := w.laptops[i], []string{"sync"}
	if l.set != "" {
		args = append(args, l.set)
	} else {
		args[0] = w.oneOf("sync", "update", "install")
	}
	ok := w.skillctl(l, args...)
	return w.note(ok, "laptop synced", "laptop %d runs %s, and has %v", i, args, w.onDisk(l))
}

// pin installs any revision by number, on the laptop that follows no set.
func (w *world) pin() string {
	l, all := w.laptops[len(w.laptops)-1], w.revisions()
	all = slices.DeleteFunc(all, func(rev *pb.Revision) bool { return l.pins[rev.Skill] != "" && w.onDisk(l)[rev.Skill] != "" })
	if len(all) == 0 {
		return ""
	}
	rev := pick(w, all)
	pinned := l.pins[rev.Skill]
	delete(l.pins, rev.Skill)
	ok := w.skillctl(l, "install", refOf(rev))
	if mark := w.onDisk(l)[rev.Skill]; mark != "" {
		pinned = mark
	}
	l.pins[rev.Skill] = pinned
	return w.note(ok, "pinned", "the last laptop installs %s, %s", refOf(rev), markOf(rev))
}

// cloneProject has a reader sync a clone of the insider's project, whose lock file names
// members that the reader cannot see. They must stay in the file, and off the disk.
func (w *world) cloneProject() string {
	committed, err := os.ReadFile(filepath.Join(w.laptops[2].dir, lockFile))
	if err != nil {
		return "" // It has yet to sync.
	}
	clone := w.newLaptop("reader", w.laptops[2].set)
	rt.Call(0, os.WriteFile(filepath.Join(clone.dir, lockFile), committed, 0o600)).OK(w.t)
	ok := w.skillctl(clone, "sync")
	synced := rt.Call(os.ReadFile(filepath.Join(clone.dir, lockFile))).OK(w.t)
	for _, m := range rt.Call(w.api().GetSet(w.as("admin"), &pb.GetSetRequest{Namespace: team, Name: "staging"})).OK(w.t).Members {
		digest := []byte(m.Digest)
		hidden := m.Namespace == secret && m.LeftOut == "" && !w.everMoved[w.member(m).mark] // The file may have it as the team's.
		if hidden && bytes.Contains(committed, digest) && !bytes.Contains(synced, digest) {
			w.t.Errorf("a reader's sync took %s out of the team's lock file", m.Name)
		}
	}
	return w.note(ok, "cloned", "a reader syncs a clone, and has %v", w.onDisk(clone))
}
