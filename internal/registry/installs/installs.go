// Package installs tells a machine what its sets hold, and whether the skills that it has
// are still good. It passes on what the machine has, to be counted and recorded.
//
// Start at [Service.Check]. states.go has the rules for one skill, and members.go lets the
// machines that have the same members share one answer.
package installs

import (
	"context"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxInstalls and maxMembers bound one check.
const maxInstalls, maxMembers = 5000, 20_000

// Config is what a [Service] is made from.
type Config struct {
	Store  *store.Store
	Finder *finder.Finder
	Sets   *sets.Service
	// Record is told what each installation has on disk. Package insight has it.
	Record func(store.Inventory)
}

// Service answers machines. It checks the caller's credential itself.
type Service struct {
	store  *store.Store
	finder *finder.Finder
	sets   *sets.Service
	record func(store.Inventory)
	memory memory
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, finder: c.Finder, sets: c.Sets, record: c.Record, memory: newMemory()}
}

// Question is what a machine asks.
type Question struct {
	From Installation
	// Sets are the scopes that it subscribes to.
	Sets   []string
	Skills []Install
	// MembersHash, unless empty, is the [skill.HashMembers] of the members that it has beside
	// Skills. Members has their lines, or is empty if the registry may know them already.
	MembersHash string
	Members     []string
}

// Answer is what a machine is told. Other answers share its sets, so they must not be changed.
type Answer struct {
	// UnknownMembers says that the question must be asked again with its Members. The other fields are then empty.
	UnknownMembers bool
	// Sets lack the served members that the machine has listed.
	Sets []*sets.Set
	// Skills has a state for each of the question's Skills.
	Skills []State
	// Members has the listed members' states that are not empty, by place in the list.
	Members map[int]State
	// Dropped are the places of the listed members that their sets do not serve any more.
	Dropped []int
}

// Check tells a machine what its sets hold and, for each of its skills, whether it has been
// recalled or is out of date. It says nothing of a namespace that the caller cannot read.
func (sv *Service) Check(ctx context.Context, c access.Caller, q Question) (Answer, error) {
	ctx = sv.store.Yielding(ctx)
	v, err := sv.sets.Subscriber(ctx, c, q.Sets)
	if err != nil {
		return Answer{}, err
	}
	if err := q.From.check(); err != nil {
		return Answer{}, err
	}
	if err := checkInstalls("installed skills", q.Skills, maxInstalls); err != nil {
		return Answer{}, err
	}
	list, err := sv.memory.list(q.MembersHash, q.Members)
	if list == nil {
		return Answer{UnknownMembers: err == nil}, err
	}
	shared, err := sv.sharedAnswer(ctx, v, q.Sets, list)
	if err != nil {
		return Answer{}, err
	}
	states, own, err := sv.judge(ctx, v, q.Skills)
	if err != nil {
		return Answer{}, err
	}
	sv.record(store.Inventory{
		Installation: store.Installation{Principal: v.Principal, ID: q.From.ID}, PrincipalName: v.PrincipalName(), Name: q.From.Name,
		Time: time.Now(), Complete: q.From.Complete, Shared: shared.contents, Own: own,
	})
	answer, size := Answer{Sets: shared.sets, Dropped: shared.dropped, Members: map[int]State{}}, shared.replySize
	for _, state := range states {
		answer.Skills, size = append(answer.Skills, state.toldTo(v)), size+state.size()
	}
	for place, state := range shared.states {
		if state = state.toldTo(v); state != (State{}) {
			answer.Members[place] = state
		}
	}
	return answer, budget.HoldReply(ctx, v.ShareKey, size)
}

func checkInstalls(what string, installs []Install, limit int) error {
	if err := fault.CheckCount(what, len(installs), limit); err != nil {
		return err
	}
	for _, in := range installs {
		if err := fault.CheckText("name", in.Name, skill.MaxNameLength); err != nil {
			return err
		}
		if err := fault.CheckText("digest", in.Digest, fault.MaxShortText); err != nil {
			return err
		}
	}
	return nil
}
