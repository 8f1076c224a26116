package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file asks the registry about what is installed.

// subject identifies the files that one question to the registry is about.
type subject struct{ namespace, name, digest string }

// report is the registry's answer about a machine.
type report struct {
	// sets is nil if they could not be read, and refused then says why. The other fields are filled in even so.
	sets    []*pb.Set
	refused error
	// remade has the pinned sets, by scope, whose versions are not those recorded.
	remade map[string]bool
	states map[subject]*pb.InstallState
	// present has the revisions that are on disk.
	present map[subject]bool
	// recalls are of the files on disk, by name. After a pull, those are not the locked ones.
	recalls map[string]*recall
}

func newReport() *report {
	return &report{states: map[subject]*pb.InstallState{}, present: map[subject]bool{}, recalls: map[string]*recall{}}
}

// state returns the registry's answer about an entry, or nil.
func (r *report) state(name string, e Entry) *pb.InstallState {
	return r.states[subject{e.holder(), name, e.Digest}]
}

// check asks the registry about the subscribed sets and their members, about the skills
// named, and about the known recalls. Even with an error, it reports the recalls that hold.
func (in *Installer) check(ctx context.Context, names []string) (*report, error) {
	r := newReport()
	asked, complete := in.inventory(names)
	err := in.askWithSets(ctx, r, slices.Concat(asked, in.recalls.questions()), complete)
	if err == nil {
		more := in.memberQuestions(r, names)
		asked = append(asked, more...)
		err = in.ask(ctx, r, &pb.CheckInstallsRequest{}, more)
	}
	r.remade = in.remade(r.sets)
	for _, question := range asked {
		if !question.GetPresent() {
			continue
		}
		r.present[subject{question.GetNamespace(), question.GetName(), question.GetDigest()}] = true
		if why := in.recalls.against(question.GetNamespace(), question.GetDigest()); why != nil {
			r.recalls[question.GetName()] = why
		}
	}
	if in.guard != nil {
		in.saveRecalls()
	}
	return r, err
}

// inventory returns the questions about the skills named, which are all that the scope has.
// complete says that they leave none out, and fit in one request.
func (in *Installer) inventory(names []string) (asked []*pb.Install, complete bool) {
	complete = exists(in.scope.lockPath) // Before its first install, a scope has nothing to tell.
	in.surveyAll(names)
	for _, name := range names {
		questions, surveyed := in.questions(name, in.lock.Skills[name].holder())
		asked, complete = append(asked, questions...), complete && surveyed
	}
	return asked, complete && fitting(asked) == len(asked)
}

// saveRecalls writes the known recalls. It leaves a failure for [Installer.Close] to return, so that a full
// disk stops no recall.
func (in *Installer) saveRecalls() {
	forgotten, err := in.recalls.save(in.scope.knownRecalls())
	in.unsaved = errors.Join(in.unsaved, err)
	if forgotten > 0 {
		in.notes = append(in.notes,
			fmt.Sprintf("Only %d recalls are remembered here, so the oldest %d are not.", maxKnownRecalls, forgotten))
	}
}

// askWithSets asks about some skills and, if they can be had, the subscribed sets.
func (in *Installer) askWithSets(ctx context.Context, r *report, asked []*pb.Install, complete bool) error {
	var scopes []string
	for _, sub := range in.sets {
		scopes = append(scopes, sub.Scope)
		if sub.Registry != in.source.URL {
			r.refused = conflictf("set %s came from %q, not %s; give that address as --url, "+
				"or run skillctl sync %[1]s to take the set from this registry", sub.Scope, sub.Registry, in.source.URL)
		}
	}
	if r.refused == nil {
		err := in.ask(ctx, r, &pb.CheckInstallsRequest{Sets: scopes, Complete: complete}, asked)
		setRefused := slices.Contains([]codes.Code{codes.NotFound, codes.PermissionDenied, codes.Unauthenticated}, status.Code(err))
		if len(scopes) == 0 || !setRefused {
			return err
		}
		r.sets, r.refused = nil, err
	}
	// One set that has gone must not keep a recall from the others' skills.
	if err := in.ask(ctx, r, &pb.CheckInstallsRequest{Complete: complete}, asked); err != nil {
		return r.refused
	}
	return nil
}

