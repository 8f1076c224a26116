package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// This file keeps the recalls that an installation has been told of. A registry that has been
// restored from an older export shows recalled files as available, so a recall holds until the
// registry shows that it was lifted at a later time.

// maxKnownRecalls bounds the file of recalls, and with it the questions of each check.
const maxKnownRecalls = 10_000

// recall records that some files must not be used, and why.
type recall struct {
	// Namespace and Name are what the registry was asked about. The recall holds for the
	// files under any name in that namespace or, if Everywhere is set, in any namespace.
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Digest     string `json:"digest"`
	Everywhere bool   `json:"everywhere,omitempty"`
	// NamelessDigest is the registry's hash of the files without the name that SKILL.md gives.
	NamelessDigest string `json:"namelessDigest,omitempty"`
	// Status is "quarantined" or "purged".
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
	// Time is when the files were recalled, by the registry's clock.
	Time time.Time `json:"time"`
	// confirmed says that the registry has shown the recall during this run.
	confirmed bool
}

func (r *recall) String() string {
	text := "it has been " + r.Status
	if r.Reason != "" {
		text += fmt.Sprintf(" (reason: %q)", r.Reason)
	}
	if !r.confirmed {
		text += ", and the registry has not said that this was lifted; if the registry was restored from a backup that lacks the recall, " +
			"a maintainer can repeat the recall and then lift it"
	}
	return text
}

// liftedBy reports whether an answer of the registry shows a lifting that is later than the recall.
func (r *recall) liftedBy(state *pb.InstallState) bool {
	return state.GetLiftTime() != nil && state.GetLiftTime().AsTime().After(r.Time)
}

// knownRecalls are the recalls that hold in one scope.
type knownRecalls struct {
	byDigest map[string][]*recall
	// unsaved says that they differ from those in the scope's file.
	unsaved bool
	// lost returns those that the registry has not shown during this run. It is asked for each skill, and
	// works them out only once after a change.
	lost func() []*recall
}

func readKnownRecalls(path string) (*knownRecalls, error) {
	known := &knownRecalls{byDigest: map[string][]*recall{}}
	known.lost = sync.OnceValue(known.findLost)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	if err != nil {
		return nil, err
	}
	var recalls []recall
	if err := json.Unmarshal(content, &recalls); err != nil {
		return nil, fault.Errorf(fault.ErrInvalid, "%s is damaged: %v; deleting it forgets the recalls that were seen here", path, err)
	}
	for _, r := range recalls {
		known.byDigest[r.Digest] = append(known.byDigest[r.Digest], &r)
	}
	return known, nil
}

// all returns the recalls, newest first.
func (k *knownRecalls) all() []*recall {
	recalls := []*recall{}
	for _, digest := range slices.Sorted(maps.Keys(k.byDigest)) {
		recalls = append(recalls, k.byDigest[digest]...)
	}
	slices.SortStableFunc(recalls, func(a, b *recall) int { return b.Time.Compare(a.Time) })
	return recalls
}

func (k *knownRecalls) findLost() (lost []*recall) {
	for _, recalls := range k.byDigest {
		for _, r := range recalls {
			if !r.confirmed {
				lost = append(lost, r)
			}
		}
	}
	return lost
}

// against returns the recall that holds for some files of a namespace, or nil.
func (k *knownRecalls) against(namespace, digest string) (found *recall) {
	for _, r := range k.byDigest[digest] {
		if (r.Namespace == namespace || r.Everywhere) && (found == nil || r.confirmed && !found.confirmed) {
			found = r
		}
	}
	return found
}

// of returns the recall that holds for an entry's files, or nil.
func (k *knownRecalls) of(e Entry) *recall { return k.against(e.holder(), e.Digest) }

// refuse returns an error if a recall holds for an entry's files.
func (k *knownRecalls) refuse(e Entry) error {
	if why := k.of(e); why != nil {
		return conflictf("revision %d is not installed, because %s", e.Revision, why)
	}
	return nil
}

// questions returns what to ask in order to learn whether each recall has been lifted or repeated.
func (k *knownRecalls) questions() (asked []*pb.Install) {
	for _, r := range k.all() {
		asked = append(asked, &pb.Install{Namespace: r.Namespace, Name: r.Name, Digest: r.Digest, Recalled: true})
	}
	return asked
}

// learn takes in the registry's answer to one question.
func (k *knownRecalls) learn(asked *pb.Install, state *pb.InstallState) {
	digest := asked.GetDigest()
	recalls := k.byDigest[digest]
	if len(recalls) > 0 {
		k.lost = sync.OnceValue(k.findLost)
	}
	i := slices.IndexFunc(recalls, func(r *recall) bool { return r.Namespace == asked.GetNamespace() && r.Name == asked.GetName() })
	lifted := i >= 0 && recalls[i].liftedBy(state)
	if state.GetRecalled() == "" {
		if lifted {
			k.byDigest[digest], k.unsaved = slices.Delete(recalls, i, i+1), true
		}
		return
	}
	told := &recall{
		Namespace: asked.GetNamespace(), Name: asked.GetName(), Digest: digest, Everywhere: state.GetBarred(),
		Status: state.GetRecalled(), Reason: state.GetReason(), Time: state.GetRecallTime().AsTime(), confirmed: true,
		NamelessDigest: state.GetNamelessDigest(),
	}
	if i < 0 {
		k.byDigest[digest], k.unsaved = append(recalls, told), true
		return
	}
	// A restored registry may show an earlier or a narrower recall than the one that was seen.
	was := recalls[i]
	if was.Time.After(told.Time) {
		told.Time = was.Time
	}
	told.NamelessDigest = cmp.Or(told.NamelessDigest, was.NamelessDigest)
	if was.Everywhere && !lifted {
		told.Everywhere = true
	}
	if !told.Time.Equal(was.Time) || told.Everywhere != was.Everywhere || told.Status != was.Status || told.Reason != was.Reason {
		k.unsaved = true
	}
	recalls[i] = told
}

// save writes the recalls if they have changed, and returns how many of the oldest it had no room for.
func (k *knownRecalls) save(path string) (forgotten int, err error) {
	if !k.unsaved {
		return 0, nil
	}
	recalls := k.all()
	kept := recalls[:min(len(recalls), maxKnownRecalls)]
	content, err := json.MarshalIndent(kept, "", "  ")
	if err != nil {
		return 0, err
	}
	if err := replaceFile(path, append(content, '\n')); err != nil {
		return 0, err
	}
	k.unsaved = false
	return len(recalls) - len(kept), nil
}
