package google

import (
	"net/http"
	"strings"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// operationRoutes are written by hand because the paths in Google's proto for
// operations are placeholders, which each of its services replaces.
type operationRoutes struct {
	client longrunningpb.OperationsClient
}

func operationOf(r *http.Request) string {
	return parentOf(r) + "/operations/" + r.PathValue("operation")
}

func (h operationRoutes) list(r *http.Request) (proto.Message, error) {
	req := &longrunningpb.ListOperationsRequest{}
	if err := runtime.PopulateQueryParameters(req, r.URL.Query(), utilities.NewDoubleArray(nil)); err != nil {
		return nil, fault.Errorf(fault.ErrInvalid, "%v", err)
	}
	req.Name = parentOf(r)
	return h.client.ListOperations(r.Context(), req)
}

func (h operationRoutes) get(r *http.Request) (proto.Message, error) {
	return h.client.GetOperation(r.Context(), &longrunningpb.GetOperationRequest{Name: operationOf(r)})
}

func (h operationRoutes) delete(r *http.Request) (proto.Message, error) {
	return h.client.DeleteOperation(r.Context(), &longrunningpb.DeleteOperationRequest{Name: operationOf(r)})
}

func (h operationRoutes) cancelOrWait(r *http.Request) (proto.Message, error) {
	if name, ok := strings.CutSuffix(operationOf(r), ":cancel"); ok {
		return h.client.CancelOperation(r.Context(), &longrunningpb.CancelOperationRequest{Name: name})
	}
	if name, ok := strings.CutSuffix(operationOf(r), ":wait"); ok {
		return h.client.WaitOperation(r.Context(), &longrunningpb.WaitOperationRequest{Name: name})
	}
	return nil, fault.Errorf(fault.ErrNotFound, "an operation takes a POST only with :cancel or :wait").Because("NO_SUCH_ROUTE")
}

// answer serves a call's reply as JSON.
func answer(call func(*http.Request) (proto.Message, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, err := call(r)
		edge.WriteMessage(w, r, protojson.MarshalOptions{}, reply, err)
	})
}
