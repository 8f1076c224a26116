package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

const (
	// Patience is how long the hook waits for the registry, or anything else that can be told to stop.
	Patience = 850 * time.Millisecond
	// grace is how much longer it has to note a failure, before it ends whatever it is doing.
	// That leaves the process time to start and end within a second.
	grace = 120 * time.Millisecond
	// syncPatience is how long a session's start waits for a sync, once the registry has answered.
	syncPatience = 30 * time.Second
	// maxContext is the most tokens, by estimate, that are added to a prompt.
	maxContext = 250
)

// Call is how skillctl was run.
type Call struct {
	Agent string
	// Installed is [InProject] or [ForUser] on a command line that [Machine.Install] wrote, which does nothing without a [Choice].
	Installed string
	// Project, unless empty, is the one whose choice must hold, whatever the working folder.
	Project string
	// Flags are the parts of a target that the command line gives. Default returns the one that any other command would use.
	Flags   Target
	Default func() Target
}

// run is the work for one agent in one folder.
type run struct {
	Machine
	call    Call
	agent   agent
	session string
	// cwd is the agent's working folder. dir is the same, unless the agent has left the conversation's project.
	cwd, dir string
	// choice is nil for a command line of the user's own, where the hook is not installed.
	choice *Choice
	target Target

	onDisk   *shelf
	registry pb.SkillRegistryClient
}

var errOff = errors.New("the hook is not on here")

// start decides where a call's requests go. Once the user has chosen a registry, no flag or variable leads to another.
func (m Machine) start(call Call, dir string) (r *run, err error) {
	r = &run{Machine: m, call: call, agent: agentNamed(call.Agent)}
	if r.cwd, err = filepath.Abs(dir); err == nil {
		r.cwd, err = filepath.EvalSymlinks(r.cwd)
	}
	if r.dir = r.cwd; err == nil {
		r.choice, err = m.choiceFor(r.agent, r.dir)
	}
	astray := func() bool { return call.Project != "" && (r.choice == nil || r.choice.Project != call.Project) }
	if err == nil && astray() {
		r.dir = call.Project
		r.choice, err = m.choiceFor(r.agent, r.dir)
	}
	switch {
	case err != nil:
		return nil, err
	case astray():
		return nil, fmt.Errorf("the hook is not installed in %s", call.Project)
	case r.choice == nil && call.Installed != "":
		return nil, errOff
	case r.choice == nil:
		r.target = call.Default()
	case call.Flags.URL != "" && call.Flags.URL != r.choice.URL:
		return nil, fmt.Errorf("the hook is installed for %s, not %s", r.choice.URL, call.Flags.URL)
	default:
		r.target = r.choice.Target
		r.target.Scope = cmp.Or(call.Flags.Scope, r.target.Scope)
		r.target.TokenFile, r.target.CAFile = cmp.Or(call.Flags.TokenFile, r.target.TokenFile), cmp.Or(call.Flags.CAFile, r.target.CAFile)
	}
	return r, nil
}

// Run reads an agent's event, and returns the answer to print as JSON, or nil. It cannot fail: [Machine.Status] tells what went wrong.
func (m Machine) Run(ctx context.Context, call Call, in io.Reader) map[string]any {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	deadline := time.AfterFunc(m.Patience+grace, giveUp)
	defer deadline.Stop()
	answer, _ := within(ctx, func() (object, error) { return m.handle(ctx, deadline, call, in), nil })
	return answer
}

