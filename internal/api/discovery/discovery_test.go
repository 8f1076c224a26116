package discovery_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	current = "/.well-known/agent-skills/index.json"
	legacy  = "/.well-known/skills/index.json"
)

type entry struct {
	Name, Description, URL, Digest, Version, Source string
	Files                                           []string
}

func get(t testing.TB, url string, header ...string) (*http.Response, []byte) {
	t.Helper()
	req, _ := http.NewRequest(http.MethodGet, url, nil)
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return res, body
}

func entries(t *testing.T, url string) []entry {
	t.Helper()
	res, body := get(t, url)
	var index struct{ Skills []entry }
	if err := json.Unmarshal(body, &index); err != nil || res.StatusCode != http.StatusOK || index.Skills == nil {
		t.Fatalf("GET %s: %s %s", url, res.Status, body)
	}
	return index.Skills
}

func names(list []entry) string {
	var out []string
	for _, e := range list {
		out = append(out, e.Name)
	}
	return strings.Join(out, " ")
}

func must[T any](t testing.TB) func(T, error) {
	return func(_ T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestIndexesFollowReleases(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	base := s.URL() + "/n/default"
	if got := entries(t, base+current); len(got) != 0 {
		t.Fatalf("an empty namespace lists %v", got)
	}
	s.Publish(t, "default", "pdf", "Fills forms.", "One.")
	must[*pb.Skill](t)(s.Client.SetTag(s.Admin(t), &pb.SetTagRequest{Namespace: "default", Name: "pdf", Tag: "stable"}))
	first, version := entries(t, base+current)[0], entries(t, base+legacy)[0].Version
	res, _ := get(t, base+current)
	etag := res.Header.Get("ETag")
	if res, _ := get(t, base+current, "If-None-Match", etag); res.StatusCode != http.StatusNotModified {
		t.Errorf("an unchanged index: %s", res.Status)
	}

	s.Replica(t).Publish(t, "default", "pdf", "Fills forms.", "Two.")
	second := entries(t, base+current)[0]
	if second.Digest == first.Digest || entries(t, base+legacy)[0].Version == version {
		t.Error("a publish on another replica left an index as it was")
	}
	for ref, want := range map[string]entry{"pdf": second, "pdf@pdf": second, "pdf@1": first, "pdf@stable": first, "pdf@1@pdf": first} {
		got := entries(t, base+"/"+ref+current)[0]
		if _, zip := get(t, s.URL()+got.URL); got.Digest != want.Digest || got.Digest != "sha256:"+skill.HashBytes(zip) {
			t.Errorf("%s lists %+v, want %+v and an archive with that digest", ref, got, want)
		}
	}
	if _, text := get(t, base+"/pdf@stable/.well-known/skills/pdf/SKILL.md"); !strings.Contains(string(text), "One.") {
		t.Errorf("a pinned base serves %s", text)
	}

	must[*pb.Revision](t)(s.Client.SetRevisionStatus(s.Admin(t),
		&pb.SetRevisionStatusRequest{Namespace: "default", Name: "pdf", Revision: "2", Status: "quarantined", Reason: "bad"}))
	if got := entries(t, base+current)[0]; got.Digest != first.Digest {
		t.Errorf("after a quarantine the index lists %+v", got)
	}
	if res, _ := get(t, s.URL()+second.URL); res.StatusCode == http.StatusOK {
		t.Error("a quarantined archive is served")
	}
}

func TestOnlyPublicSkillsShow(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	must[*pb.Namespace](t)(s.Client.CreateNamespace(s.Admin(t), &pb.CreateNamespaceRequest{Name: "vault", Public: true}))
	must[*pb.Namespace](t)(s.Client.CreateNamespace(s.Admin(t), &pb.CreateNamespaceRequest{
		Name: "team", Public: true, Includes: []string{"vault"},
	}))
	s.Publish(t, "vault", "keys", "Rotates keys.", "Do.")
	proposal := registrytest.Inline("team", "draft", "Rotates more keys.", "Do.")
	proposal.Propose = true
	must[*pb.PublishSkillResponse](t)(s.Client.PublishSkill(s.Admin(t), proposal))
	lists := []string{current, legacy, "/api/search?q=keys"}
	for _, list := range lists {
		if got := names(entries(t, s.URL()+"/n/team"+list)); got != "keys" {
			t.Errorf("%s lists %q, want the included skill and no proposal", list, got)
		}
	}

	must[*pb.Namespace](t)(s.Client.UpdateNamespace(s.Admin(t), &pb.UpdateNamespaceRequest{Namespace: "vault", Public: new(false)}))
	for _, list := range lists {
		if got := names(entries(t, s.URL()+"/n/team"+list)); got != "" {
			t.Errorf("%s lists %q of a namespace made private", list, got)
		}
	}
	for _, path := range append(lists, "/keys"+current, "/keys@1/archive.zip", "/.well-known/skills/keys/SKILL.md") {
		res, private := get(t, s.URL()+"/n/vault"+path, "Authorization", "Bearer "+s.AdminToken)
		_, absent := get(t, s.URL()+"/n/absent"+path)
		if res.StatusCode != http.StatusNotFound || strings.ReplaceAll(string(private), "vault", "absent") != string(absent) {
			t.Errorf("%s: a private namespace answers %s, and an absent one %s", path, private, absent)
		}
	}
	for _, path := range []string{current, legacy, "/api/search?q=keys", "/n/team/draft@1" + current} {
		if res, _ := get(t, s.URL()+path); res.StatusCode != http.StatusNotFound {
			t.Errorf("%s: %s, want 404", path, res.Status)
		}
	}
	if res, _ := get(t, s.URL()+"/n/team"+current, "Authorization", "Bearer wrong"); res.StatusCode != http.StatusOK {
		t.Errorf("with a wrong token: %s, want it ignored", res.Status)
	}
	if res, _ := get(t, s.URL()+"/n/team"+current, "X-Forwarded-For", "192.0.2.1"); res.StatusCode != http.StatusUnauthorized {
		t.Errorf("where anonymous reads are off: %s, want 401 even with the index cached", res.Status)
	}
}

func TestEntriesSuitClients(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.PublicURL = "https://skills.example.com" })
	var files []skill.File
	for _, path := range []string{"a..b.md", "c#.md", "100%.md", "references/café menu.md"} {
		files = append(files, skill.File{Path: path, Content: []byte("x")})
	}
	s.Publish(t, "default", "odd", "Menus x"+strings.Repeat("🍜", 600), "Do.", files...)
	s.Publish(t, "default", "菜单", "Menus.", "Do.")

	got := entries(t, s.URL()+"/n/default"+legacy)
	if names(got) != "odd" || !slices.Equal(got[0].Files, []string{"SKILL.md", "references/café menu.md"}) {
		t.Errorf("the legacy index lists %+v", got)
	}
	if want := "Menus x" + strings.Repeat("🍜", 508); got[0].Description != want {
		t.Errorf("the description is %q, want it cut to 1,023 UTF-16 units", got[0].Description)
	}
	for _, base := range []string{"/n/default", "/n/default/odd"} {
		found := entries(t, s.URL()+base+"/api/search?q=menus&limit=20")
		if names(found) != "odd" || found[0].Source != "https://skills.example.com/n/default/odd" {
			t.Errorf("search at %s finds %+v", base, found)
		}
	}
	if res, body := get(t, s.URL()+"/n/default/api/search?q=menus&limit=many"); res.StatusCode != http.StatusBadRequest {
		t.Errorf("a bad limit: %s %s", res.Status, body)
	}
}

