package adk

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/client/adk/internal/cache"
	"github.com/skillreg/skillreg/client/adk/internal/lru"
)

const (
	// A skill up to prefetchBytes is downloaded whole when it is loaded, so that
	// its files outlast an outage too. A larger one's are fetched one by one.
	prefetchBytes = 4 << 20
	// maxVerdicts bounds the record of checks made in turns now under way.
	maxVerdicts = 4096
	// reportWait is how long a load waits for its use to be counted.
	reportWait = time.Second
)

type verdictKey struct {
	turn string
	who  cache.Caller
	at   cache.Address
}

// remote reads the registry through a cache that has separate entries for each caller.
type remote struct {
	client  *client.Client
	timeout time.Duration
	cache   *cache.Cache
	// verdicts holds the outcome of a turn's one check of each loaded skill.
	verdicts *lru.Map[verdictKey, error]
}

// bound gives ctx the timeout for a call to the registry, and the user's ID for the token
// provider.
func (r *remote) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(withUser(ctx), r.timeout)
}

func (r *remote) caller(ctx context.Context) (cache.Caller, error) {
	ctx, cancel := r.bound(ctx)
	defer cancel()
	token, err := r.client.Token(ctx)
	if err != nil {
		// A failure of the token provider counts as an outage, not as a refusal by the
		// registry.
		return cache.Caller{}, status.Error(codes.Unavailable, err.Error())
	}
	return cache.NewCaller(r.client.URL(), r.client.Namespace(), token), nil
}

// load returns the revision at an address. It asks the registry once a turn, or
// now if recheck is set, and falls back on its copy only when no answer comes.
func (r *remote) load(ctx context.Context, at cache.Address, recheck bool) (*cache.Revision, error) {
	who, err := r.caller(ctx)
	if err != nil {
		return nil, err
	}
	held, moment := r.cache.Get(who, at)
	var turn string
	if conversation, ok := ctx.(agent.ReadonlyContext); ok {
		turn = conversation.InvocationID()
	}
	if verdict, checked := r.verdicts.Get(verdictKey{turn, who, at}); checked && turn != "" && !recheck {
		if verdict != nil {
			return nil, verdict
		}
		if held != nil {
			return held, nil
		}
	}

	rev, err := r.fetch(ctx, who, at, held)
	switch {
	case err == nil:
		r.cache.Keep(who, at, rev, moment)
	case cache.Refused(err):
		if pin, open := r.cache.Refuse(who, at, err); open {
			// The registry is up, so it can say whether that revision was recalled. The cache takes the answer.
			_, _ = r.load(ctx, pin, true)
		}
	case ctx.Err() == nil:
		// Another call may have met a refusal, and removed the copy, while this one waited.
		if rev, _ = r.cache.Get(who, at); rev != nil {
			slog.WarnContext(ctx, "skill registry is unavailable; using the last good copy", "skill", at.Ref, "error", err)
			err = nil
		}
	}
	r.verdicts.Put(verdictKey{turn, who, at}, err, 1)
	if err == nil { // Later calls will ask for the pin.
		r.verdicts.Put(verdictKey{turn, who, rev.Pin()}, nil, 1)
	}
	return rev, err
}

// refusal returns an error if the registry's last word on an address was a refusal.
func (r *remote) refusal(ctx context.Context, at cache.Address) error {
	who, err := r.caller(ctx)
	if err != nil {
		who = cache.UnknownCaller(r.client.URL())
	}
	return r.cache.Refusal(who, at)
}

// checkToken drops a caller's copies if a call that was about no one skill failed for its token.
func (r *remote) checkToken(who cache.Caller, err error) {
	if status.Code(err) == codes.Unauthenticated {
		r.cache.Refuse(who, cache.Address{}, err)
	}
}

func (r *remote) fetch(ctx context.Context, who cache.Caller, at cache.Address, held *cache.Revision) (*cache.Revision, error) {
	ctx, cancel := r.bound(ctx)
	defer cancel()
	// Most loads only check a copy, or read a file. Those that reach a model call reportUse.
	request := &skillregv1.LoadSkillRequest{Namespace: at.Namespace, Ref: at.Ref, Untracked: true}
	if held != nil {
		request.IfNoneMatch = held.GetEtag()
	}
	loaded, err := r.client.API().LoadSkill(ctx, request)
	if err != nil {
		return nil, err
	}
	fresh := &cache.Revision{LoadSkillResponse: loaded}
	if loaded.GetNotModified() {
		*fresh = *held
	} else if old, _ := r.cache.Get(who, fresh.Pin()); old != nil && old.GetRevision().GetDigest() == loaded.GetRevision().GetDigest() {
		fresh.Archive = old.Archive
	}
	size := 0
	for _, file := range fresh.GetFiles() {
		size += int(file.GetSize())
	}
	if fresh.Archive == nil && len(fresh.GetFiles()) > 1 && size <= prefetchBytes {
		pin := fresh.Pin()
		download, err := r.client.API().DownloadSkill(ctx, &skillregv1.DownloadSkillRequest{Namespace: pin.Namespace, Ref: pin.Ref})
		if cache.Refused(err) {
			r.cache.Refuse(who, pin, err)
			return nil, err
		}
		fresh.Archive = download.GetArchive() // Without it, files are fetched as needed, and the next check tries again.
	}
	return fresh, nil
}

// reportUse has the registry count a use of a revision that came from a scope. It waits a
// moment, so that a program which is about to exit loses no count, and then leaves the call to finish.
func (r *remote) reportUse(turn context.Context, scope string, rev *cache.Revision) {
	ctx, cancel := r.bound(context.WithoutCancel(withUser(turn)))
	go func() {
		defer cancel()
		use := &skillregv1.ReportUseRequest{Namespace: scope, Name: rev.GetName(), Revision: rev.GetRevision().GetNumber()}
		if _, err := r.client.API().ReportUse(ctx, use); err != nil {
			slog.WarnContext(ctx, "cannot report the use of a skill", "skill", rev.GetName(), "error", err)
		}
	}()
	select {
	case <-ctx.Done():
	case <-turn.Done():
	case <-time.After(reportWait):
	}
}

func (r *remote) file(ctx context.Context, rev *cache.Revision, path string) ([]byte, error) {
	if content, ok := rev.File(path); ok {
		return content, nil
	}
	who, err := r.caller(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.bound(ctx)
	defer cancel()
	pin := rev.Pin()
	reply, err := r.client.API().LoadSkillResource(ctx,
		&skillregv1.LoadSkillResourceRequest{Namespace: pin.Namespace, Ref: pin.Ref, Path: path})
	if cache.Refused(err) {
		r.cache.Refuse(who, pin, err)
	}
	return reply.GetContent(), err
}

func (r *remote) search(ctx context.Context, query string, local []string) (*skillregv1.SearchSkillsResponse, error) {
	who, err := r.caller(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.bound(ctx)
	defer cancel()
	found, err := r.client.API().SearchSkills(ctx, &skillregv1.SearchSkillsRequest{Query: query, LocalSkills: local, ForModel: true})
	r.checkToken(who, err)
	return found, err
}
