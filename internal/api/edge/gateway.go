package edge

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// method is a registered unary RPC.
type method struct {
	service any
	handler grpc.MethodHandler
}

// NewGateway returns a REST gateway that reads and writes JSON with the given
// options, whatever content type is sent, and answers failures in Google's
// envelope. Register handlers on it with a client of the [Edge].
func NewGateway(
	marshal protojson.MarshalOptions, unmarshal protojson.UnmarshalOptions, options ...runtime.ServeMuxOption,
) *runtime.ServeMux {
	return runtime.NewServeMux(append([]runtime.ServeMuxOption{
		runtime.WithMarshalerOption(runtime.MIMEWildcard, &runtime.JSONPb{MarshalOptions: marshal, UnmarshalOptions: unmarshal}),
		runtime.WithMiddlewares(func(next runtime.HandlerFunc) runtime.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request, parameters map[string]string) {
				callOf(r.Context()).isJSON = true
				next(w, r, parameters)
			}
		}),
		// Otherwise a POST with curl's default content type can be taken for a GET.
		runtime.WithDisablePathLengthFallback(),
		runtime.WithIncomingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithErrorHandler(writeCallError),
		runtime.WithRoutingErrorHandler(writeRoutingError),
	}, options...)...)
}

func writeCallError(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	WriteError(w, r, err)
}

func writeRoutingError(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, status int) {
	if status != http.StatusMethodNotAllowed {
		NotFound(w, r)
		return
	}
	WriteError(w, r, fault.Errorf(fault.ErrUnimplemented, "this route does not take %.20q", r.Method).Because("METHOD_NOT_ALLOWED"))
}

// WriteMessage answers as a gateway would, for a route that is written by hand.
func WriteMessage(w http.ResponseWriter, r *http.Request, marshal protojson.MarshalOptions, reply proto.Message, err error) {
	var text []byte
	if err == nil {
		text, err = marshal.Marshal(reply)
	}
	if err != nil {
		WriteError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	_, _ = w.Write(text) // It fails only if the caller has gone.
}

// InProcess returns a registrar for a service that only stands behind a gateway,
// and is kept off the gRPC port.
func (e *Edge) InProcess() grpc.ServiceRegistrar { return e.methods }

// methods are the registered RPCs, by full name.
type methods map[string]method

func (m methods) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, d := range desc.Methods {
		m["/"+desc.ServiceName+"/"+d.MethodName] = method{service, d.Handler}
	}
}

// Invoke calls a registered method in process, on behalf of the HTTP request
// that ctx belongs to. Unlike a dial to our own port, it copies no payload,
// needs no certificate, and keeps the request's caller.
func (e *Edge) Invoke(ctx context.Context, name string, request, reply any, _ ...grpc.CallOption) error {
	m, found := e.methods[name]
	if !found {
		return Status(ctx, e.errUnknown(name)).Err()
	}
	Name(ctx, strings.TrimPrefix(name, "/"))
	result, err := m.handler(m.service, ctx, func(into any) error { return share(into, request) }, nil)
	if err != nil {
		return Status(ctx, err).Err()
	}
	return share(reply, result)
}

// NewStream fails: no door streams.
func (e *Edge) NewStream(_ context.Context, _ *grpc.StreamDesc, name string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, e.errUnknown(name)
}

// share gives dst the fields of src, without copying what they point to.
func share(dst, src any) error {
	into := dst.(proto.Message).ProtoReflect()
	src.(proto.Message).ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		into.Set(field, value)
		return true
	})
	return nil
}
