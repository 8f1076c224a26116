package hook

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// This file gives a model a skill that is not installed, through its shell.

const (
	// pageBytes and maxListed keep what is printed under the 20 KiB of a command's output that Copilot CLI shows its model.
	pageBytes = 14_000
	maxListed = 3_000
)

// Page is a part of a skill's instructions or, with a Path, of one of its files.
type Page struct {
	Ref, Path string
	// Number counts from 1.
	Number int
}

// Load returns a page as text for a model, from the registry and the scope that the hook suggests from in dir.
// The first page of the instructions counts as a use.
func (m Machine) Load(ctx context.Context, call Call, dir string, page Page) (string, error) {
	r, err := m.start(call, dir)
	if err != nil {
		return "", err
	}
	return r.load(ctx, page)
}

func (r *run) load(ctx context.Context, page Page) (string, error) {
	registry, err := r.connect(ctx)
	if err != nil {
		return "", err
	}
	if page.Path != "" {
		file, err := registry.LoadSkillResource(ctx, &pb.LoadSkillResourceRequest{Namespace: r.scope(), Ref: page.Ref, Path: page.Path})
		if err != nil {
			return "", err
		} else if !text.IsPlain(file.Content) {
			return modeltext.Fill(modeltext.BinaryFile, modeltext.Values{"size": strconv.Itoa(len(file.Content))}) + "\n", nil
		}
		return r.cut(string(file.Content), page)
	}
	loaded, err := registry.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: r.scope(), Ref: page.Ref, Untracked: page.Number > 1})
	if err != nil {
		return "", err
	}
	// Further pages and files are of this revision, even if another is published meanwhile.
	// An old name is kept, since in this scope the new one may mean another skill, or none.
	_, oldName, _ := strings.Cut(loaded.Renamed.GetOldName(), "/")
	page.Ref = skill.Ref{Name: cmp.Or(oldName, loaded.Name), Number: int(loaded.Revision.GetNumber())}.String()
	instructions, err := r.cut(strings.TrimSpace(loaded.Instructions)+"\n", page)
	if err != nil || page.Number > 1 {
		return instructions, err
	}
	out := modeltext.Fill(modeltext.LoadedByCommand, modeltext.Values{"name": page.Ref}) + "\n"
	if d := loaded.Deprecation; d != nil {
		out += modeltext.DeprecatedNote(d.Reason, d.Replacement) + "\n"
	}
	if loaded.Revision.GetStatus() == string(skill.Yanked) {
		out += modeltext.YankedNote(loaded.Revision.GetStatusReason()) + "\n"
	}
	files := slices.DeleteFunc(loaded.Files, func(f *pb.FileInfo) bool { return f.Path == skill.InstructionsFile })
	if len(files) > 0 {
		out += modeltext.Fill(modeltext.FilesByCommand, modeltext.Values{"command": r.loadLine() + page.Ref}) + "\n"
	}
	for i, f := range files {
		if len(out) > maxListed {
			out += modeltext.Fill(modeltext.MoreFiles, modeltext.Values{"count": strconv.Itoa(len(files) - i)}) + "\n"
			break
		}
		out += "- " + shellWord(f.Path) + "\n"
	}
	return out + "\n" + instructions, nil
}

// cut returns one page of a text, which ends with a line if it can.
func (r *run) cut(rest string, page Page) (string, error) {
	for number := 1; len(rest) > pageBytes; number++ {
		end := strings.LastIndexByte(rest[:pageBytes], '\n') + 1
		if end < pageBytes/2 {
			end = len(strings.ToValidUTF8(rest[:pageBytes], ""))
		}
		if number == page.Number {
			next := strings.TrimSpace(r.loadLine()+page.Ref+" "+shellWord(page.Path)) + " --page " + strconv.Itoa(number+1)
			return rest[:end] + "\n" + modeltext.Fill(modeltext.MoreByCommand, modeltext.Values{"command": next}) + "\n", nil
		}
		if rest = rest[end:]; len(rest) <= pageBytes && number+1 == page.Number {
			return rest, nil
		}
	}
	if page.Number != 1 {
		return "", fault.Errorf(fault.ErrNotFound, "the text has no page %d", page.Number)
	}
	return rest, nil
}

// loadLine returns the command that loads a skill, up to the skill's name. Its flags are those of this run.
func (r *run) loadLine() string {
	line, given := "skillctl hook load -a "+r.agent.name+" ", r.call.Flags
	flags := []string{"--url", given.URL, "-n", given.Scope, "--token-file", given.TokenFile, "--ca-file", given.CAFile}
	if r.dir != r.cwd {
		flags = append(flags, "--project", r.dir)
	}
	for flag := range slices.Chunk(flags, 2) {
		if flag[1] != "" {
			line += flag[0] + " " + shellWord(flag[1]) + " "
		}
	}
	return line
}

