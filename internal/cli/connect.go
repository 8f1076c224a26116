package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/datadir"
)

const defaultURL = "http://127.0.0.1:8080"

// api is the registry's interface. Requests leave their namespace empty for the
// client to fill in.
type api = pb.SkillRegistryClient

func (a *app) registryURL() string { return cmp.Or(a.url, os.Getenv("SKILLREG_URL"), defaultURL) }

// connect returns the client that the global flags describe.
func (a *app) connect() (*client.Client, error) {
	if a.connection != nil {
		return a.connection, nil
	}
	token, err := a.token()
	if err != nil {
		return nil, err
	}
	transport, err := a.transport()
	if err != nil {
		return nil, err
	}
	a.connection, err = client.New(client.Config{
		URL: a.registryURL(), Token: token, Namespace: a.namespace, HTTPClient: &http.Client{Transport: transport},
	})
	if err != nil {
		return nil, usagef("%w", err)
	}
	return a.connection, nil
}

// token has no flag of its own, which other users could read in the process list.
func (a *app) token() (string, error) {
	if a.tokenFile != "" {
		token, err := os.ReadFile(a.tokenFile)
		if err != nil {
			return "", usagef("--token-file: %w", err)
		}
		if strings.TrimSpace(string(token)) == "" {
			return "", usagef("--token-file: %s is empty", a.tokenFile)
		}
		return string(token), nil
	}
	// A variable that is set but empty is a token that went missing, or a wish to
	// be anonymous. Neither should turn into the admin's.
	if token, set := os.LookupEnv("SKILLREG_TOKEN"); set {
		return token, nil
	}
	return datadir.FindAdminToken(a.registryURL()), nil
}

func (a *app) transport() (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxImportJobs
	if a.caFile == "" {
		return transport, nil
	}
	pem, err := os.ReadFile(a.caFile)
	if err != nil {
		return nil, usagef("--ca-file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificate authorities: %w", err)
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, usagef("--ca-file: %s holds no PEM certificate", a.caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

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
// if limit is 0. Every such reply has its items in field 1.
func allPages[Request proto.Message, Reply page](ctx context.Context, registry api, rpc method[Request, Reply], request Request, limit uint) (all Reply, err error) {
	set := func(m proto.Message, name protoreflect.Name, value any) {
		m.ProtoReflect().Set(m.ProtoReflect().Descriptor().Fields().ByName(name), protoreflect.ValueOf(value))
	}
	all = all.ProtoReflect().Type().New().Interface().(Reply)
	items := all.ProtoReflect().Descriptor().Fields().ByNumber(1)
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

// list is call for a paged RPC.
func list[Request proto.Message, Reply page](a *app, cmd *cobra.Command, rpc method[Request, Reply], request Request, limit uint, show func(Reply)) error {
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
	cmd.Flags().StringVar(etag, "etag", "", "change nothing unless this etag is still current")
}

// splitRef cuts name@revision in two, leaving both for the registry to judge.
func splitRef(ref string) (name, revision string, err error) {
	name, revision, pinned := strings.Cut(ref, "@")
	if pinned && revision == "" {
		// More likely an empty shell variable than a wish for the default.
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
