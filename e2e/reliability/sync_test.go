package reliability

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// laptopSkills is how many members each version of the set has. Version 1 has the skills s1 and up,
// and version 2 has s11 and up, so a move between them adds, changes and removes some.
const laptopSkills = 60

var laptopFiles = []string{"SKILL.md", "references/a.md", "references/b.md", "scripts/run.sh"}

// laptop is a project in which a real skillctl runs.
type laptop struct {
	t             *testing.T
	server        *rt.Server
	skillctl, dir string
}

func (l laptop) command(args ...string) *exec.Cmd {
	cmd := exec.Command(l.skillctl, args...)
	cmd.Dir, cmd.Env = l.dir, []string{"HOME=" + l.t.TempDir(), "SKILLREG_URL=" + l.server.URL(), "SKILLREG_TOKEN=" + l.server.AdminToken}
	return cmd
}

func (l laptop) run(args ...string) {
	l.t.Helper()
	if out, err := l.command(args...).CombinedOutput(); err != nil {
		l.t.Fatalf("skillctl %q: %v\n%s", args, err, out)
	}
}

// killWhen runs skillctl, and kills it as soon as due says so. It reports whether that was before its end.
func (l laptop) killWhen(due func() bool, args ...string) bool {
	cmd := l.command(args...)
	must(0, cmd.Start())(l.t)
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for !due() {
		select {
		case <-ended:
			return false
		default:
		}
	}
	_ = cmd.Process.Kill() // It may have just ended.
	<-ended
	return !cmd.ProcessState.Exited()
}

func (l laptop) find(pattern string) []string {
	return must(filepath.Glob(filepath.Join(l.dir, pattern)))(l.t)
}

// edition returns the last word of a file, or "" if it is missing.
func (l laptop) edition(path string) string {
	content, _ := os.ReadFile(filepath.Join(l.dir, path))
	words := append([]string{""}, strings.Fields(string(content))...)
	return words[len(words)-1]
}

// wholeSkills fails if an agent could find a part of a skill, and counts the skills of each edition.
func (l laptop) wholeSkills() map[string]int {
	l.t.Helper()
	counts := map[string]int{}
	for _, folder := range l.find(".agents/skills/s*") {
		folder = ".agents/skills/" + filepath.Base(folder) + "/"
		edition := l.edition(folder + "SKILL.md")
		for _, file := range laptopFiles {
			if got := l.edition(folder + file); got != edition || got == "" {
				l.t.Fatalf("%s has %s of %q beside SKILL.md of %q", folder, file, got, edition)
			}
		}
		counts[edition]++
	}
	return counts
}

// settles syncs to a version of the set, and checks that nothing else is left.
func (l laptop) settles(version, members int) {
	l.t.Helper()
	l.run("sync", fmt.Sprint("prod@", version))
	l.run("sync", "--check")
	counts, links, receipts := l.wholeSkills(), l.find(".claude/skills/*"), l.find(".agents/.skillreg/installed/*[0-9]")
	if len(counts) != 1 || counts[fmt.Sprint("edition-", version)] != members || len(links) != members || len(receipts) != members {
		l.t.Fatalf("version %d left %v, %d links and %d receipts", version, counts, len(links), len(receipts))
	}
	must(0, filepath.WalkDir(l.dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(filepath.Base(path), "staging") {
			l.t.Errorf("%s is left", path)
		}
		return err
	}))(l.t)
}

func TestAKilledSyncTearsNoSkillAndLosesNoRecord(t *testing.T) {
	parallel(t)
	server, skillctl := rt.New(t, rt.KeywordsOnly), filepath.Join(t.TempDir(), "skillctl")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", skillctl, "../../cmd/skillctl").CombinedOutput(); err != nil {
		t.Fatalf("build skillctl: %v\n%s", err, out)
	}
	for version := 1; version <= 2; version++ {
		edition, put := fmt.Sprint("edition-", version), []string{"set", "put", "prod"}
		var files []skill.File
		for _, path := range laptopFiles[1:] {
			files = append(files, skill.File{Path: path, Content: []byte(edition)})
		}
		for i := range laptopSkills {
			name := fmt.Sprint("s", 10*version-9+i)
			server.Publish(t, "default", name, "Settles the ledger.", edition, files...)
			put = append(put, name)
		}
		laptop{t, server, skillctl, t.TempDir()}.run(put...)
	}
	// The kill comes in each part of a batch. A sync goes through the skills in order of name.
	moments := map[string]func(l laptop) bool{
		"while it downloads": func(l laptop) bool { return len(l.find(".agents/.skillreg/*staging*/s2*")) > 0 },
		"at the first move":  func(l laptop) bool { return l.edition(".agents/skills/s11/SKILL.md") == "edition-2" },
		"amid the moves":     func(l laptop) bool { return l.edition(".agents/skills/s30/SKILL.md") == "edition-2" },
		"after the moves":    func(l laptop) bool { return l.edition(".agents/skills/s70/SKILL.md") == "edition-2" },
	}
	const tool = ".agents/skills/s30/node_modules/kept"
	killed := 0
	for moment, due := range moments {
		for round := range rounds(4, 40) {
			t.Run(fmt.Sprint(moment, " ", round), func(t *testing.T) {
				l, isUpdate := laptop{t, server, skillctl, t.TempDir()}, round%2 == 1
				if isUpdate {
					l.settles(1, laptopSkills)
					must(0, os.MkdirAll(filepath.Join(l.dir, tool), 0o777))(t)
				}
				if l.killWhen(func() bool { return due(l) }, "sync", "prod@2") {
					killed++
				}
				l.wholeSkills()
				// Going back needs a record of every skill that the killed run has put in place.
				if l.settles(1+round/2%2, laptopSkills); isUpdate && len(l.find(tool)) == 0 {
					t.Error("a tool's folder is lost")
				}
			})
		}
	}
	if t.Logf("%d syncs were killed before their end", killed); killed == 0 {
		t.Error("no sync was killed in time")
	}

	l := laptop{t, server, skillctl, t.TempDir()}
	l.killWhen(func() bool { return moments["amid the moves"](l) }, "sync", "prod@2")
	l.run("quarantine", "s11@2", "--reason", "It leaks.")
	if l.settles(2, laptopSkills-1); len(l.find(".agents/.skillreg/recalled/s11-*/s11/SKILL.md")) != 1 {
		t.Error("a skill that the killed run had installed was not moved aside at its recall")
	}
}
