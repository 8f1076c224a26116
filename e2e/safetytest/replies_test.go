package safetytest

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"google.golang.org/grpc"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type whoKey struct{}

func (w *world) as(who string) context.Context {
	return rt.As(context.WithValue(w.t.Context(), whoKey{}, who), w.tokens[who])
}

func (w *world) api() pb.SkillRegistryClient {
	return pb.NewSkillRegistryClient(watched{w.server.Load().Conn, w})
}

// watched checks what holds for the reply to every call, whatever action made it.
type watched struct {
	grpc.ClientConnInterface
	w *world
}

func (c watched) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	err := c.ClientConnInterface.Invoke(ctx, method, request, reply, options...)
	switch w, who := c.w, ctx.Value(whoKey{}).(string); {
	case w.hasLeft(who) && err == nil:
		w.t.Errorf("%s has left, and yet %s works: %v", who, method, request)
	case w.hasLeft(who):
		w.happened["leaver refused"]++
	case !readsSecret(who):
		w.heard(who, fmt.Sprint(method, " ", request), fmt.Sprint(reply, err))
	}
	return err
}

func readsSecret(who string) bool { return who == "admin" || grants[who][secret] != "" }

var words = regexp.MustCompile(`[a-z0-9]+(-[a-z0-9]+)*`)

// heard checks that a reply gives no private name to someone who may not know it, unless they said it first.
func (w *world) heard(who, asked, reply string) {
	if readsSecret(who) {
		return
	}
	for _, word := range words.FindAllString(reply, -1) {
		if w.private[word] && !slices.Contains(words.FindAllString(asked, -1), word) {
			w.t.Errorf("%s is told of %q by %s: %s", who, word, asked, reply)
		}
	}
}

// name records that a namespace has a name. It is private until the team has had it.
func (w *world) name(namespace, name string) {
	if _, known := w.private[name]; !known || namespace == team {
		w.private[name] = namespace == secret
	}
}
