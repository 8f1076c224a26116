package google_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/googletest"
)

func TestSearch(t *testing.T) {
	t.Parallel()
	server, token, _ := googletest.Catalogue(t)
	server.Publish(t, "payments", "経費", "Reconciles a ledger and its balance.", "足す。")
	server.Publish(t, "payments", "audit", "Checks last year's ledger.", "Check.")
	reader := as(t, server, token)
	const loadable = "audit expense-report house-style travel-policy untidy-ledger"
	sorted := func(ids string) string { return strings.Join(slices.Sorted(strings.FieldsSeq(ids)), " ") }

	t.Run("plain language ranks all that loads, and is never grammar", func(t *testing.T) {
		const need = `reconcile (a ledger AND "balance:`
		got := reader.get(skills + ":search?search_string=" + url.QueryEscape(need))
		expect(t, "hits", sorted(got.ids("skills")), loadable)
		expect(t, "best", got.text("skills.0.frontmatter.name"), "untidy-ledger")
		expect(t, "POST", reader.ok("POST", skills+":search", object{"searchString": need, "searchType": 2}).ids("skills"),
			got.ids("skills"))
		retrieved := reader.get(vertex + ":retrieve?query=" + url.QueryEscape(need))
		expect(t, "retrieve", retrieved.ids("retrievedSkills"), got.ids("skills"))
		for _, description := range []string{got.text("skills.0.description"), retrieved.text("retrievedSkills.0.description")} {
			expect(t, "characters in a long description", utf8.RuneCountInString(description), 1024)
		}
	})

	t.Run("keywords and filters", func(t *testing.T) {
		for _, c := range []struct{ kind, text, filter, want string }{
			{"KEYWORD", "", "", loadable},
			{"KEYWORD", "ledger", "", "untidy-ledger audit"},
			{"KEYWORD", "ledger NOT name:untidy", "", "audit"},
			{"KEYWORD", "receipts OR name:hous*", "", "house-style expense-report"},
			{"KEYWORD", `skillId="urn:skill:projects-payments:locations:global:private-audit"`, "", "audit"},
			{"KEYWORD", "ledger", "NOT state=ACTIVE", "retired-ledger"},
			{"SEMANTIC", "ledger", "state=STATE_DISABLED", "retired-ledger"},
			{"SEMANTIC", "ledger", "displayName=audit", "audit"},
			{"SEMANTIC", "ledger", `createTime<"2020-01-01T00:00:00Z"`, ""},
			{"SEMANTIC", "", `updateTime>"2020-01-01T00:00:00Z"`, loadable},
		} {
			got := reader.ok("POST", skills+":search", object{"searchType": c.kind, "searchString": c.text, "filter": c.filter})
			expect(t, c.kind+" "+c.text+" "+c.filter, got.ids("skills"), c.want)
		}
	})

	t.Run("pages", func(t *testing.T) {
		for _, search := range []string{"searchString=ledger", "searchType=KEYWORD&searchString=ledger+OR+says", "searchString="} {
			path := skills + ":search?" + search
			page := reader.get(path + "&pageSize=1")
			reader.refuses("GET", path+"&filter=state=ACTIVE&pageToken="+page.text("nextPageToken"), nil, "INVALID_ARGUMENT", "pageToken")
			ids := page.ids("skills")
			for page.text("nextPageToken") != "" {
				page = reader.get(path + "&pageSize=2&pageToken=" + page.text("nextPageToken"))
				ids += " " + page.ids("skills")
			}
			expect(t, search, ids, reader.get(path).ids("skills"))
		}
	})

	t.Run("including grants no access", func(t *testing.T) {
		outsider := as(t, server, server.Token(t, "outsider", "payments", skill.Reader))
		for _, path := range []string{
			skills, vertex, skills + ":search?searchString=write", skills + ":search?searchType=KEYWORD&searchString=write",
			vertex + ":retrieve?query=write", "/v1/" + parent + "/publishers",
		} {
			for who, sees := range map[caller]bool{reader: true, outsider: false} {
				body := string(who.get(path).body)
				expect(t, path, strings.Contains(body, "house-style") || strings.Contains(body, "company"), sees)
			}
		}
		included := reader.get(skills + "/house-style")
		expect(t, "publisher", reader.get("/v1/"+included.text("publisher")).text("displayName"), "company")
		outsider.refuses("GET", "/v1/"+included.text("defaultRevision")+"?alt=media", nil, "NOT_FOUND", "no skill")
	})

	t.Run("every namespace", func(t *testing.T) {
		got := reader.get("/v1/projects/-/locations/us/skills:search?searchType=KEYWORD&searchString=house")
		expect(t, "name", got.text("skills.0.name"), "projects/company/locations/us/skills/house-style")
	})

	t.Run("a description of the skill's own", func(t *testing.T) {
		_, err := server.Client.UpdateSkill(server.Admin(t), &pb.UpdateSkillRequest{
			Namespace: "payments", Name: "audit", Description: new("Herds goats."),
		})
		check(t, err)
		expect(t, "best", reader.get(vertex+":retrieve?query=goats&topK=1").text("retrievedSkills.0.description"), "Herds goats.")
	})
}

