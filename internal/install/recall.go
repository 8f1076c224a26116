package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// checkBatch is within the registry's limit for one request.
	checkBatch = 5000
	// checkTimeout keeps a registry that does not answer from holding up an agent's start.
	checkTimeout = 10 * time.Second
)

// recall is why the files on disk must not be used.
type recall struct{ status, reason string }

func (r *recall) String() string {
	if r.reason == "" {
		return "it has been " + r.status
	}
	return fmt.Sprintf("it has been %s (reason: %q)", r.status, r.reason)
}

// report is the registry's answer about a machine.
type report struct {
	// sets are nil if refused says why they could not be had. The rest is there even so.
	sets    []*pb.Set
	refused error
	// states are of the locked revisions, and recalls of those on disk, which differ
	// after a pull. Both go by name.
	states  map[string]*pb.InstallState
	recalls map[string]*recall
}

// check asks the registry about some sets, about the skills named, and about any
// other folder that has the name of one of those sets' members.
func (in *Installer) check(ctx context.Context, sets []Subscription, names []string) (*report, error) {
	r := &report{states: map[string]*pb.InstallState{}, recalls: map[string]*recall{}}
	var scopes []string
	for _, sub := range sets {
		if scopes = append(scopes, sub.Scope); sub.Registry != in.source.URL {
			r.refused = conflictf("set %s came from %q, not %s; set --url to that, or run skillctl sync %[1]s to take it from here", sub.Scope, sub.Registry, in.source.URL)
		}
	}
	var asked []*pb.Install
	for _, name := range names {
		asked = append(asked, in.questions(name, in.lock.Skills[name].holder())...)
	}
	if r.refused == nil {
		err := in.ask(ctx, r, scopes, asked)
		if len(scopes) == 0 || !slices.Contains([]codes.Code{codes.NotFound, codes.PermissionDenied, codes.Unauthenticated}, status.Code(err)) {
			if err == nil {
				err = in.ask(ctx, r, nil, in.untracked(r.sets, names))
			}
			return r, err
		}
		r.refused = err
	}
	// One set that has gone must not keep a recall from the others' skills.
	if err := in.ask(ctx, r, nil, asked); err != nil {
		return nil, r.refused
	}
	return r, nil
}

// untracked returns the questions about members that are not among those named.
func (in *Installer) untracked(sets []*pb.Set, names []string) (asked []*pb.Install) {
	met := map[string]bool{}
	for _, name := range names {
		met[name] = true
	}
	for _, set := range sets {
		for _, m := range set.GetMembers() {
			if name := m.GetName(); !met[name] && isFolderName(name) {
				met[name], asked = true, append(asked, in.questions(name, m.GetNamespace())...)
			}
		}
	}
	return asked
}

// isFolderName reports whether a name from the registry is safe to make a path of.
func isFolderName(name string) bool { return name != "" && skill.Tidy(name) == name }

// questions returns what to ask about one skill: its locked revision, and whichever may be on disk.
func (in *Installer) questions(name, namespace string) (asked []*pb.Install) {
	e, locked := in.lock.Skills[name]
	s, err := in.survey(name, e.reachesClaude())
	if err != nil {
		return nil // Whatever is done with the skill will report this.
	}
	holder, digest := s.revisionOnDisk(e)
	onDisk := slices.Compact(slices.Sorted(slices.Values(append(s.strangers(), digest))))
	if locked {
		asked = append(asked, &pb.Install{Namespace: namespace, Name: name, Digest: e.Digest, Present: slices.Contains(onDisk, e.Digest)})
		if !in.lock.subscribed(e) {
			asked[0].Scope, asked[0].Ref = e.Namespace, e.Ref
		}
	}
	for _, digest := range onDisk {
		if digest != "" && digest != e.Digest {
			asked = append(asked, &pb.Install{Namespace: cmp.Or(holder, namespace), Name: name, Digest: digest, Present: true})
		}
	}
	return asked
}

// ask adds the registry's answers to a report. With nothing to ask it makes no request.
func (in *Installer) ask(ctx context.Context, r *report, scopes []string, asked []*pb.Install) error {
	for request := (&pb.CheckInstallsRequest{Sets: scopes}); len(asked)+len(request.Sets) > 0; {
		request.Skills = asked[:min(len(asked), checkBatch)]
		limited, cancel := context.WithTimeout(ctx, checkTimeout)
		reply, err := in.source.API.CheckInstalls(limited, request)
		if cancel(); err != nil {
			return err
		}
		if len(reply.GetSets()) != len(request.Sets) || len(reply.GetSkills()) != len(request.Skills) {
			return errors.New("the registry's answer does not match the question")
		}
		for i, state := range reply.GetSkills() {
			if asked[i].GetDigest() == in.lock.Skills[asked[i].GetName()].Digest {
				r.states[asked[i].GetName()] = state
			}
			if asked[i].GetPresent() && state.GetRecalled() != "" {
				r.recalls[asked[i].GetName()] = &recall{state.GetRecalled(), state.GetReason()}
			}
		}
		r.sets, asked, request.Sets = append(r.sets, reply.GetSets()...), asked[len(request.Skills):], nil
	}
	return nil
}

// Recall moves every installed skill that has been recalled out of the agents' folders,
// even one that is pinned or edited. unchecked says what the registry could not vouch for.
func (in *Installer) Recall(ctx context.Context) (results []Result, unchecked, err error) {
	dropped, err := in.Dropped()
	if err != nil {
		return nil, nil, err
	}
	r, err := in.check(ctx, in.sets, slices.Concat(in.Locked(), dropped))
	if err != nil {
		return nil, fmt.Errorf("could not check for recalled skills: %w", err), nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.recalls)) {
		if result, failure := in.moveAside(name, r.recalls[name]); failure == nil {
			results = append(results, result)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	if unknown := slices.DeleteFunc(in.Locked(), func(name string) bool { return !r.states[name].GetUnknown() }); len(unknown) > 0 {
		unchecked = fmt.Errorf("could not check for a recall of %s: the registry has no such revision that you can read", strings.Join(unknown, ", "))
	}
	return results, unchecked, err
}

// moveAside deletes nothing but a link, since the files may hold edits or be evidence.
func (in *Installer) moveAside(name string, why *recall) (Result, error) {
	e := in.lock.Skills[name]
	s, err := in.survey(name, e.reachesClaude())
	if err := cmp.Or(err, in.scope.confine(in.scope.recalled())); err != nil {
		return Result{}, err
	}
	if err := os.MkdirAll(in.scope.recalled(), 0o777); err != nil {
		return Result{}, err
	}
	aside, err := os.MkdirTemp(in.scope.recalled(), name+time.Now().Format("-2006-01-02-"))
	if err != nil {
		return Result{}, err
	}
	switch s.inLink {
	case nothing:
	case linked, linkAsText:
		err = os.Remove(s.link)
	default:
		err = move(s.link, filepath.Join(aside, "claude-copy"))
	}
	if s.inFolder != nothing {
		err = errors.Join(err, move(s.folder, filepath.Join(aside, name)))
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s, and could not be moved out of agents' way; remove it by hand: %w", why, err)
	}
	_, digest := s.revisionOnDisk(e)
	if digest != e.Digest {
		e = Entry{}
	} else if err := replaceFile(s.recalledFile(), []byte(digest)); err != nil {
		return Result{}, err
	}
	return Result{Name: name, Outcome: Recalled, Entry: e, Folder: aside, Notes: []string{why.String()}}, s.dropReceipt()
}

// move renames, or else copies, as it must between file systems.
func move(from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return os.RemoveAll(from)
}
