package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// method is one RPC, written as a method expression such as api.GetSkill.
type method[Request, Reply proto.Message] = func(api, context.Context, Request, ...grpc.CallOption) (Reply, error)

// call makes one RPC and prints its reply: as JSON if asked, and otherwise by show.
func call[Request, Reply proto.Message](a *app, cmd *cobra.Command, rpc method[Request, Reply], request Request, show func(Reply)) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	reply, err := rpc(c.API(), cmd.Context(), request)
	if err != nil {
		return err
	}
	return a.print(reply, func() { show(reply) })
}

type page interface {
	proto.Message
	GetNextPageToken() string
}

// maxPageSize is the most that the registry lists at once.
const maxPageSize = 1000

// allPages joins a paged RPC's replies until it has limit items, or all of them
// if limit is 0. Every such reply has its items in field 1, unless a later one lists skills.
func allPages[Request proto.Message, Reply page](
	ctx context.Context, registry api, rpc method[Request, Reply], request Request, limit uint,
) (all Reply, err error) {
	set := func(m proto.Message, name protoreflect.Name, value any) {
		m.ProtoReflect().Set(m.ProtoReflect().Descriptor().Fields().ByName(name), protoreflect.ValueOf(value))
	}
	all = all.ProtoReflect().Type().New().Interface().(Reply)
	fields := all.ProtoReflect().Descriptor().Fields()
	items := cmp.Or(fields.ByName("skills"), fields.ByNumber(1))
	for count := uint(0); limit == 0 || count < limit; count = uint(all.ProtoReflect().Get(items).List().Len()) {
		size := uint(maxPageSize)
		if limit > 0 {
			size = min(size, limit-count)
		}
		set(request, "page_size", int32(size))
		set(request, "page_token", all.GetNextPageToken())
		next, err := rpc(registry, ctx, request)
		if err != nil {
			return all, err
		}
		proto.Merge(all, next)
		if set(all, "next_page_token", next.GetNextPageToken()); next.GetNextPageToken() == "" {
			break
		}
	}
	return all, nil
}

// list is like call, for an RPC whose replies come in pages.
func list[Request proto.Message, Reply page](
	a *app, cmd *cobra.Command, rpc method[Request, Reply], request Request, limit uint, show func(Reply),
) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	all, err := allPages(cmd.Context(), c.API(), rpc, request, limit)
	if err != nil {
		return err
	}
	return a.print(all, func() {
		if show(all); all.GetNextPageToken() != "" {
			a.notef("There are more; raise --limit, or set it to 0 for all.")
		}
	})
}

func limitFlag(cmd *cobra.Command, limit *uint, standard uint) {
	cmd.Flags().UintVar(limit, "limit", standard, "list at most this many; 0 lists all")
}

func etagFlag(cmd *cobra.Command, etag *string) {
	cmd.Flags().StringVar(etag, "etag", "", "change nothing if someone has made a change since you read this `etag`")
}

// reasonFlag adds --reason. Every flag that says why a change is made has the short form -m.
func reasonFlag(cmd *cobra.Command, reason *string, usage string) {
	cmd.Flags().StringVarP(reason, "reason", "m", "", usage)
}

// splitRef cuts name@revision in two, leaving both for the registry to judge.
func splitRef(ref string) (name, revision string, err error) {
	name, revision, pinned := strings.Cut(ref, "@")
	if pinned && revision == "" {
		// This more likely comes from an empty shell variable than from a wish for the default revision.
		return "", "", usagef("%q has no revision after the @", ref)
	}
	return name, revision, nil
}

// splitPinned is splitRef for commands that must not guess at a revision.
func splitPinned(ref string) (name, revision string, err error) {
	if name, revision, err = splitRef(ref); err == nil && revision == "" {
		err = usagef("name a revision, as in %s@3", name)
	}
	return name, revision, err
}

// pollInterval is how often a command that waits asks again.
const pollInterval = 250 * time.Millisecond

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
