package adk

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	core "github.com/skillreg/skillreg/internal/skill"
)

// A registry that gives no answer is left alone for firstPause, and for twice as long after
// each further failure.
const (
	firstPause   = 30 * time.Second
	longestPause = 5 * time.Minute
)

// offer is what was suggested for one message. Sessions store it, so its keys are fixed.
type offer struct {
	Skills []string `json:"skills"`
	// Text is what the model is told. It is empty if there are no skills.
	Text string `json:"text"`
}

// suggester asks the registry which skills fit a prompt.
type suggester struct {
	remote  *remote
	timeout time.Duration
	local   []string

	mu     sync.Mutex
	pause  time.Duration
	resume time.Time
}

// ask never fails: a turn can do without suggestions.
func (s *suggester) ask(turn context.Context, prompt string, exclude []string) offer {
	if s.paused() {
		return offer{}
	}
	ctx, cancel := context.WithTimeout(withUser(turn), s.timeout)
	defer cancel()
	// One user's missing token is no reason to pause for the others.
	who, err := s.remote.caller(ctx)
	if err != nil {
		slog.WarnContext(ctx, "no skills are suggested, because the token provider failed")
		return offer{}
	}
	reply, err := s.remote.client.API().SuggestSkills(ctx,
		&skillregv1.SuggestSkillsRequest{Prompt: core.CutPrompt(prompt), LocalSkills: s.local, Exclude: exclude})
	s.remote.checkToken(who, err)
	if turn.Err() != nil {
		return offer{}
	}
	code := status.Code(err)
	s.note(code == codes.Unavailable || code == codes.DeadlineExceeded)
	if err != nil {
		// Only the code is logged, since a message could quote the prompt.
		slog.WarnContext(ctx, "cannot get suggestions from the skill registry", "code", code.String())
		return offer{}
	}
	made := offer{Text: reply.GetContext()}
	for _, suggestion := range reply.GetSuggestions() {
		made.Skills = append(made.Skills, suggestion.GetName())
	}
	return made
}

func (s *suggester) paused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Before(s.resume)
}

// note takes the outcome of a call. Calls that fail together count as one failure.
func (s *suggester) note(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch now := time.Now(); {
	case !down:
		s.pause, s.resume = 0, time.Time{}
	case !now.Before(s.resume):
		s.pause = min(max(2*s.pause, firstPause), longestPause)
		s.resume = now.Add(s.pause)
	}
}
