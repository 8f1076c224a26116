package adk

import (
	"context"
	"strings"

	"google.golang.org/adk/v2/agent"

	"github.com/skillreg/skillreg/client/adk/internal/cache"
)

// pinPrefix starts the state keys of an agent's loaded skills. Each skill has a
// key of its own, so that loads made in parallel do not overwrite one another.
func pinPrefix(conversation agent.ReadonlyContext) string {
	return "skillreg:loaded:" + conversation.AgentName() + ":"
}

// pins returns where each of a conversation's loaded skills came from. A local
// skill has the zero address.
func pins(ctx context.Context) map[string]cache.Address {
	conversation, ok := ctx.(agent.ReadonlyContext)
	if !ok {
		return nil
	}
	found, prefix := map[string]cache.Address{}, pinPrefix(conversation)
	for key, value := range conversation.ReadonlyState().All() {
		name, ours := strings.CutPrefix(key, prefix)
		if text, ok := value.(string); ours && ok {
			found[name] = parsePin(text)
		}
	}
	return found
}

// pin is "namespace/name@number", or empty for a local skill. Sessions outlive
// releases, and the Python toolset reads and writes the same keys and values.
func (s opened) pin() string {
	if s.rev == nil {
		return ""
	}
	at := s.rev.Pin()
	return at.Namespace + "/" + at.Ref
}

func parsePin(pin string) cache.Address {
	namespace, ref, _ := strings.Cut(pin, "/")
	return cache.Address{Namespace: namespace, Ref: ref}
}
