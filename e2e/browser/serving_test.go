package browser

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// These tests read what the pages tell a person, in their own words, and compare it with what a
// reader's real load gets. A way of asking is "notes", "notes@stable" or a set such as "team.prod".

const notesPage = "/ui/skills/team/notes"

var (
	claimOfName  = regexp.MustCompile(`Agents that ask for notes (?:would )?get (?:revision (\d+)|nothing)`)
	claimOfState = regexp.MustCompile(`Agents (?:would )?get nothing (?:while|once) the skill notes is `)
	claimOfWays  = regexp.MustCompile(`The (?:tag|set)s? ([\w@.]+(?:(?:,| and) [\w@.]+)*) (?:would )?gives? (?:revision (\d+)|nothing)`)
)

// walk is a skill on its way through every state, and the people who watch it.
type walk struct {
	*rt.Team
	t             *testing.T
	admin, reader *browser
	// ways are all the ways of asking for the skill that exist now, and revisions counts its revisions.
	ways      []string
	revisions int
}

// loads returns the revision that a reader really gets by a way of asking, or 0.
func (w *walk) loads(way string) int {
	request := &pb.LoadSkillRequest{Namespace: "team", Ref: way}
	if skill.IsSet(way) {
		request = &pb.LoadSkillRequest{Namespace: way, Ref: "notes"}
	}
	loaded, _ := w.Client.LoadSkill(w.AsReader, request)
	return int(loaded.GetRevision().GetNumber())
}

// agrees checks that a text speaks of every way of asking, and is right about each.
func (w *walk) agrees(where, text string) {
	w.t.Helper()
	claims := map[string]int{}
	if claimOfState.MatchString(text) {
		for _, way := range w.ways {
			claims[way] = 0
		}
	}
	claim := func(way, revision string) {
		number, _ := strconv.Atoi(revision) // "nothing" has no number.
		if earlier, found := claims[way]; found && earlier != number {
			w.t.Errorf("%s contradicts itself on %s: %s", where, way, text)
		}
		claims[way] = number
	}
	for _, m := range claimOfName.FindAllStringSubmatch(text, -1) {
		claim("notes", m[1])
	}
	for _, m := range claimOfWays.FindAllStringSubmatch(text, -1) {
		for way := range strings.SplitSeq(strings.ReplaceAll(m[1], " and ", ", "), ", ") {
			claim(way, m[2])
		}
	}
	truth := map[string]int{}
	for _, way := range w.ways {
		truth[way] = w.loads(way)
	}
	if !maps.Equal(claims, truth) {
		w.t.Errorf("%s claims %v, and loads get %v: %s", where, claims, truth, text)
	}
}

func textOf(b *browser, selector string) string {
	return strings.Join(strings.Fields(b.eval(fmt.Sprintf(`document.querySelector(%q)?.textContent ?? ""`, selector))), " ")
}

func shows(b *browser, selector string) bool {
	return b.eval(fmt.Sprintf(`!!document.querySelector(%q)`, selector)) == "true"
}

// did checks the notice of a change, the previews that came before it, and then every page. want is
// what each way must now load, so that the walk is known to reach the states that it means to.
func (w *walk) did(step string, want map[string]int, previews ...string) {
	w.t.Helper()
	w.ways = slices.Sorted(maps.Keys(want))
	for way, revision := range want {
		if got := w.loads(way); got != revision {
			w.t.Fatalf("after %s, %s loads revision %d, want %d; the page says: %s", step, way, got, revision, textOf(w.admin, "main"))
		}
	}
	w.agrees(step+": the notice", textOf(w.admin, ".flash"))
	for _, preview := range previews {
		w.agrees(step+": the preview", preview)
	}
	w.pagesAgree(step)
}

func (w *walk) pagesAgree(step string) {
	w.t.Helper()
	for _, tab := range []string{"/files", "/revisions", "/diff", "/checks", "/examples", "/usage", "/manage"} {
		w.admin.open(notesPage + tab)
		w.agrees(step+": "+tab, textOf(w.admin, "#serving"))
	}
	refs := slices.DeleteFunc(slices.Clone(w.ways), skill.IsSet)
	for number := 1; number <= w.revisions; number++ {
		refs = append(refs, fmt.Sprint("notes@", number))
	}
	for _, ref := range refs {
		w.overviewAgrees(step, w.admin, ref)
		w.admin.open("/ui/skills/team/" + ref + "/install")
		if offered := shows(w.admin, "main .snippet"); offered != (w.loads(ref) != 0) {
			w.t.Errorf("%s: %s loads revision %d, but its Install tab has recipes: %t", step, ref, w.loads(ref), offered)
		}
	}
	if _, err := w.Client.GetSkill(w.AsReader, &pb.GetSkillRequest{Namespace: "team", Name: "notes"}); err == nil {
		w.overviewAgrees(step+", to a reader", w.reader, "notes")
	}
	w.listsAgree(step)
}