func TestKeywordsFollowTheDefaultRevision(t *testing.T) {
	t.Parallel()
	server := googletest.NewPayments(t)
	reader := as(t, server, server.Token(t, "reader", "payments", skill.Reader))
	publish := func(keys string) {
		text := "---\nname: forms\ndescription: Fills forms.\n" + keys + "---\nFill them.\n"
		_, err := server.Client.PublishSkill(server.Admin(t), &pb.PublishSkillRequest{
			Namespace: "payments", Source: &pb.PublishSkillRequest_Archive{Archive: []byte(text)},
		})
		check(t, err)
	}
	finds := func(want map[string]string) {
		t.Helper()
		for text, ids := range want {
			expect(t, text, reader.ok("POST", skills+":search", object{"searchType": "KEYWORD", "searchString": text}).ids("skills"), ids)
		}
	}
	publish("license: MIT\ncompatibility: [git, docker]\n")
	finds(map[string]string{
		"mit": "forms", "frontmatter.license:mit": "forms", "frontmatter.compatibility:docker": "forms", "frontmatter.license:git": "",
	})
	publish("license: Apache-2.0\n")
	finds(map[string]string{"mit": "", "frontmatter.license:apache": "forms", "docker": ""})
}

func TestFiltersThatAnIndexNarrows(t *testing.T) {
	t.Parallel()
	server := googletest.NewPayments(t)
	reader := as(t, server, server.Token(t, "reader", "payments", skill.Reader))
	server.Publish(t, "payments", "plain", "A skill.", "text")
	server.Publish(t, "payments", "Own Title", "A skill.", "text")
	made := server.Publish(t, "payments", "retitled", "A skill.", "text").GetSkill().GetCreateTime().AsTime().Format(time.RFC3339Nano)
	_, err := server.Client.UpdateSkill(server.Admin(t), &pb.UpdateSkillRequest{
		Namespace: "payments", Name: "retitled", DisplayName: new("New Title"), Labels: map[string]string{"tier": "gold"},
	})
	check(t, err)
	for filter, want := range map[string]string{
		`displayName=plain`: "plain", `displayName="Own Title"`: "own-title",
		`displayName="New Title"`: "retitled", `displayName=retitled`: "",
		`labels.tier=gold`: "retitled", `labels.tier!=gold`: "own-title plain", `NOT labels.tier=gold`: "own-title plain",
		`labels.tier=gold OR displayName=plain`: "plain retitled", `labels.tier=gold OR state=ACTIVE`: "own-title plain retitled",
		`createTime=` + made: "retitled", `createTime<` + made: "own-title plain", `createTime<=` + made: "own-title plain retitled",
		`createTime>` + made: "", `updateTime>` + made + ` labels.tier=gold`: "retitled",
	} {
		expect(t, filter, reader.get(skills+"?filter="+url.QueryEscape(filter)).ids("skills"), want)
	}
}
