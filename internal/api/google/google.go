// Package google is the door for the clients of Google Cloud's Skill Registry:
// its first generation at /v1beta1, and its second, Agent Registry, at /v1alpha
// and /v1 and over gRPC. It serves the portable rendering.
//
// Start at [Mount]. skills.go has the second generation's calls, vertex.go has the first's,
// and names.go maps Google's resource names to namespaces and skills.
package google

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/api/google/aiplatformpb"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/operations"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
)

// Config holds the use cases that the door calls.
type Config struct {
	Access     *access.Service
	Catalog    *catalog.Service
	Publisher  *publish.Service
	Curator    *curate.Service
	Operations *operations.Service
}

// door is what the services of both generations share.
type door struct{ Config }

// Mount serves Google's routes and RPCs.
func Mount(ctx context.Context, e *edge.Edge, config Config) error {
	d := door{config}
	// The sizes are listed here, and not as options, because these protos follow Google's.
	sizes := map[string]edge.Size{
		pb.AgentRegistry_CreateSkill_FullMethodName:         edge.Upload,
		pb.AgentRegistry_CreateSkillRevision_FullMethodName: edge.Upload,
		pb.AgentRegistry_SearchSkills_FullMethodName:        edge.Query,
	}
	pb.RegisterAgentRegistryServer(e.Sized(sizes), &agentRegistry{door: d})
	aiplatformpb.RegisterSkillRegistryRestServer(e.InProcess(), &vertex{door: d})
	longrunningpb.RegisterOperationsServer(e, &longRunning{door: d})
	e.HandleUnknown(leftOutMethod)

	gateway := edge.NewGateway(protojson.MarshalOptions{}, protojson.UnmarshalOptions{})
	if err := errors.Join(
		pb.RegisterAgentRegistryHandlerClient(ctx, gateway, pb.NewAgentRegistryClient(e)),
		aiplatformpb.RegisterSkillRegistryRestHandlerClient(ctx, gateway, aiplatformpb.NewSkillRegistryRestClient(e)),
	); err != nil {
		return err
	}
	// Every route goes through screened, so all take the same query strings and refuse the
	// same paths.
	handle := func(pattern string, handler http.Handler) { e.Handle(pattern, screened(handler)) }
	const (
		parentPath   = "/projects/{project}/locations/{location}"
		skillPath    = parentPath + "/skills/{skill}"
		revisionPath = skillPath + "/revisions/{revision}"
	)
	for _, version := range []string{"/v1", "/v1alpha"} {
		handle(version+"/", gateway)
		for _, path := range []string{skillPath, revisionPath} {
			handle("GET "+version+path, d.mediaOr(gateway))
			handle("GET /download"+version+path, http.HandlerFunc(d.download))
		}
	}
	handle("/v1beta1/", inDefaultProject(gateway))

	rest := operationRoutes{longrunningpb.NewOperationsClient(e)}
	for _, version := range []string{"/v1", "/v1alpha", "/v1beta1"} {
		collection := version + parentPath + "/operations"
		handle("GET "+collection, answer(rest.list))
		handle("GET "+collection+"/{operation}", answer(rest.get))
		handle("DELETE "+collection+"/{operation}", answer(rest.delete))
		handle("POST "+collection+"/{operation}", answer(rest.cancelOrWait))
	}
	handle("GET /v1beta1"+skillPath+"/operations/{operation}", answer(rest.get))
	return nil
}

// screened answers requests for the parts of Google's API that are not served, and passes on
// the rest.
func screened(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := leftOutPath(r.URL.Path); err != nil {
			edge.WriteError(w, r, err)
			return
		}
		// Cloud client libraries send "$alt=json;enum-encoding=int", and net/url
		// refuses a bare semicolon.
		r.URL.RawQuery = strings.ReplaceAll(r.URL.RawQuery, ";", "%3B")
		next.ServeHTTP(w, r)
	})
}

// inDefaultProject serves the paths without a project, which the Python SDK
// sends when it has only an API key, from the default namespace.
func inDefaultProject(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, bare := strings.CutPrefix(r.URL.Path, "/v1beta1/skills"); bare {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = "/v1beta1/"+parent{skill.DefaultNamespace, "global"}.String()+"/skills"+rest, ""
		}
		next.ServeHTTP(w, r)
	})
}