func (m Machine) handle(parent context.Context, deadline *time.Timer, call Call, in io.Reader) object {
	ctx, cancel := context.WithTimeout(parent, m.Patience)
	defer cancel()
	a := agentNamed(call.Agent)
	e := a.readEvent(in)
	// An agent that has both hooks runs both. The user's answers for the project's too, since it needs no trust in the folder.
	if e.kind == 0 || call.Installed == InProject && a.runsForUser(readAll(a.settingsFile(m.Home, "")), e.kind) {
		return nil
	}
	call.Project = (&run{Machine: m, agent: a, session: e.session}).conversation().Project
	r, err := m.start(call, e.dir)
	if err != nil {
		return nil
	}
	if r.session = e.session; r.choice != nil && !exists(m.ranFile(r.choice)) {
		_ = writeCache(m.ranFile(r.choice), nil) // Status says if the cache cannot be written.
	}
	if call.Project == "" && r.choice != nil && r.choice.Project != "" {
		r.changeConversation(ctx, func(c *conversation) { c.Project = r.choice.Project })
	}
	switch e.kind {
	case sessionStart:
		return r.startSession(parent, ctx, deadline)
	case prompt:
		return r.prompted(ctx, e)
	case beforeShell:
		return r.beforeShell(ctx, e)
	}
	r.used(ctx, e.skills)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// within gives up on work that takes no context, such as reading standard input or a locked keyring.
func within[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		r := result{err: errors.New("the hook failed")}
		defer func() { _ = recover(); done <- r }() // A panic exits 2, which would block the prompt.
		r.value, r.err = work()
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// connect reads the token, so it is put off until there is something to send.
func (r *run) connect(ctx context.Context) (_ pb.SkillRegistryClient, err error) {
	if r.registry == nil {
		r.registry, err = within(ctx, func() (pb.SkillRegistryClient, error) { return r.Connect(r.target) })
	}
	if err != nil {
		return nil, fmt.Errorf("cannot sign in: %w", err)
	}
	return r.registry, nil
}

func (r *run) paused() bool { return recall[health](r.healthFile(r.target.URL)).paused() }

// ask makes calls to the registry, notes how they went, and reports whether they succeeded.
// It keeps no message of the registry's, in case that quotes a prompt.
func (r *run) ask(ctx context.Context, what string, calls func(pb.SkillRegistryClient) error) bool {
	registry, err := r.connect(ctx)
	if err != nil {
		r.noteFailure(r.target.URL, what+": "+err.Error(), ctx.Err() != nil)
		return false
	}
	switch code := status.Code(calls(registry)); code {
	case codes.OK:
		r.noteAnswer(r.target.URL)
		return true
	case codes.Canceled:
	case codes.DeadlineExceeded:
		r.noteFailure(r.target.URL, what+": the registry did not answer within a second", true)
	case codes.Unavailable, codes.ResourceExhausted:
		r.noteFailure(r.target.URL, what+": the registry was down or busy", true)
	default:
		r.noteFailure(r.target.URL, what+": the call failed as "+code.String(), false)
	}
	return false
}

// startSession syncs, if the registry answers before quick ends. It tries even in a pause, since a sync removes recalled skills.
func (r *run) startSession(ctx, quick context.Context, deadline *time.Timer) object {
	defer sweep(filepath.Dir(r.conversationFile()), conversationLife, maxConversations)
	defer r.sweepLoads()
	scopes := slices.DeleteFunc(slices.Clone(r.shelf().Scopes), func(scope install.Scope) bool {
		return slices.ContainsFunc(r.settingsFiles(), func(file string) bool {
			return syncs(r.agent.listFor(readAll(file), sessionStart), placeOf(scope.Folder()))
		})
	})
	if len(scopes) == 0 {
		return nil
	}
	if !r.ask(quick, "sync", func(registry pb.SkillRegistryClient) error {
		_, err := registry.GetCaller(quick, &pb.GetCallerRequest{})
		return err
	}) {
		return nil
	}
	deadline.Reset(syncPatience + time.Second)
	ctx, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	news := ""
	for _, scope := range scopes {
		said, err := r.Sync(ctx, r.target, scope)
		if news += said; err != nil {
			news += err.Error() + "\n"
			r.noteFailure(r.target.URL, modeltext.Brief("sync of "+scope.LockPath()+": "+err.Error()), false)
		}
	}
	if news == "" || r.agent.name == copilot { // It has no such message to the user.
		return nil
	}
	return object{"systemMessage": "skillctl sync: " + modeltext.Brief(text.Visible(strings.TrimSpace(news)))}
}

// prompted suggests skills for a prompt, unless it names the skill to use.
func (r *run) prompted(ctx context.Context, e event) object {
	c := r.conversation()
	if len(c.Taken)+len(e.skills) > 0 {
		r.changeConversation(ctx, func(c *conversation) { c.hear(r.call.Installed, len(e.skills) > 0) })
	}
	if r.used(ctx, e.skills) || strings.TrimSpace(e.prompt) == "" || r.paused() {
		return nil
	}
	request := &pb.SuggestSkillsRequest{Namespace: r.scope(), Prompt: skill.CutPrompt(e.prompt), Exclude: c.Met}
	request.LocalSkills = r.shelf().localNames(request.Namespace)
	var reply *pb.SuggestSkillsResponse
	if !r.ask(ctx, "suggestion", func(registry pb.SkillRegistryClient) (err error) {
		reply, err = registry.SuggestSkills(ctx, request)
		return err
	}) || len(reply.Suggestions) == 0 {
		return nil
	}
	var offered []modeltext.Suggestion
	r.changeConversation(ctx, func(c *conversation) {
		for _, found := range reply.Suggestions[:min(len(reply.Suggestions), skill.MaxSuggestions)] {
			next := append(offered, r.suggestion(found)) //nolint:gocritic // It is kept only if it fits.
			// The name goes into a shell line, and another run of the hook may have suggested it meanwhile.
			if isName(found.Name) && skill.EstimateTokens(modeltext.Suggest(next)) <= maxContext && addName(&c.Met, found.Name) {
				offered = next
			}
		}
	})
	if len(offered) == 0 {
		return nil
	}
	return r.agent.answer(e, object{"additionalContext": modeltext.Suggest(offered)})
}

func isName(text string) bool {
	name, err := skill.ParseName(text)
	return err == nil && name == text
}

// suggestion says how this agent takes a skill.
func (r *run) suggestion(found *pb.SearchResult) modeltext.Suggestion {
	s := modeltext.Suggestion{Name: found.Name, Description: found.Description}
	h, installed := r.find(found.Name)
	file := filepath.Join(h.folder, skill.InstructionsFile)
	switch {
	case !installed || !exists(file):
		s.Take = modeltext.Fill(modeltext.TakeByCommand, modeltext.Values{"command": r.loadLine() + found.Name})
	case r.agent.skillTool != "":
		s.Name, s.Take = h.known, modeltext.Fill(modeltext.TakeByAgentTool, modeltext.Values{"tool": r.agent.skillTool})
	default:
		if short, err := filepath.Rel(r.cwd, file); err == nil && filepath.IsLocal(short) {
			file = short
		}
		s.Name, s.Take = h.known, modeltext.Fill(modeltext.TakeByReading, modeltext.Values{"path": strconv.Quote(file)})
	}
	return s
}

// used reports the use of those skills that came from the registry, and returns whether any of the names is a skill's.
func (r *run) used(ctx context.Context, names []string) (isSkill bool) {
	for _, name := range names {
		h, found := r.find(strings.TrimPrefix(name, "/"))
		if isSkill = isSkill || found || r.shelf().Own[name]; found {
			r.report(ctx, h)
		}
	}
	return isSkill
}

func (r *run) report(ctx context.Context, h held) {
	first := false
	r.changeConversation(ctx, func(c *conversation) {
		addName(&c.Met, h.name)
		first = addName(&c.Taken, h.name)
	})
	if !first || r.paused() || h.copy != nil && !h.copy.IsRecorded() {
		return
	}
	r.ask(ctx, "report of a use", func(registry pb.SkillRegistryClient) error {
		use := &pb.ReportUseRequest{Namespace: h.scope, Name: h.name}
		if h.copy != nil {
			use.Revision = int32(h.copy.Revision)
		} else if member, err := registry.GetSkill(ctx, &pb.GetSkillRequest{Namespace: h.scope, Name: h.name}); err != nil {
			return err
		} else { // A plugin says only which version of the set it is.
			use.Revision = member.DefaultRevision
		}
		_, err := registry.ReportUse(ctx, use)
		return err
	})
}
