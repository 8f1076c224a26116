package console_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const teamSets = "/ui/namespaces/team/sets"

// answerPreview sends a preview's form, with the given fields besides its hidden ones.
func answerPreview(v *consoletest.Visitor, preview consoletest.Page, fields ...string) consoletest.Page {
	v.T.Helper()
	form := preview.Find(`<form class="fields" method="post" (.*?)</form>`)
	for _, field := range regexp.MustCompile(`(?s)type="hidden" name="(\w+)" value="(.*?)"`).FindAllStringSubmatch(form, -1) {
		if field[1] != "csrf" && field[1] != "once" {
			fields = append(fields, field[1], html.UnescapeString(field[2]))
		}
	}
	return v.Post(html.UnescapeString(strings.Split(form, `"`)[1]), fields...)
}

func TestASetsPagesSayWhatALoadGets(t *testing.T) {
	t.Parallel()
	for name, fate := range rt.Fates() {
		t.Run(name, func(t *testing.T) {
			tm := rt.NewTeam(t)
			tm.PublishNotes(tm.AsAdmin, "one")
			tm.Publish(t, "team", "tea", "Brews tea.", "Boil.")
			tm.PutSet("prod", "notes", "tea")
			tm.PublishNotes(tm.AsAdmin, "two")
			tm.PutSet("prod", "tea")
			fate.Apply(tm)
			got := tm.ServedThrough("team.prod@1", "notes")
			if fate.Served != (got == 1) {
				t.Fatalf("a load gets revision %d", got)
			}

			admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
			preview := admin.Post(teamSets+"/prod/rollback", "version", "1").Is(200)
			done := answerPreview(admin, preview).Is(200, "is at version 3")
			for _, said := range []string{preview.HTML, done.Find(`class="flash good"(.*?)</div>`)} {
				if strings.Contains(said, "the set leaves it out") == fate.Served {
					t.Errorf("a load gets revision %d, and the console says: %s", got, consoletest.TextOf(said))
				}
			}
			if again := tm.ServedThrough("team.prod", "notes"); again != got {
				t.Fatalf("after the rollback, a load gets revision %d, not %d", again, got)
			}

			reader := consoletest.SignedIn(t, tm.Server, tm.Token(t, "rita", "team", skill.Reader))
			ofSet := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{Set: "team.prod"})).OK(t).Secret
			for _, v := range []*consoletest.Visitor{admin, reader, consoletest.SignedIn(t, tm.Server, ofSet)} {
				for _, ref := range []string{"/prod", "/prod@1"} {
					p := v.Get(teamSets+ref).Is(200, fmt.Sprint("of this set serves ", 1+got))
					row := p.Find(`<tr data-skill="notes" (.*?)</tr>`)
					if v != admin {
						p.Lacks("elsewhere", `action="`+teamSets)
					}
					if row == "" && v != admin && (name == "deleted" || name == "made anew") {
						continue // Only maintainers know of a deleted skill.
					}
					says, notes := "Nothing", map[string]string{"made anew": "deleted", "renamed": "", "moved": ""}
					if got != 0 {
						says = "Revision " + strconv.Itoa(got)
					}
					note, differs := notes[name]
					if !differs && (!fate.Served || name == "yanked" || name == "deprecated") {
						note = name
					}
					if !strings.HasPrefix(row, fmt.Sprintf(`data-served="%d"`, got)) ||
						!strings.Contains(row, says) || !strings.Contains(row, note) {
						t.Errorf("a load gets revision %d, and %s has the row %s", got, ref, row)
					}
				}
			}
			if to, renamed := map[string]string{"renamed": "team/minutes", "moved": "elsewhere/minutes"}[name]; renamed {
				done.Is(200, "now called "+to)
			}
		})
	}
}

func TestASetsPageDoesNotInviteUndoingARollback(t *testing.T) {
	tm := rt.NewTeam(t)
	for _, text := range []string{"one", "two"} {
		tm.PublishNotes(tm.AsAdmin, text)
		tm.PutSet("prod", "notes")
	}
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	p := answerPreview(v, v.Post(teamSets+"/prod/rollback", "version", "1").Is(200, "Roll team.prod back to version 1")).
		Is(200, "An update would undo the rollback", "took away notes@2", "skillctl sync team.prod")
	if at := func(id string) int { return strings.Index(p.HTML, `id="`+id+`"`) }; at("outdated") < max(at("members"), at("connect")) {
		t.Error("the page does not start with what the set serves")
	}
	const undoes = "undoes the rollback in version 3, which took away notes@2"
	v.Post(teamSets+"/prod/refresh").Is(200, "Update team.prod by its rule", "The rule notes", undoes)
	v.Post(teamSets+"/prod/members", "add", "notes@2").Is(200, undoes)
	v.Post(teamSets+"/prod@2/promote", "to", "prod").Is(200, undoes)

	tm.PublishNotes(tm.AsAdmin, "three")
	v.Get(teamSets+"/prod").Is(200, "1 → 3").Lacks("undo the rollback")
	v.Post(teamSets + "/prod/refresh").Is(200).Lacks("undoes")
}

