package google

import (
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Each of these tells the caller what to do in place of a part of Google's API that is not
// served.
const (
	noIAM        = "IAM policies are not supported: roles are per namespace, and `skillctl token create` grants one"
	noEncryption = "encryption keys are not supported: skills are kept in Postgres, so encrypt its storage"
	noGCS        = "gcsSource is not supported: download the zip and send it as archiveUploadSource.archiveContent"
	noAgents     = "this registry holds only skills: keep agents, MCP servers, endpoints and bindings in Google's Agent Registry"
	noLocations  = `locations are not listed: any will do, such as "global", and all hold the same skills`
	noVertexGRPC = "the first generation is served over REST only: call /v1beta1 on the HTTP port"
)

var leftOutCollections = map[string]string{
	"agents": noAgents, "aiApplications": noAgents, "bindings": noAgents, "endpoints": noAgents,
	"mcpServers": noAgents, "services": noAgents, "skillEncryptionSpec": noEncryption,
}

func errLeftOut(instead string) error { return fault.Errorf(fault.ErrUnimplemented, "%s", instead) }

// leftOutPath returns nil unless the path is a route of Google's that is not served.
func leftOutPath(path string) error {
	path, verb, _ := strings.Cut(path, ":")
	// The segments are: version, "projects", project, "locations", location, collection.
	segments := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case len(segments) < 4 || segments[1] != "projects" || segments[3] != "locations":
		return nil
	case len(segments) < 6:
		return errLeftOut(noLocations)
	case verb == "getIamPolicy" || verb == "setIamPolicy" || verb == "testIamPermissions":
		return errLeftOut(noIAM)
	case leftOutCollections[segments[5]] != "":
		return errLeftOut(leftOutCollections[segments[5]])
	}
	return nil
}

// leftOutMethod is leftOutPath for a gRPC method that no service here has.
func leftOutMethod(method string) error {
	const agentRegistry = "/google.cloud.agentregistry.v1.AgentRegistry/"
	switch {
	case strings.HasPrefix(method, "/google.iam.v1."):
		return errLeftOut(noIAM)
	case strings.HasPrefix(method, "/google.cloud.location."):
		return errLeftOut(noLocations)
	case strings.HasPrefix(method, "/google.cloud.aiplatform."):
		return errLeftOut(noVertexGRPC)
	case strings.HasPrefix(method, agentRegistry) && strings.HasSuffix(method, "EncryptionSpec"):
		return errLeftOut(noEncryption)
	case strings.HasPrefix(method, agentRegistry):
		return errLeftOut(noAgents)
	}
	return nil
}
