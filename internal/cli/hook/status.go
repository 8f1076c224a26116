package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// probePatience is how long a person waits to learn why a registry does not serve the hook.
const probePatience = 5 * time.Second

// Status is how the hook stands in one folder.
type Status struct {
	Agents       []AgentStatus `json:"agents"`
	Destinations []Destination `json:"destinations"`
	// Problems are the machine's.
	Problems []string `json:"problems"`
}

// AgentStatus is how the hook stands for one agent.
type AgentStatus struct {
	Agent string `json:"agent"`
	// Installed is [InProject], [ForUser], or "" if the hook is off.
	Installed string   `json:"installed"`
	Problems  []string `json:"problems,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// Destination is where some agents' prompts go.
type Destination struct {
	Agents   []string `json:"agents"`
	Registry string   `json:"registry"`
	Scope    string   `json:"scope"`
	// Answered says that the registry has told whether it has an EmbedderHost, to which it sends prompts on.
	Answered     bool     `json:"answered"`
	EmbedderHost string   `json:"embedderHost,omitempty"`
	Problem      string   `json:"problem,omitempty"`
	LastFailure  *Failure `json:"lastFailure,omitempty"`
	// NotSynced are the lock files that have nothing from the registry.
	NotSynced []string `json:"notSynced,omitempty"`

	target Target
}

// Healthy reports whether nothing is wrong now.
func (s Status) Healthy() bool {
	return len(s.Problems) == 0 && !slices.ContainsFunc(s.Agents, func(a AgentStatus) bool { return len(a.Problems) > 0 }) &&
		!slices.ContainsFunc(s.Destinations, func(d Destination) bool { return d.Problem != "" })
}

// Status checks what some agents' hooks would do in dir, and asks each registry as they would.
// A registry that answers is no longer left alone.
func (m Machine) Status(ctx context.Context, agents []string, dir string) (Status, error) {
	s := Status{Destinations: []Destination{}, Problems: []string{}}
	for _, name := range agents {
		r, err := m.start(Call{Agent: name, Installed: ForUser}, dir)
		if errors.Is(err, errOff) {
			s.Agents = append(s.Agents, m.whileOff(agentNamed(name), dir))
			continue
		} else if err != nil {
			return s, err
		}
		s.Agents = append(s.Agents, r.checkSettings())
		i := slices.IndexFunc(s.Destinations, func(d Destination) bool { return d.target == r.target && d.Scope == r.scope() })
		if i < 0 {
			i, s.Destinations = len(s.Destinations), append(s.Destinations, r.probe(ctx))
		}
		s.Destinations[i].Agents = append(s.Destinations[i].Agents, name)
	}
	if len(s.Destinations) == 0 {
		return s, nil
	}
	if err := checkProgram(ctx); err != nil {
		s.Problems = append(s.Problems, err.Error())
	}
	if err := writeCache(filepath.Join(m.Cache, "checked"), nil); err != nil {
		s.Problems = append(s.Problems, fmt.Sprintf("the hook cannot remember its suggestions, or that a registry is down: %v", err))
	}
	return s, nil
}

func (m Machine) whileOff(a agent, dir string) AgentStatus {
	s := AgentStatus{Agent: a.name}
	for _, file := range (&run{Machine: m, agent: a, dir: dir}).settingsFiles() {
		if ourLine().Match(readAll(file)) {
			s.Notes = []string{file + " has the hook, which sends nothing until you run skillctl hook install."}
		}
	}
	return s
}

func (r *run) checkSettings() AgentStatus {
	project := r.choice.Project
	s := AgentStatus{Agent: r.agent.name, Installed: placeOf(project)}
	file := r.agent.settingsFile(r.Home, project)
	content := readAll(file)
	if whole, _, err := r.agent.with(content, s.Installed); err != nil {
		s.Problems = append(s.Problems, fmt.Sprintf("%s cannot be used: %v", file, err))
	} else if !bytes.Equal(whole, content) {
		s.Problems = append(s.Problems, file+" lacks the hook, or a part of it; skillctl hook install puts it back")
	}
	for _, file := range slices.Compact(r.settingsFiles()) {
		if r.agent.switchesOff(readAll(file)) {
			s.Problems = append(s.Problems, file+" turns all hooks off")
		}
	}
	if !exists(r.ranFile(r.choice)) {
		s.Notes = []string{strings.Join(append([]string{"It has not run the hook yet."}, r.agent.trustSteps(project)...), " ")}
	}
	return s
}

func (r *run) probe(ctx context.Context) Destination {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	d := Destination{Registry: r.target.URL, Scope: r.scope(), NotSynced: r.shelf().Foreign, target: r.target}
	d.LastFailure = recall[health](r.healthFile(d.Registry)).Last
	if err := r.tryRegistry(ctx, &d); status.Code(err) == codes.Unauthenticated {
		d.Problem = fmt.Sprintf("you are not signed in (%v); run skillctl login %s", err, d.Registry)
	} else if err != nil {
		d.Problem = err.Error()
	} else {
		r.noteAnswer(d.Registry)
	}
	return d
}

func (r *run) tryRegistry(ctx context.Context, d *Destination) error {
	started := time.Now()
	registry, err := r.connect(ctx)
	if err != nil {
		return err
	}
	caller, err := registry.GetCaller(ctx, &pb.GetCallerRequest{})
	if err != nil {
		return err
	}
	took := time.Since(started)
	_, err = registry.SuggestSkills(ctx, &pb.SuggestSkillsRequest{Namespace: d.Scope, Prompt: "ok", Untracked: true})
	if code := status.Code(err); code == codes.NotFound || code == codes.Unimplemented {
		// A missing route and a missing scope look alike, so try a call that every registry has.
		if _, err = registry.ListSkills(ctx, &pb.ListSkillsRequest{Namespace: d.Scope, PageSize: 1}); err == nil {
			return errors.New("the registry is too old to suggest skills; ask its admin to upgrade it")
		}
	}
	d.Answered, d.EmbedderHost = err == nil || caller.EmbedderHost != "", caller.EmbedderHost
	switch {
	case status.Code(err) == codes.NotFound && caller.Principal == "":
		return fmt.Errorf("%w; if it is private, you are not signed in: run skillctl login %s", err, d.Registry)
	case err == nil && took > r.Patience:
		return fmt.Errorf("the registry took %.1f s to answer, and the hook waits less than one", took.Seconds())
	}
	return err
}

// checkProgram checks the skillctl that agents would find.
func checkProgram(ctx context.Context) error {
	found, err := exec.LookPath("skillctl")
	if err != nil {
		return errors.New("skillctl is not on the PATH, where agents look for it")
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	if self, _ := os.Executable(); !sameFile(self, found) && exec.CommandContext(ctx, found, "hook", "run", "--help").Run() != nil {
		return fmt.Errorf("agents would run %s, which is too old to have the hook", found)
	}
	return nil
}