// overviewAgrees checks a revision's banner, and that the line to install it is there exactly if it would work.
func (w *walk) overviewAgrees(step string, b *browser, ref string) {
	w.t.Helper()
	b.open("/ui/skills/team/" + ref)
	w.agrees(step+": "+ref, textOf(b, "#serving"))
	loaded := w.loads(ref)
	if offered := strings.Contains(textOf(b, ".get"), "skillctl install "+ref+" "); offered != (loaded != 0) {
		w.t.Errorf("%s: %s loads revision %d, but its overview has the line to install it: %t", step, ref, loaded, offered)
	}
	if shown := textOf(b, ".banner .revision"); loaded != 0 && shown != fmt.Sprint("@", loaded) {
		w.t.Errorf("%s: %s loads revision %d, but its page shows %s", step, ref, loaded, shown)
	}
	status := textOf(b, "#status")
	if loaded == 0 && strings.Contains(status, "still do") || loaded != 0 && strings.Contains(status, "get") {
		w.t.Errorf("%s: %s loads revision %d, but its page says: %s", step, ref, loaded, status)
	}
}

// listsAgree checks the pages that list the skill among others: the home page, a search and each set's.
func (w *walk) listsAgree(step string) {
	w.t.Helper()
	for _, path := range []string{"/?namespace=team", "/?namespace=team&q=notes"} {
		w.reader.open(path)
		if listed := shows(w.reader, `#results a[href$="/team/notes"]`); listed != (w.loads("notes") != 0) {
			w.t.Errorf("%s: notes loads revision %d, but %s lists it: %t", step, w.loads("notes"), path, listed)
		}
	}
	for _, way := range w.ways {
		if _, set, isSet := strings.Cut(way, "."); isSet {
			w.admin.open("/ui/namespaces/team/sets/" + set)
			said := w.admin.eval(`document.querySelector("[data-skill=notes]")?.dataset.served`)
			if said != strconv.Itoa(w.loads(way)) {
				w.t.Errorf("%s: %s loads revision %d, but its page says %s", step, way, w.loads(way), said)
			}
		}
	}
}

// upload checks a file on the Publish page, presses the button, and returns the preview.
func (w *walk) upload(instructions, button string, propose bool) (preview string) {
	w.t.Helper()
	b := w.admin
	b.open("/ui/publish?namespace=team")
	if propose {
		b.press("[name=propose]")
	}
	b.choose("SKILL.md", consoletest.SkillMD("notes", instructions))
	b.sees("#report button", button)
	preview = textOf(b, "#effect")
	b.click("#report button")
	return preview
}

// manage presses a button on a revision's Manage tab. If it is then asked a question, it says yes, and returns the question.
func (w *walk) manage(ref, button string, fields ...string) (questions []string) {
	w.t.Helper()
	b := w.admin
	b.open("/ui/skills/team/" + ref + "/manage")
	for pair := range slices.Chunk(fields, 2) {
		b.eval(fmt.Sprintf(`document.querySelector("main [name=%s]:not([type=hidden])").value = %q`, pair[0], pair[1]))
	}
	if button == yank {
		questions = append(questions, textOf(b, "#successor"))
	}
	if b.click(button); shows(b, "[name=confirmed]") {
		questions = append(questions, textOf(b, "main form"))
		b.click("[name=confirmed]")
	}
	return questions
}

const (
	yank       = "button[value=yanked]"
	quarantine = "button[value=quarantined]:not([formaction])"
	recall     = "button[value=quarantined][formaction]"
	restore    = "button[value=available]:not([formaction])"
	unrecall   = "button[value=available][formaction]"
	addTag     = `form[action$="/tag"] button`
	moveTag    = `button[formaction$="/tag"]`
	saveState  = "#state button"
)

