package e2e_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
)

// in returns the setup with the same token and folder, in another scope.
func (s setup) in(scope string) setup {
	s.Client = must(client.New(client.Config{URL: s.Client.URL(), Token: s.token(), Namespace: scope}))
	return s
}

func (w *world) disable(namespace string) {
	must(w.admin.API().UpdateSkill(w.t.Context(),
		&skillregv1.UpdateSkillRequest{Namespace: namespace, Name: "refunds", State: new("disabled")}))
}

// putSet makes "default.prod" serve refs.
func (w *world) putSet(refs ...string) {
	must(w.admin.API().PutSet(w.t.Context(), &skillregv1.PutSetRequest{Name: "prod", Rule: &skillregv1.SetRule{Refs: refs}}))
}

func TestRefusalsStayInTheirNamespace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	api := w.admin.API()
	w.publish("", "one")
	grants := []*skillregv1.Grant{{Namespace: "default", Role: "reader"}}
	for _, name := range []string{"absent", "quarantined", "disabled"} {
		must(api.CreateNamespace(t.Context(), &skillregv1.CreateNamespaceRequest{Name: name}))
		grants = append(grants, &skillregv1.Grant{Namespace: name, Role: "reader"})
	}
	w.publish("quarantined", "other")
	must(api.SetRevisionStatus(t.Context(), &skillregv1.SetRevisionStatusRequest{
		Namespace: "quarantined", Name: "refunds", Revision: "1", Status: "quarantined", Reason: "test",
	}))
	w.publish("disabled", "other")
	w.disable("disabled")
	token := must(api.CreateToken(t.Context(), &skillregv1.CreateTokenRequest{Principal: "ann", Grants: grants}))

	for namespace, refusal := range map[string]string{"absent": "has no skill", "quarantined": "is quarantined", "disabled": "not served"} {
		w.down.Store(false)
		ann := w.cached(t.TempDir())
		ann.Client = must(client.New(client.Config{URL: w.url, Token: token.GetSecret()}))
		c := ann.talk("refunds")
		expect(t, ann.in(namespace).ask("refunds"), "error")
		expect(t, ann.in(namespace).ask("refunds@1"), refusal)
		w.down.Store(true)
		expect(t, ann.resume(c), "Rule one", "!withdrawn")
		expect(t, ann.ask("refunds"), "Rule one")
	}
}

// One conversation has pinned revision 1, and another is refused a name or a tag.
func TestOnlyThePinsOwnRefusalWithdrawsIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		scope, ref string
		change     func(w *world)
		withdrawn  bool
	}{
		"yanked":              {"default", "refunds", func(w *world) { w.setStatus("2", "yanked"); w.setStatus("1", "yanked") }, false},
		"tag quarantined":     {"default", "refunds@beta", func(w *world) { w.setStatus("2", "quarantined") }, false},
		"left the set":        {"default.prod", "refunds", func(w *world) { w.putSet("task-00") }, false},
		"left the set, exact": {"default.prod", "refunds@1", func(w *world) { w.putSet("task-00") }, false},
		"quarantined":         {"default.prod", "refunds", func(w *world) { w.setStatus("1", "quarantined") }, true},
		"disabled":            {"default", "refunds@beta", func(w *world) { w.disable("") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.tasks(1)
			w.publish("", "one")
			w.publish("", "two")
			w.putSet("refunds@1")
			must(w.admin.API().SetTag(t.Context(), &skillregv1.SetTagRequest{Name: "refunds", Tag: "beta", Revision: "2"}))
			dir := t.TempDir()
			ann, bob := w.cached(dir).in(test.scope), w.cached(dir).in(test.scope)
			anns, bobs := ann.talk("refunds@1"), bob.talk("refunds@1")
			expect(t, ann.ask(test.ref), "Rule")
			test.change(w)
			expect(t, ann.ask(test.ref), "error")

			w.down.Store(true)
			want := []string{"Rule one", "!withdrawn"}
			if test.withdrawn {
				want = []string{"!Rule one", "withdrawn"}
			}
			expect(t, ann.resume(anns), want...)
			expect(t, bob.resume(bobs), want...)
			if anns.offered("issue_refund") == test.withdrawn || (len(holding(t, dir, "Rule one")) == 0) != test.withdrawn {
				t.Errorf("the tools are %v, and the copies %v", anns.last().tools, holding(t, dir, "Rule one"))
			}
			expect(t, ann.ask(test.ref), "REGISTRY_ERROR")
			if test.ref == "refunds@beta" {
				expect(t, ann.ask("refunds@2"), "REGISTRY_ERROR")
			}
		})
	}
}

func TestRecallOutlastsAToken(t *testing.T) {
	t.Parallel()
	for name, recall := range map[string]func(w *world){
		"quarantined": func(w *world) { w.setStatus("1", "quarantined") },
		"disabled":    func(w *world) { w.disable("") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.publish("", "one")
			ann := w.cached(t.TempDir())
			token, rotated := ann.token(), w.token("default").GetSecret()
			ann.Client = must(client.New(client.Config{URL: w.url, TokenProvider: func(context.Context) (string, error) {
				if token == "" {
					return "", errors.New("the issuer is down too")
				}
				return token, nil
			}}))
			live, stored := ann.talk("refunds"), ann.talk("refunds")
			recall(w)
			live.say("next")
			w.down.Store(true)
			for _, token = range []string{rotated, ""} {
				live.say("outage")
				expect(t, live.last().text, "withdrawn", "!Rule one")
				expect(t, ann.resume(stored), "withdrawn", "!Rule one")
			}
		})
	}
}

func TestMistypedNamesAreNotRecorded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	ann := w.cached(t.TempDir())
	c := ann.talk("refunds")
	skills := ann.toolset()
	check(t, os.Remove(cacheFile(ann.CacheDir, "lock")))
	before := holding(t, ann.CacheDir, "")
	for _, ref := range []string{"refnds", "refnds@1", "refunds@9", "refunds@betta", "refunds@0", "?"} {
		expect(t, ask(t, skills, ref), "error")
	}
	if after := holding(t, ann.CacheDir, ""); !slices.Equal(after, before) {
		t.Errorf("the folder holds %v, want only %v: no lock, and no record", after, before)
	}

	// A revision that was never loaded is no typo if its refusal reaches another.
	must(w.admin.API().DeleteSkill(t.Context(), &skillregv1.DeleteSkillRequest{Name: "refunds"}))
	expect(t, ask(t, skills, "refunds@9"), "SKILL_NOT_FOUND")
	w.down.Store(true)
	expect(t, ann.resume(c), "withdrawn", "!Rule one")
}

func TestRefusedPinIsRecordedWithoutACopy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	c := w.cached("").talk("refunds")
	must(w.admin.API().DeleteSkill(t.Context(), &skillregv1.DeleteSkillRequest{Name: "refunds"}))
	ann := w.cached(t.TempDir())
	for _, down := range []bool{false, true} {
		w.down.Store(down)
		expect(t, ann.resume(c), "withdrawn", "!Rule one")
	}
}
