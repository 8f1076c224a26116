package reliability

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// modelSkill is what the documented rules say that a skill is.
type modelSkill struct {
	editions map[int32]edition
	statuses map[int32]string
	current  int32 // the current revision, or 0
	state    string
	// past says of each earlier default whether it was "served" or "rolled back".
	past map[int32]string
}

func (s *modelSkill) served() bool { return s != nil && s.current != 0 && s.state != "disabled" }

// model is a registry in a few maps.
type model struct {
	t       *testing.T
	random  *rand.Rand
	live    map[string]*modelSkill
	deleted map[string][]*modelSkill
	numbers map[string]int32 // the last used, which outlives a skill
	serial  int
}

var modelNames = []string{"amber", "birch", "cedar", "delta", "ember"}

// Every change goes to one replica, and the very next requests to the others.
func TestReplicasAgreeWithAModel(t *testing.T) {
	parallel(t)
	replicas, _ := startReplicas(t)
	m := &model{t: t, random: newRand(0), live: map[string]*modelSkill{}, deleted: map[string][]*modelSkill{}, numbers: map[string]int32{}}
	done := map[string]int{}
	for step := range rounds(100, 3000) {
		name, writer := modelNames[m.random.IntN(len(modelNames))], m.random.IntN(3)
		action, err := m.change(replicas[writer], name)
		if err != nil {
			t.Fatalf("step %d, %s of %s: %v", step, action, name, err)
		}
		done[action]++
		// Any kind of read may be the first to meet the change.
		checks := []func(pb.SkillRegistryClient, string) error{m.checkGet, m.checkList, m.checkSearch, m.checkLoad}
		for _, i := range m.random.Perm(len(checks)) {
			if err := checks[i](replicas[(writer+1+m.random.IntN(2))%3], name); err != nil {
				t.Fatalf("step %d, after %s of %s (now %+v): %v", step, action, name, m.live[name], err)
			}
		}
	}
	t.Logf("changes: %v", done)
}

// change makes one random change to both the registry and the model.
func (m *model) change(c pb.SkillRegistryClient, name string) (action string, err error) {
	ctx, s, roll := m.t.Context(), m.live[name], m.random.IntN(100)
	if gone := m.deleted[name]; s == nil && len(gone) > 0 && roll < 60 {
		m.live[name], m.deleted[name] = gone[len(gone)-1], gone[:len(gone)-1]
		_, err = c.UndeleteSkill(ctx, &pb.UndeleteSkillRequest{Namespace: namespace, Name: name})
		return "undelete", err
	}
	if s == nil || roll < 25 {
		m.serial++
		m.numbers[name]++
		if s == nil {
			s = &modelSkill{editions: map[int32]edition{}, statuses: map[int32]string{}, past: map[int32]string{}, state: "active"}
			m.live[name] = s
		}
		s.moveDefault(m.numbers[name])
		s.editions[s.current], s.statuses[s.current] = edition{name, m.serial}, "available"
		return "publish", m.publish(c, s, s.current)
	}

	numbers := slices.Sorted(maps.Keys(s.editions))
	number := numbers[m.random.IntN(len(numbers))]
	revision := strconv.Itoa(int(number))
	available := s.statuses[number] == "available"
	switch {
	case roll < 35:
		if available {
			s.rollBack(number)
		}
		return "republish", m.publish(c, s, number)
	case roll < 50:
		_, err = c.RollbackSkill(ctx, &pb.RollbackSkillRequest{Namespace: namespace, Name: name, Revision: revision})
		if !available {
			return "refused rollback", wantCode(err, codes.FailedPrecondition)
		}
		s.rollBack(number)
		return "rollback", err
	case roll < 80:
		to := []string{"available", "yanked", "quarantined"}[m.random.IntN(3)]
		if to != "available" && s.current != 0 && m.random.IntN(2) == 0 {
			number, revision = s.current, strconv.Itoa(int(s.current))
		}
		s.setStatus(number, to)
		_, err = c.SetRevisionStatus(ctx, &pb.SetRevisionStatusRequest{
			Namespace: namespace, Name: name, Revision: revision, Status: to, Reason: "a test",
		})
		return "make " + to, err
	case roll < 92:
		s.state = []string{"active", "deprecated", "disabled"}[m.random.IntN(3)]
		_, err = c.UpdateSkill(ctx, &pb.UpdateSkillRequest{Namespace: namespace, Name: name, State: proto.String(s.state)})
		return "make " + s.state, err
	default:
		m.deleted[name] = append(m.deleted[name], s)
		delete(m.live, name)
		_, err = c.DeleteSkill(ctx, &pb.DeleteSkillRequest{Namespace: namespace, Name: name})
		return "delete", err
	}
}

