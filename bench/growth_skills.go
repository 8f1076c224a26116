package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/skill"
)

// tenth is what the smaller registry holds.
func (b *bench) tenth() []document { return shuffled(b.corpus, 3)[:len(b.corpus)/10] }

var nameLine = regexp.MustCompile(`(?m)^name:.*(\n[ \t].*)*`)

// renamed returns a SKILL.md under the corpus's name for it, which unlike its author's is unique.
func (d document) renamed() string {
	at := nameLine.FindStringIndex(d.SkillMD)
	if at == nil {
		return d.SkillMD
	}
	return d.SkillMD[:at[0]] + "name: " + strconv.Quote(d.Name) + d.SkillMD[at[1]:]
}

// importAgain fills the smaller registry with skillctl, from a folder, and then repeats that.
func (b *bench) importAgain(ctx context.Context, g *growthReport, s sizes) error {
	skillctl, err := b.compile(ctx, "skillctl")
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "skillreg-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	args := []string{"import", folder, "--url", s[0].url}
	for _, doc := range b.tenth() {
		if err := os.Mkdir(filepath.Join(folder, doc.Name), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, doc.Name, skill.InstructionsFile), []byte(doc.renamed()), 0o644); err != nil {
			return err
		}
	}
	var took [2]time.Duration
	for i := range took {
		command := exec.CommandContext(ctx, skillctl, args...)
		command.Env = []string{"HOME=" + folder, "PATH=" + os.Getenv("PATH"), "SKILLREG_TOKEN=" + s[0].token}
		began := time.Now()
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("skillctl import: %w: %s", err, output[max(0, len(output)-2000):])
		}
		took[i] = time.Since(began)
	}
	title := fmt.Sprintf("Importing %d unchanged skills, against their first import", len(b.tenth()))
	g.against = append(g.against, timesRow(title, took[0], took[1]))
	return s[0].embedded(ctx, skill.DefaultNamespace)
}

// manySkills gives the same few skills a label in both registries, and searches for the
// names of skills that both have.
func (b *bench) manySkills(ctx context.Context, g *growthReport, s sizes) error {
	const labelled, parent = 10, "projects/default/locations/global"
	docs, since := b.tenth(), time.Now().UTC().Format(time.RFC3339Nano)
	for _, d := range s {
		for _, doc := range docs[:labelled] {
			labels := map[string]string{"tier": "gold"}
			_, err := d.UpdateSkill(ctx, &skillregv1.UpdateSkillRequest{Namespace: skill.DefaultNamespace, Name: doc.Name, Labels: labels})
			if err != nil {
				return err
			}
		}
	}
	if err := s.analyze(ctx); err != nil {
		return err
	}
	title := fmt.Sprintf("Skills (%d to %d): viewing the similar-skills report again", len(docs), len(b.corpus))
	err := g.compare(ctx, title, s, 50, func(ctx context.Context, d *daemon, _ int) error {
		_, err := d.ListSimilarSkills(ctx, &skillregv1.ListSimilarSkillsRequest{Namespace: skill.DefaultNamespace, PageSize: 10})
		return err
	})
	if err != nil {
		return err
	}
	title = "Skills: Google's `KEYWORD` search for a name"
	err = g.compare(ctx, title, s, min(200, len(docs)), func(ctx context.Context, d *daemon, i int) error {
		// Google's searches leave out such a skill.
		if !skill.PortableName(docs[i].Name) || strings.Contains(docs[i].SkillMD, skill.ManualKey) {
			return nil
		}
		reply, err := agentregistrypb.NewAgentRegistryClient(d.conn).SearchSkills(ctx, &agentregistrypb.SearchSkillsRequest{
			Parent: parent, SearchType: agentregistrypb.SearchType_KEYWORD, SearchString: docs[i].Name, PageSize: 1,
		})
		return expect(len(reply.GetSkills()), 1, err)
	})
	if err != nil {
		return err
	}
	for _, filter := range [][2]string{{"a rare label", "labels.tier=gold"}, {"time of change", "updateTime>" + since}} {
		err := g.compare(ctx, "Skills: Google's list, filtered by "+filter[0], s, 100, func(ctx context.Context, d *daemon, _ int) error {
			request := &agentregistrypb.ListSkillsRequest{Parent: parent, Filter: filter[1]}
			reply, err := agentregistrypb.NewAgentRegistryClient(d.conn).ListSkills(ctx, request)
			return expect(len(reply.GetSkills()), labelled, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// installIndex times a request for an index that the client has. Before each, a skill of
// another namespace is read, or else changed.
func (b *bench) installIndex(ctx context.Context, g *growthReport, s sizes) error {
	d, other, etag := s[1], b.corpus[0], ""
	get := func(want int) (time.Duration, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url+"/n/default/.well-known/agent-skills/index.json", nil)
		if err != nil {
			return 0, err
		}
		request.Header.Set("If-None-Match", etag)
		began := time.Now()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		etag = response.Header.Get("ETag")
		return time.Since(began), expect(response.StatusCode, want, err)
	}
	if err := d.fill(ctx, "other", []document{other}); err != nil {
		return err
	}
	if _, err := get(http.StatusOK); err != nil {
		return err
	}
	var times [2][]time.Duration
	for i := range 200 {
		var err error
		if i%2 == 0 {
			_, err = d.GetSkill(ctx, &skillregv1.GetSkillRequest{Namespace: "other", Name: other.Name})
		} else {
			labels := map[string]string{"n": fmt.Sprint(i)}
			_, err = d.UpdateSkill(ctx, &skillregv1.UpdateSkillRequest{Namespace: "other", Name: other.Name, Labels: labels})
		}
		if err != nil {
			return err
		}
		took, err := get(http.StatusNotModified)
		if err != nil {
			return err
		}
		times[i%2] = append(times[i%2], took)
	}
	title := "An install index's 304 after a write to another namespace, against none"
	g.against = append(g.against, timesRow(title, median(times[0]), median(times[1])))
	return nil
}

// throughSet searches the smaller registry's skills as a namespace, and as a set of them all.
func (b *bench) throughSet(ctx context.Context, g *growthReport, s sizes) error {
	d := s[0]
	request := &skillregv1.PutSetRequest{Namespace: skill.DefaultNamespace, Name: "prod", Rule: &skillregv1.SetRule{All: true}}
	if _, err := d.PutSet(ctx, request); err != nil {
		return err
	}
	scope := skill.Scope{Namespace: skill.DefaultNamespace, Set: "prod"}.String()
	if err := d.embedded(ctx, scope); err != nil {
		return err
	}
	_, queries, _ := b.workloads()
	times, err := inTurns(ctx, len(queries),
		system{name: ours, client: d}.searching(queries), system{ours, d, within(scope)}.searching(queries))
	if err == nil {
		title := fmt.Sprintf("A search through a set of %d, against their namespace", len(b.tenth()))
		g.against = append(g.against, timesRow(title, median(times[0]), median(times[1])))
	}
	return err
}