var plainWord = lazily(`^[\w./:@-]*$`)

func shellWord(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// loadArguments matches what may follow [run.loadLine] in a command that does nothing but load, in any shell.
// Inside single quotes, it takes only what neither sh nor PowerShell gives a meaning.
var loadArguments = lazily(
	`^(([\pL\pN][\pL\pM\pN-]*)(?:@\d+)?)(?: (?:([\w.][\w./-]*)|'([\pL\pN_.][\pL\pM\pN_ ./()+,-]*)'))?(?: --page ([1-9]\d{0,5}))?$`)

// beforeShell clears the way for a command that loads a skill, or notes one that reads an installed skill.
func (r *run) beforeShell(ctx context.Context, e event) object {
	arguments, isLoad := strings.CutPrefix(strings.Trim(e.command, " \t\n"), r.loadLine())
	match := loadArguments().FindStringSubmatch(arguments)
	switch {
	case !isLoad || match == nil:
		if r.agent.skillTool == "" {
			r.noteReads(ctx, e.command)
		}
	case r.agent.name == codex:
		number, _ := strconv.Atoi(match[5]) // Without one, it is the first.
		return r.loadForSandbox(ctx, e, Page{match[1], match[3] + match[4], max(number, 1)})
	case slices.Contains(r.conversation().Met, match[2]):
		return r.agent.answer(e, object{"permissionDecision": "allow", "permissionDecisionReason": "skillctl suggested this skill"})
	}
	return nil
}

// loadForSandbox loads a page here, and has the agent print it from a file. Codex runs commands without a network, and hooks with one.
func (r *run) loadForSandbox(ctx context.Context, e event, page Page) object {
	loaded, err := r.load(ctx, page)
	if err != nil {
		loaded = fmt.Sprintf("skillctl: %v\n%s\n", err, modeltext.RegistryDown)
	}
	r.sweepLoads()
	file := r.cacheFile("loads", loaded)
	if writeCache(file, []byte(loaded)) != nil {
		return nil
	}
	return r.agent.answer(e, object{"permissionDecision": "allow", "updatedInput": object{"command": "cat " + shellWord(file)}})
}

func (m Machine) sweepLoads() { sweep(filepath.Join(m.Cache, "loads"), time.Hour, 100) }

var (
	commandBreak = lazily(`[;&|\n]`)
	reader       = lazily(`^[\s(]*(?:\S*/)?(?:cat|sed|head|tail|nl|awk|bat|less|more|type|Get-Content)\s`)
	skillFile    = lazily(`"([^"]*SKILL\.md)"|'([^']*SKILL\.md)'|([^\s"']*SKILL\.md)`)
	inPlace      = lazily(`\b(?:sed|awk)\s(?:.*\s)?(?:-[Enrsuz]*[iI]|--in-place)`)
	redirection  = lazily(`>\s*(?:"[^"]*"|'[^']*'|[^\s"']+)`)
	changeFolder = lazily(`^[\s(]*cd\s+(?:"([^"]*)"|'([^']*)'|(\S+))\s*$`)
)

// noteReads reports the installed skills whose SKILL.md a command prints, which is how Codex takes one.
func (r *run) noteReads(ctx context.Context, command string) {
	if !strings.Contains(command, skill.InstructionsFile) {
		return
	}
	dir := r.cwd
	pathOf := func(match []string) string {
		path := strings.NewReplacer("~/", r.Home+"/", "$HOME/", r.Home+"/").Replace(match[1] + match[2] + match[3])
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	for _, step := range commandBreak().Split(command, -1) {
		if match := changeFolder().FindStringSubmatch(step); match != nil {
			dir = pathOf(match)
		}
		if !reader().MatchString(step) || inPlace().MatchString(step) {
			continue
		}
		for _, match := range skillFile().FindAllStringSubmatch(redirection().ReplaceAllString(step, ""), -1) {
			path := pathOf(match)
			// The path tells a copy from the same skill's source, or from one of the user's own.
			name := filepath.Base(filepath.Dir(path))
			known := []string{name}
			for _, p := range r.shelf().plugins {
				known = append(known, p.name+":"+name)
			}
			for _, name := range known {
				if h, found := r.find(name); found && sameFile(path, filepath.Join(h.folder, skill.InstructionsFile)) {
					r.report(ctx, h)
					break
				}
			}
		}
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
