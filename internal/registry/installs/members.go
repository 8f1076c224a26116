package installs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jellydator/ttlcache/v3"
	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// The machines that follow a set have the same members, and are owed the same answer about them. So
// a daemon remembers each list of members by its hash, and works its answer out once. An answer is
// filed under the database's stamps, so after any write, such as a recall, it is worked out again.

const (
	// memoryBytes bounds the lists that are remembered, and the answers too. The least lately used go first.
	memoryBytes = 32 << 20
	// entryBytes is about what a list, an answer or one member takes, beside its texts.
	entryBytes = 128
	// answerLife bounds how long an answer can lag behind the sweeps, which change no stamp.
	answerLife = time.Minute
)

type memory struct {
	lists   *ttlcache.Cache[string, *memberList]
	answers *ttlcache.Cache[answerKey, *answerSlot]
}

func newMemory() memory {
	listCost := func(item ttlcache.CostItem[string, *memberList]) uint64 { return uint64(item.Value.bytes) }
	answerCost := func(item ttlcache.CostItem[answerKey, *answerSlot]) uint64 {
		if answer := item.Value.answer.Load(); answer != nil {
			return uint64(answer.bytes)
		}
		return 4 * entryBytes
	}
	return memory{
		lists: ttlcache.New(ttlcache.WithMaxCost(memoryBytes, listCost)),
		answers: ttlcache.New(ttlcache.WithMaxCost(memoryBytes, answerCost),
			ttlcache.WithTTL[answerKey, *answerSlot](answerLife), ttlcache.WithDisableTouchOnHit[answerKey, *answerSlot]()),
	}
}

// memberList is a list of installed members, as some machine sent it.
type memberList struct {
	hash    string
	members []skill.InstalledMember
	// scopes and namespaces are the distinct ones among the members, in order.
	scopes, namespaces []string
	bytes              int
}

// list returns the members with a hash, or nil if they are neither given nor remembered.
func (m memory) list(hash string, lines []string) (*memberList, error) {
	given := skill.HashMembers(lines)
	if hash != given && len(lines) > 0 {
		return nil, fault.InField("members", fault.Errorf(fault.ErrInvalid, "the hash of these members is %s, not %.80q", given, hash))
	}
	if hash == "" {
		hash = given
	}
	if known := m.lists.Get(hash); known != nil {
		return known.Value(), nil
	}
	if hash != given {
		return nil, nil
	}
	list, scopes, namespaces := &memberList{hash: hash, bytes: entryBytes}, map[string]bool{}, map[string]bool{}
	for _, line := range lines {
		member, err := skill.ParseInstalledMember(line)
		if err != nil {
			return nil, fault.InField("members", err)
		}
		list.members, list.bytes = append(list.members, member), list.bytes+entryBytes+len(line)
		scopes[member.Scope], namespaces[member.Namespace] = true, true
	}
	if err := checkInstalls("installed members", list.installs(), maxMembers); err != nil {
		return nil, err
	}
	list.scopes, list.namespaces = slices.Sorted(maps.Keys(scopes)), slices.Sorted(maps.Keys(namespaces))
	known, _ := m.lists.GetOrSet(hash, list)
	return known.Value(), nil
}

func (l *memberList) installs() []Install {
	installs := make([]Install, len(l.members))
	for i, m := range l.members {
		installs[i] = Install{Namespace: m.Namespace, Name: m.Name, Digest: m.Digest, Scope: m.Scope, Present: true}
	}
	return installs
}

// answerKey has all that a [sharedAnswer] depends on.
type answerKey struct {
	catalog, access store.Stamp
	list, sight     string
}

// answerSlot is where an answer is kept. Whoever finds it empty takes the turn and fills it, while the others wait.
type answerSlot struct {
	turn   *semaphore.Weighted
	answer atomic.Pointer[sharedAnswer]
}

// sharedAnswer is the part of an [Answer] that is about a list of members and some sets.
type sharedAnswer struct {
	sets     []*sets.Set
	states   map[int]State
	dropped  []int
	contents *store.OnDisk
	// replySize is about what it adds to a reply, and bytes what it takes in memory.
	replySize, bytes int
}

// sight returns a hash of the sets that are asked for, and of the viewer's rights as far as they bear on those
// sets and a list. People with other roles elsewhere have the same sight, and so share an answer.
func sight(v *access.Viewer, scopes []string, list *memberList) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q %q", scopes, v.OnlySet())
	for _, name := range list.namespaces {
		fmt.Fprintln(&text, v.MembersNamespace(name))
	}
	for _, name := range slices.Concat(scopes, list.scopes, []string{v.OnlySet()}) {
		scope, _ := skill.ParseScope(name) // If it is no scope, nobody reads it.
		sc, err := v.Scope(scope.Current().String())
		fmt.Fprintln(&text, err == nil)
		for _, id := range sc.IDs {
			fmt.Fprintln(&text, id, v.Has(id, skill.Maintainer))
		}
	}
	return skill.HashBytes([]byte(text.String()))
}

func (sv *Service) sharedAnswer(ctx context.Context, v *access.Viewer, scopes []string, list *memberList) (*sharedAnswer, error) {
	if len(scopes)+len(list.members) == 0 {
		return &sharedAnswer{contents: new(store.OnDisk)}, nil
	}
	key := answerKey{v.Head.CatalogStamp, v.Head.AccessStamp, list.hash, sight(v, scopes, list)}
	sv.memory.answers.DeleteExpired()
	item, _ := sv.memory.answers.GetOrSet(key, &answerSlot{turn: semaphore.NewWeighted(1)})
	slot := item.Value()
	if err := slot.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer slot.turn.Release(1)
	if answer := slot.answer.Load(); answer != nil {
		return answer, nil
	}
	// Those who wait must not wait for room for this caller's reply too.
	answer, err := sv.workOut(budget.Unheld(ctx), v, scopes, list)
	if err == nil {
		slot.answer.Store(answer)
		sv.memory.answers.Set(key, slot, ttlcache.DefaultTTL) // Now its size is known.
	}
	return answer, err
}

func (sv *Service) workOut(ctx context.Context, v *access.Viewer, scopes []string, list *memberList) (*sharedAnswer, error) {
	subscribed, err := sv.sets.Subscribed(ctx, v, scopes)
	if err != nil {
		return nil, err
	}
	states, contents, err := sv.judge(ctx, v, list.installs())
	if err != nil {
		return nil, err
	}
	answer := &sharedAnswer{sets: subscribed, states: map[int]State{}, contents: contents}
	served := make(map[skill.InstalledMember]bool, len(list.members))
	for _, m := range list.members {
		served[m] = false
	}
	for i, set := range subscribed {
		var unlisted []sets.Member
		for _, m := range set.Members {
			as := skill.InstalledMember{Scope: scopes[i], Namespace: m.Namespace, Name: m.Name, Revision: m.Number, Digest: m.Digest}
			if _, listed := served[as]; listed && m.LeftOut == "" {
				served[as] = true
				continue
			}
			unlisted = append(unlisted, m)
			answer.bytes += len(m.DisplayName) + len(m.Description)
		}
		set.Members = unlisted
		answer.replySize += sets.MemberBytes * (1 + len(unlisted))
	}
	for place, m := range list.members {
		if !served[m] && slices.Contains(scopes, m.Scope) {
			answer.dropped = append(answer.dropped, place)
		}
		if state := states[place]; state != (State{}) {
			answer.states[place] = state
			answer.replySize += state.size()
		}
	}
	answer.bytes += entryBytes*(4+len(contents.Kept)) + answer.replySize + 32*len(list.members)
	return answer, nil
}
