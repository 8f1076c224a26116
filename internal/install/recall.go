package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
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
	sets []*pb.Set
	// states are of the locked revisions, and recalls of those on disk, which differ
	// after a pull. Both go by name.
	states  map[string]*pb.InstallState
	recalls map[string]*recall
}

// check asks the registry about some sets and installed skills.
func (in *Installer) check(ctx context.Context, sets []Subscription, names []string) (*report, error) {
	var asked []*pb.Install
	for _, name := range names {
		e, locked := in.lock.Skills[name]
		s, err := in.survey(name, e.reachesClaude())
		if err != nil {
			continue // Whatever is done with the skill will report this.
		}
		holder, digest := s.revisionOnDisk(e)
		if locked {
			asked = append(asked, &pb.Install{Namespace: e.holder(), Name: name, Digest: e.Digest, Present: digest == e.Digest})
			if last := asked[len(asked)-1]; !in.lock.subscribed(e) {
				last.Scope, last.Ref = e.Namespace, e.Ref
			}
		}
		if digest != "" && digest != e.Digest {
			asked = append(asked, &pb.Install{Namespace: holder, Name: name, Digest: digest, Present: true})
		}
	}
	r, request := &report{states: map[string]*pb.InstallState{}, recalls: map[string]*recall{}}, &pb.CheckInstallsRequest{}
	for _, sub := range sets {
		request.Sets = append(request.Sets, sub.Scope)
	}
	for len(asked)+len(request.Sets) > 0 {
		request.Skills = asked[:min(len(asked), checkBatch)]
		limited, cancel := context.WithTimeout(ctx, checkTimeout)
		reply, err := in.source.API.CheckInstalls(limited, request)
		if cancel(); err != nil {
			return nil, err
		}
		if len(reply.GetSets()) != len(request.Sets) || len(reply.GetSkills()) != len(request.Skills) {
			return nil, errors.New("the registry's answer does not match the question")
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
	return r, nil
}

// Recall moves every installed skill that has been recalled out of the agents' folders,
// even one that is pinned or edited.
func (in *Installer) Recall(ctx context.Context) (results []Result, err error) {
	dropped, err := in.Dropped()
	if err != nil {
		return nil, err
	}
	names := slices.Concat(in.Locked(), dropped)
	r, err := in.check(ctx, nil, names)
	if err != nil {
		return nil, &UncheckedError{err}
	}
	for _, name := range names {
		if why := r.recalls[name]; why != nil {
			if result, failure := in.moveAside(name, why); failure == nil {
				results = append(results, result)
			} else {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
			}
		}
	}
	return results, err
}

// UncheckedError says that the registry could not be asked about recalls.
type UncheckedError struct{ Cause error }

func (e *UncheckedError) Error() string {
	return "could not check for recalled skills: " + e.Cause.Error()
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
	if _, digest := s.revisionOnDisk(e); digest != e.Digest {
		e = Entry{}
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