func TestEveryPageSaysWhatALoadGets(t *testing.T) {
	tm := rt.NewTeam(t)
	w := &walk{Team: tm, t: t, admin: newBrowser(t, tm.Server), reader: newBrowser(t, tm.Server)}
	w.admin.open("/ui/signin")
	w.admin.signIn(tm.AdminToken, "admin")
	w.reader.open("/ui/signin")
	w.reader.signIn(tm.Token(t, "rita", "team", skill.Reader), "rita")
	// gets lists what the name, the tag stable, the set prod and the set canary load, as far as they exist yet.
	gets := func(revisions ...int) map[string]int {
		want := map[string]int{}
		for i, revision := range revisions {
			want[[]string{"notes", "notes@stable", "team.prod", "team.canary"}[i]] = revision
		}
		return want
	}

	// Review, and the first revisions.
	w.revisions = 1
	w.did("a proposal", gets(0), w.upload("One.", "Send for review", true))
	maintainer := user(t, tm.Server, "morgan")
	maintainer.open(notesPage + "@1/diff")
	preview := textOf(maintainer, "#afterwards")
	maintainer.click("[value=approve]")
	w.agrees("an approval's preview", preview)
	w.agrees("an approval's notice", textOf(maintainer, ".flash"))
	w.pagesAgree("an approval")
	w.revisions = 2
	w.did("a second revision", gets(2), w.upload("Two.", "Publish revision 2", false))

	// Tags and sets.
	w.manage("notes@1", addTag, "tag", "stable")
	w.did("a new tag", gets(2, 1))
	for set, ref := range map[string]string{"prod": "notes@2", "canary": "notes@1"} {
		rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: set, Rule: &pb.SetRule{Refs: []string{ref}}})).OK(t)
	}
	w.manage("notes@2", moveTag)
	w.admin.sees(".flash", "The tag notes@stable has moved from revision 1 to revision 2.")
	w.did("a moved tag", gets(2, 2, 2, 1))

	// Going back, and every way to withdraw a revision.
	w.did("an upload of old files", gets(1, 2, 2, 1), w.upload("One.", "Roll back to revision 1", false))
	w.manage("notes@2", `form[action$="/default"] button`)
	w.did("going forward again", gets(2, 2, 2, 1))
	w.did("a yank", gets(1, 2, 2, 1), w.manage("notes@2", yank)...)
	asked := w.manage("notes@2", recall)
	w.admin.sees("#status", "To start one, turn on “Record access”")
	w.did("a recall", gets(1, 0, 0, 1), asked[0])
	w.did("a quarantine of the last one", gets(0, 0, 0, 0), w.manage("notes@1", quarantine)[0])
	w.manage("notes@1", restore)
	w.did("a restore", gets(1, 0, 0, 1))
	w.manage("notes@2", unrecall)
	w.did("lifting the recall", gets(1, 2, 2, 1))
	w.did("a yank of the last one", gets(0, 2, 2, 1), w.manage("notes@1", yank)...)

	// Every state of the skill, with a publish in one that is not served.
	w.did("disabling it", gets(0, 0, 0, 0), w.manage("notes", saveState, "state", "disabled")[0])
	w.revisions = 3
	w.did("a publish while disabled", gets(0, 0, 0, 0), w.upload("Three.", "Publish revision 3", false))
	w.manage("notes", saveState, "state", "draft")
	w.did("a draft", gets(0, 0, 0, 0))
	w.manage("notes", saveState, "state", "active")
	w.did("making it active", gets(3, 2, 2, 1))
	w.manage("notes", saveState, "state", "deprecated")
	w.did("deprecating it", gets(3, 2, 2, 1))

	// What is done outside the Manage tab.
	w.revisions = 4
	w.did("a later proposal", gets(3, 2, 2, 1), w.upload("Four.", "Send for review", true))
	maintainer.open(notesPage + "@4/diff")
	maintainer.typeInto("[name=comment]", "No.")
	maintainer.click("[value=reject]")
	w.agrees("a rejection's notice", textOf(maintainer, ".flash"))
	rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	w.pagesAgree("a rejection and a purge")

	w.manage("notes", `form[action$="/delete"] button`)
	w.listsAgree("deleting it")
	w.admin.open("/?state=deleted")
	w.admin.click(`form[action*="/undelete"] button`)
	w.did("undeleting it", gets(3, 2, 2, 0))
	w.did("decommissioning it", gets(0, 0, 0, 0), w.manage("notes", saveState, "state", "decommissioned")[0])
}