// memberQuestions returns what is left to ask about the sets' members: those that would be installed
// or have been recalled, and any folder that has a member's name and is not among those named.
// It returns nothing if the sets are as they were at the last sync.
func (in *Installer) memberQuestions(r *report, names []string) (asked []*pb.Install) {
	surveyed, served := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		surveyed[name] = true
	}
	for _, set := range r.sets {
		for _, m := range set.GetMembers() {
			name := m.GetName()
			if !isFolderName(name) {
				continue
			}
			if !surveyed[name] {
				questions, _ := in.questions(name, m.GetNamespace())
				surveyed[name], asked = true, append(asked, questions...)
			}
			if in.recalls.against(m.GetNamespace(), m.GetDigest()) != nil {
				continue
			}
			wins := m.GetLeftOut() == "" && !served[name]
			served[name] = served[name] || wins
			recalled := m.GetLeftOut() == string(skill.Quarantined) || m.GetLeftOut() == skill.Purged
			if (wins || recalled) && r.states[subject{m.GetNamespace(), name, m.GetDigest()}] == nil {
				asked = append(asked, &pb.Install{Namespace: m.GetNamespace(), Name: name, Digest: m.GetDigest()})
			}
		}
	}
	return asked
}

// isFolderName reports whether a name from the registry is safe to make a path of.
func isFolderName(name string) bool { return name != "" && skill.Tidy(name) == name }

// questions returns what to ask about one skill: its locked revision, and whichever may be on disk.
func (in *Installer) questions(name, namespace string) (asked []*pb.Install, surveyed bool) {
	e, locked := in.lock.Skills[name]
	s, err := in.recentSurvey(name, e.reachesClaude())
	if err != nil {
		return nil, false // Whatever is done with the skill will report this.
	}
	holder, digest := s.revisionOnDisk(e)
	onDisk := slices.Compact(slices.Sorted(slices.Values(append(s.strangers(), digest))))
	if locked {
		present := slices.Contains(onDisk, e.Digest)
		asked = append(asked, &pb.Install{Namespace: namespace, Name: name, Digest: e.Digest, Scope: e.Namespace, Present: present})
		if !in.lock.subscribed(e) {
			asked[0].Ref = e.Ref
		}
	}
	for _, digest := range onDisk {
		if digest != "" && digest != e.Digest {
			asked = append(asked, &pb.Install{Namespace: cmp.Or(holder, namespace), Name: name, Digest: digest, Present: true})
		}
	}
	for _, arrived := range s.arrivals() {
		asked = append(asked, &pb.Install{Namespace: arrived.namespace, Name: name, Digest: arrived.digest, Present: true})
	}
	return asked, true
}

// ask sends some questions, the first batch of them within request, and adds the answers to a
// report and to the known recalls. With nothing to ask or tell, it makes no request.
func (in *Installer) ask(ctx context.Context, r *report, request *pb.CheckInstallsRequest, asked []*pb.Install) error {
	for len(asked)+len(request.Sets) > 0 || request.Complete {
		in.introduce(request, asked)
		reply, err := in.send(ctx, request)
		if err != nil {
			return err
		}
		for i, state := range reply.GetSkills() {
			in.recalls.learn(asked[i], state)
			// A locked entry's question comes first, and is the only one that names its ref.
			if about := (subject{asked[i].GetNamespace(), asked[i].GetName(), asked[i].GetDigest()}); r.states[about] == nil {
				r.states[about] = state
			}
		}
		r.sets = append(r.sets, reply.GetSets()...)
		asked, request = asked[len(request.Skills):], &pb.CheckInstallsRequest{}
	}
	return nil
}
