package adk

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
)

const (
	cacheBytes = 64 << 20
	// A skill up to prefetchBytes is downloaded whole when it is loaded, so that
	// its files outlast an outage too. A larger one's are fetched one by one.
	prefetchBytes = 4 << 20
	// maxVerdicts bounds the record of checks made in turns now under way.
	maxVerdicts = 4096
	// reportWait is how long a load waits for its use to be counted.
	reportWait = time.Second
)

// caller stands for a token, so that the cache holds no credential.
type caller [sha256.Size]byte

// address locates a revision. An empty namespace is the client's.
type address struct {
	Namespace, Ref string
}

type cacheKey struct {
	caller caller
	address
}

type verdictKey struct {
	turn string
	cacheKey
}

// revision is a registry skill as it was last served. It is never changed.
type revision struct {
	*skillregv1.LoadSkillResponse
	archive []byte // Nil unless prefetched.
}

// pinned returns the revision's exact address. It names the namespace that holds the skill,
// because in a namespace that only includes it, the same name and number could later mean a
// different skill.
func (r *revision) pinned() address {
	return address{r.GetNamespace(), fmt.Sprintf("%s@%d", r.GetName(), r.GetRevision().GetNumber())}
}

// remote reads the registry through a cache that has separate entries for each caller.
type remote struct {
	client  *client.Client
	timeout time.Duration
	copies  *lru[cacheKey, *revision]
	// verdicts holds the outcome of a turn's one check of each loaded skill.
	verdicts *lru[verdictKey, error]
	// refusals holds the registry's refusal of an address until it serves that address again,
	// so that an outage does not return withdrawn instructions to a conversation.
	refusals *lru[cacheKey, error]
}

// bound gives ctx the timeout for a call to the registry, and the user's ID for the token
// provider.
func (r *remote) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(withUser(ctx), r.timeout)
}

func (r *remote) caller(ctx context.Context) (caller, error) {
	ctx, cancel := r.bound(ctx)
	defer cancel()
	token, err := r.client.Token(ctx)
	if err != nil {
		// A failure of the token provider counts as an outage, not as a refusal by the
		// registry.
		return caller{}, status.Error(codes.Unavailable, err.Error())
	}
	return sha256.Sum256([]byte(token)), nil
}

// refused reports whether the registry answered with a refusal, as opposed to not answering.
func refused(err error) bool {
	switch status.Code(err) {
	case codes.Unauthenticated, codes.PermissionDenied, codes.NotFound, codes.FailedPrecondition, codes.InvalidArgument:
		return true
	default:
		return false
	}
}

// load returns the revision at an address. It asks the registry once a turn, or
// now if recheck is set, and falls back on its copy only when no answer comes.
func (r *remote) load(ctx context.Context, at address, recheck bool) (*revision, error) {
	who, err := r.caller(ctx)
	if err != nil {
		return nil, err
	}
	key := cacheKey{who, at}
	held, _ := r.copies.get(key)
	var turn string
	if conversation, ok := ctx.(agent.ReadonlyContext); ok {
		turn = conversation.InvocationID()
	}
	if verdict, checked := r.verdicts.get(verdictKey{turn, key}); checked && turn != "" && !recheck {
		if verdict != nil {
			return nil, verdict
		}
		if held != nil {
			return held, nil
		}
	}

	fresh, err := r.fetch(ctx, at, held)
	switch {
	case err == nil:
		return r.keep(turn, key, fresh), nil
	case refused(err):
		r.evict(key, err)
		r.refusals.put(key, err, 1)
	case r.holds(key) && held != nil && ctx.Err() == nil:
		slog.WarnContext(ctx, "skill registry is unavailable; using the last good copy", "skill", at.Ref, "error", err)
		return r.keep(turn, key, held), nil
	}
	r.verdicts.put(verdictKey{turn, key}, err, 1)
	return nil, err
}

// holds reports whether the cache still has a copy. Another call may have met a refusal, and
// evicted it, while this one waited.
func (r *remote) holds(key cacheKey) bool {
	_, ok := r.copies.get(key)
	return ok
}

// keep stores rev under key, and under the pin that later calls will ask for.
func (r *remote) keep(turn string, key cacheKey, rev *revision) *revision {
	for _, alias := range []cacheKey{key, {key.caller, rev.pinned()}} {
		r.copies.put(alias, rev, proto.Size(rev.LoadSkillResponse)+len(rev.archive))
		r.verdicts.put(verdictKey{turn, alias}, nil, 1)
		r.refusals.put(alias, nil, 1)
	}
	return rev
}

// refusal returns the registry's last answer about an address, if that was a refusal.
func (r *remote) refusal(ctx context.Context, at address) error {
	who, err := r.caller(ctx)
	if err != nil {
		return nil //nolint:nilerr // An unknown caller has been refused nothing.
	}
	refusal, _ := r.refusals.get(cacheKey{who, at})
	return refusal
}

// evict drops the copies that a refusal puts in doubt, so that a later outage
// cannot bring them back.
func (r *remote) evict(key cacheKey, refusal error) {
	code := status.Code(refusal)
	if !refused(refusal) || code == codes.InvalidArgument {
		return
	}
	name, _, _ := strings.Cut(key.Ref, "@")
	r.copies.forget(func(other cacheKey, held *revision) bool {
		sameSkill := other.address == key.address || held.GetName() == name
		switch code {
		case codes.Unauthenticated, codes.PermissionDenied:
			return other.caller == key.caller
		case codes.FailedPrecondition: // A quarantine binds every caller.
			return sameSkill
		default:
			return sameSkill && other.caller == key.caller
		}
	})
}

func (r *remote) fetch(ctx context.Context, at address, held *revision) (*revision, error) {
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
	if loaded.GetNotModified() {
		return held, nil
	}
	fresh := &revision{LoadSkillResponse: loaded}
	if held != nil && held.GetRevision().GetDigest() == loaded.GetRevision().GetDigest() {
		fresh.archive = held.archive
	}
	size := 0
	for _, file := range loaded.GetFiles() {
		size += int(file.GetSize())
	}
	if fresh.archive == nil && len(loaded.GetFiles()) > 1 && size <= prefetchBytes {
		pin := fresh.pinned()
		download, err := r.client.API().DownloadSkill(ctx, &skillregv1.DownloadSkillRequest{Namespace: pin.Namespace, Ref: pin.Ref})
		if refused(err) {
			return nil, err
		}
		fresh.archive = download.GetArchive() // Without it, files are fetched as needed.
	}
	return fresh, nil
}

// reportUse has the registry count a use of a revision that came from a scope. It waits a
// moment, so that a program which is about to exit loses no count, and then leaves the call to finish.
func (r *remote) reportUse(turn context.Context, scope string, rev *revision) {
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

func (r *remote) file(ctx context.Context, rev *revision, path string) ([]byte, error) {
	if files, err := zip.NewReader(bytes.NewReader(rev.archive), int64(len(rev.archive))); err == nil {
		if content, err := fs.ReadFile(files, path); err == nil {
			return content, nil
		}
	}
	ctx, cancel := r.bound(ctx)
	defer cancel()
	pin := rev.pinned()
	reply, err := r.client.API().LoadSkillResource(ctx,
		&skillregv1.LoadSkillResourceRequest{Namespace: pin.Namespace, Ref: pin.Ref, Path: path})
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
	if status.Code(err) == codes.Unauthenticated {
		r.evict(cacheKey{caller: who}, err)
	}
	return found, err
}
