package sets_test

import (
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func (tm team) describe(description string) error {
	_, err := tm.Client.UpdateSkill(tm.AsPublisher, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", Description: &description})
	return err
}

// race holds a lock until each write in turn is waiting, and then lets them all run. All must work.
func (tm team) race(lock string, writes ...func() error) {
	release := tm.Hold(tm.t, lock)
	var all sync.WaitGroup
	for i, write := range writes {
		all.Go(func() {
			if err := write(); err != nil {
				tm.t.Errorf("write %d failed: %v", i+1, err)
			}
		})
		tm.AwaitBlocked(tm.t, i+1)
	}
	release()
	all.Wait()
}

func TestClearingADescriptionWhileItsSetChanges(t *testing.T) {
	refresh := func(tm team) error {
		_, err := tm.Client.PutSet(tm.AsMaintainer, &pb.PutSetRequest{Namespace: "team", Name: "prod", Refresh: true})
		return err
	}
	promote := func(tm team) error {
		_, err := tm.Client.PromoteSet(tm.AsMaintainer, &pb.PromoteSetRequest{Namespace: "team", Name: "copy", From: "prod"})
		return err
	}
	remove := func(tm team) error {
		_, err := tm.Client.DeleteSet(tm.AsMaintainer, &pb.DeleteSetRequest{Namespace: "team", Name: "prod"})
		return err
	}
	for name, change := range map[string]func(team) error{"refresh": refresh, "promote": promote, "delete": remove} {
		for _, order := range []string{"first", "second"} {
			t.Run(name+" "+order, func(t *testing.T) {
				tm := newTeam(t)
				tm.PublishNotes(tm.AsAdmin, "one")
				rt.Call(0, tm.describe("REMOVED")).OK(t)
				tm.put(tm.AsAdmin, "prod", "notes").OK(t)
				tm.PublishNotes(tm.AsAdmin, "two")
				writes := []func() error{func() error { return change(tm) }, func() error { return tm.describe("") }}
				if order == "second" {
					writes[0], writes[1] = writes[1], writes[0]
				}
				tm.race(`SELECT FROM head FOR UPDATE`, writes...)
				if kept := tm.Exec(`SELECT FROM set_members WHERE description <> ''`); kept != 0 {
					t.Errorf("%d members keep the description that was removed", kept)
				}
			})
		}
	}
}

func TestADeadlockIsNotCalledAnOutage(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Exec(`CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE deadlock_detected; END $$`)
	tm.Exec(`CREATE TRIGGER lose BEFORE UPDATE ON skills FOR EACH ROW EXECUTE FUNCTION lose()`)
	rt.Call(0, tm.describe("new")).Fails(t, codes.Unavailable, "clashed with another")
}
