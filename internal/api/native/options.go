package native

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// writeOptions applies a write's query and If-Match header to its request, or
// refuses them. The gateway alone would drop them in silence, and so really
// publish for "?validateOnly=true", and really delete for "?dryRun=true".
type writeOptions struct{ grpc.ClientConnInterface }

type writeKey struct{}

// withWriteOptions lets writeOptions see the HTTP request.
func withWriteOptions(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			r = r.WithContext(context.WithValue(r.Context(), writeKey{}, r))
		}
		next.ServeHTTP(w, r)
	})
}

func (c writeOptions) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	if r, isWrite := ctx.Value(writeKey{}).(*http.Request); isWrite {
		if err := applyOptions(r, request.(proto.Message)); err != nil {
			return err
		}
	}
	return c.ClientConnInterface.Invoke(ctx, method, request, reply, options...)
}

func applyOptions(r *http.Request, request proto.Message) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fault.Errorf(fault.ErrInvalid, "the query is malformed: %v", err)
	}
	fields := request.ProtoReflect().Descriptor().Fields()
	for key := range query {
		name, _, _ := strings.Cut(key, "[")
		if name, _, _ = strings.Cut(name, "."); fields.ByJSONName(name) == nil && fields.ByName(protoreflect.Name(name)) == nil {
			return fault.Errorf(fault.ErrInvalid, "this route has no parameter %.80q", key)
		}
	}
	if etag := r.Header.Get("If-Match"); etag != "" {
		if fields.ByName("etag") == nil {
			return fault.Errorf(fault.ErrInvalid, "this route takes no If-Match")
		}
		query.Set("etag", etag)
	}
	if err := runtime.PopulateQueryParameters(request, query, utilities.NewDoubleArray(nil)); err != nil {
		return fault.Errorf(fault.ErrInvalid, "%v", err)
	}
	return nil
}