func (s *modelSkill) moveDefault(to int32) {
	s.past[s.current], s.current = "served", to
}

func (s *modelSkill) rollBack(to int32) {
	if to == s.current {
		return
	}
	s.moveDefault(to)
	for later := range s.past {
		if later > to {
			s.past[later] = "rolled back"
		}
	}
}

func (s *modelSkill) setStatus(number int32, to string) {
	if s.statuses[number] == to {
		return
	}
	s.statuses[number] = to
	if to == "available" && s.current == 0 && s.past[number] != "rolled back" {
		s.current = number
	}
	if to != "available" && s.current == number {
		s.moveDefault(0)
		for other, status := range s.statuses {
			if status == "available" && s.past[other] == "served" {
				s.current = max(s.current, other)
			}
		}
	}
}

func (m *model) publish(c pb.SkillRegistryClient, s *modelSkill, number int32) error {
	reply, err := c.PublishSkill(m.t.Context(), s.editions[number].request())
	if got := reply.GetRevision(); err == nil && (got.GetNumber() != number || got.GetStatus() != s.statuses[number]) {
		return fmt.Errorf("it gave revision %d, %s; want %d, %s", got.GetNumber(), got.GetStatus(), number, s.statuses[number])
	}
	return err
}

func (m *model) checkGet(c pb.SkillRegistryClient, name string) error {
	got, err := c.GetSkill(m.t.Context(), &pb.GetSkillRequest{Namespace: namespace, Name: name})
	s := m.live[name]
	if s == nil {
		return wantCode(err, codes.NotFound)
	}
	state := s.state
	if s.current == 0 && state != "disabled" {
		state = "draft"
	}
	if err == nil && (got.GetDefaultRevision() != s.current || got.GetState() != state) {
		return fmt.Errorf("get gives %v", got)
	}
	return err
}

// sameCatalogue compares descriptions by name with those of the served skills.
func (m *model) sameCatalogue(source string, got map[string]string) error {
	want := map[string]string{}
	for name, s := range m.live {
		if s.served() {
			want[name] = s.editions[s.current].description()
		}
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("%s gives %v, want %v", source, got, want)
	}
	return nil
}

func (m *model) checkList(c pb.SkillRegistryClient, _ string) error {
	skills, err := listSkills(m.t.Context(), c)
	if err != nil {
		return err
	}
	got := map[string]string{}
	for _, s := range skills {
		got[s.GetName()] = s.GetDescription()
	}
	return m.sameCatalogue("list", got)
}

func (m *model) checkSearch(c pb.SkillRegistryClient, _ string) error {
	// Every edition's description has these words.
	found, err := c.SearchSkills(m.t.Context(), &pb.SearchSkillsRequest{
		Namespace: namespace, Query: "services the machine", PageSize: 50, MinScore: proto.Float64(0),
	})
	if err != nil {
		return err
	}
	got := map[string]string{}
	for _, r := range found.GetResults() {
		got[r.GetName()] = r.GetDescription()
	}
	return m.sameCatalogue("search", got)
}

func (m *model) checkLoad(c pb.SkillRegistryClient, name string) error {
	s := m.live[name]
	// The default, and one number that this skill or a deleted namesake has had.
	for _, pin := range []int32{0, 1 + m.random.Int32N(m.numbers[name])} {
		ref := name
		if pin != 0 {
			ref = fmt.Sprintf("%s@%d", name, pin)
		}
		var want edition
		if s.served() && pin == 0 {
			want = s.editions[s.current]
		} else if s != nil && s.state != "disabled" && s.statuses[pin] != "quarantined" {
			want = s.editions[pin]
		}
		got, _, err := load(m.t.Context(), c, ref)
		if code := status.Code(err); got != want || (code != codes.OK && code != codes.NotFound && code != codes.FailedPrecondition) {
			return fmt.Errorf("loading %s gives %v (%w), want %v", ref, got, err, want)
		}
	}
	return nil
}

func wantCode(err error, want codes.Code) error {
	if got := status.Code(err); got != want {
		return fmt.Errorf("got %s, want %s", got, want)
	}
	return nil
}
