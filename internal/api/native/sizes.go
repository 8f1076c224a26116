package native

import (
	"net/http"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/native/rpcs"
)

// requestSizes returns each RPC's request_size option, in the edge's terms.
func requestSizes() map[string]edge.Size {
	sizes := map[string]edge.Size{}
	for _, rpc := range rpcs.All() {
		switch rpc.Size {
		case pb.RequestSize_REQUEST_SIZE_QUERY:
			sizes[rpc.FullMethod()] = edge.Query
		case pb.RequestSize_REQUEST_SIZE_UPLOAD:
			sizes[rpc.FullMethod()] = edge.Upload
		}
	}
	return sizes
}

// queryRoutes returns the POST routes of the RPCs that are queries. The edge must
// know them by pattern, because the gateway reads a body before it names the RPC.
func queryRoutes() []string {
	var patterns []string
	for _, rpc := range rpcs.All() {
		for _, route := range rpc.Routes {
			if rpc.Size == pb.RequestSize_REQUEST_SIZE_QUERY && route.Method == http.MethodPost {
				patterns = append(patterns, route.Method+" "+route.Path)
			}
		}
	}
	return patterns
}