func TestAPreviewNamesItsSourceAndFlagsANewSet(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	for _, set := range []string{"prod", "staging", "qa"} {
		tm.PutSet(set, "notes")
	}
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	promote := func(to string) consoletest.Page {
		return v.Post(teamSets+"/staging@1/promote", "to", to).Is(200, "Promote version 1 of team.staging to team."+to)
	}
	v.Get(promote("prod").Lacks("new set").Find(`copied from <a href="(.*?)"`)).Is(200, "team.staging @1")
	for _, typo := range []string{"prdo", "prd", "production"} {
		promote(typo).Is(200, "There is no set team."+typo, "close to that of team.prod,", "Make the new set")
	}
	for _, other := range []string{"ci", "laptops", "staging2"} {
		promote(other).Is(200, "There is no set team."+other).Lacks("close to")
	}
	v.Post(teamSets, "name", "stagign", "refs", "notes", "etag", "none").Is(200, "new set", "close to that of team.staging,")
}

func TestAPreviewCanBeLoadedAgainAndCancelledWithNothingLost(t *testing.T) {
	t.Parallel()
	s := rt.BehindProxy(t, true, rt.KeywordsOnly)
	s.Publish(t, "default", "notes", "Writes notes.", "One.")
	s.Publish(t, "default", "tea", "Brews tea.", "Boil.")
	signIn := func() *consoletest.Visitor {
		v := consoletest.Visit(t, s)
		v.Base = s.Config.PublicURL
		v.Get("/ui/signin")
		v.Post("/ui/signin", "token", s.AdminToken).Is(200)
		return v
	}
	v := signIn()
	const sets = "/ui/namespaces/default/sets"
	answer := func(p consoletest.Page, fields ...string) consoletest.Page {
		prefixed := *v // A form's address has the prefix already.
		prefixed.Base = p.URL.Scheme + "://" + p.URL.Host
		return answerPreview(&prefixed, p, fields...)
	}
	many := strings.Repeat("notes\n", 10_000) + "tea" // No address could hold these.
	preview := v.Post(sets, "name", "prod", "refs", many, "follow", "on", "etag", "none", "was", "").Is(200, "Make the set default.prod")
	preview = v.Get(preview.URL.String()).Is(200, "Make the set default.prod", "tea default added")
	form := answer(preview, "cancel", "on", "message", "My reason.").Is(200, "No sets yet").Lacks("flash")
	for _, typed := range []string{many, `name="name" value="prod"`, `name="follow" checked`, `value="My reason."`} {
		if !strings.Contains(form.HTML, typed) {
			t.Errorf("Cancel lost %.40q", typed)
		}
	}
	signIn().Get(preview.URL.String()).Is(404, "in another session", "No sets yet").Lacks("tea")
	answer(preview).Is(200, "is at version 1")
	v.Get(preview.URL.String()).Is(409, "already a set")

	for path, fields := range map[string][]string{"/prod/members": {"add", "tea@1"}, "/prod@1/promote": {"to", "next", "only", "tea"}} {
		form := answer(v.Post(sets+path, fields...).Is(200, "Cancel"), "cancel", "on").Is(200, "Version 1 of this set")
		for i := 0; i < len(fields); i += 2 {
			if got := form.Find(`<input name="` + fields[i] + `" value="(.*?)"`); got != fields[i+1] {
				t.Errorf("after Cancel, %s holds %q", fields[i], got)
			}
		}
	}

	preview = v.Post(sets+"/prod/members", "remove", "tea")
	answer(preview).Is(200, "is at version 2")
	v.Get(preview.URL.String()).Is(404, "has no member").Lacks("Nothing was saved")
	preview = v.Post(sets+"/prod/rollback", "version", "1")
	answer(preview).Is(200, "is at version 3")
	v.Get(preview.URL.String()).Is(200, "perhaps because you confirmed it", "No member would change").Lacks("Nothing was saved")
}

func TestALateVerdictOnASetKeepsItsComment(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.PutSet("prod", "notes")
	consoletest.SignedIn(t, tm.Server, tm.AdminToken).
		Post(teamSets+"/prod/review", "verdict", "reject", "proposal", "gone", "comment", "Too soon.").
		Is(400, "Nothing was saved", "Your comment, to copy: Too soon.")
}

func TestCancellingASourcesQuestionKeepsItsFields(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	s := rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL))
	v := consoletest.SignedIn(t, s, s.AdminToken)
	question := v.Post("/ui/namespaces/default/sources", "name", "upstream", "url", repo.URL, "every", "5h", "paths", "some/folder",
		"token", "a-secret-word", "was", "every=1h").Is(200, "Publish a private repository")
	form := v.Get(html.UnescapeString(question.Find(`href="([^"]*)">Cancel`))).
		Is(200, "some/folder", "Use the access token that you typed").Lacks("a-secret-word")
	for field, want := range map[string]string{"name": "upstream", "url": repo.URL, "every": "5h"} {
		if got := form.Find(`<input name="` + field + `" value="(.*?)"`); got != want {
			t.Errorf("after Cancel, %s holds %q", field, got)
		}
	}
	sent := make(chan string, 100)
	repo.Intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		sent <- password
		return false
	}))
	v.Post("/ui/namespaces/default/sources", "name", "upstream", "url", repo.URL, "every", "5h", "confirmed", "yes",
		"sealedToken", form.Find(`name="sealedToken" value="(.*?)"`)).Is(200, "The source is saved")
	if got := <-sent; got != "a-secret-word" {
		t.Errorf("the host was sent the token %q", got)
	}
}