func TestDownloadsAreNotUsage(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Publish(t, "default", "pdf", "Fills forms.", "Do.")
	for _, path := range []string{"/pdf" + current, "/pdf@1/archive.zip", "/.well-known/skills/pdf/SKILL.md", "/api/search?q=forms"} {
		get(t, s.URL()+"/n/default"+path)
	}
	get(t, s.URL()+"/api/v1/namespaces/default/skills/pdf:load")
	usage, err := s.Client.GetUsage(s.Admin(t), &pb.GetUsageRequest{Namespace: "default"})
	if counts := usage.GetSkills(); len(counts) != 1 || counts[0].GetLoads() != 1 || counts[0].GetShown() != 0 {
		t.Errorf("usage is %v (%v), want only the native load", counts, err)
	}
}

// BenchmarkIndex compares an index that must be built with one that is cached.
func BenchmarkIndex(b *testing.B) {
	const skills = 3000
	s := registrytest.New(b, registrytest.KeywordsOnly)
	for i := range skills {
		s.Publish(b, "default", fmt.Sprint("skill-", i), strings.Repeat("Does one thing well. ", 10), "Do.",
			skill.File{Path: "references/notes.md", Content: []byte("Notes.")})
	}
	fetch := func(b *testing.B) {
		if _, body := get(b, s.URL()+"/n/default"+legacy); strings.Count(string(body), "notes.md") != skills {
			b.Fatalf("the index is not whole: %.200s", body)
		}
	}
	changes := 0
	b.Run("built", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			changes++
			s.Publish(b, "default", "changing", "Changes.", fmt.Sprint(changes))
			b.StartTimer()
			fetch(b)
		}
	})
	b.Run("cached", func(b *testing.B) {
		for b.Loop() {
			fetch(b)
		}
	})
}
