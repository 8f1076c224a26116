package edge

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

const (
	// maxGRPCStreams is how many calls one connection can have open.
	maxGRPCStreams   = 256
	maxMetadataBytes = 2 * budget.FreeBytes
)

// windowBytes is the flow-control window on gRPC and HTTP/2, and so how much of a request is
// buffered while it waits for memory. It is fixed, or gRPC would grow it to megabytes.
const windowBytes = 256 << 10

func (e *Edge) newGRPCServer() *grpc.Server {
	options := []grpc.ServerOption{
		grpc.MaxConcurrentStreams(maxGRPCStreams),
		grpc.MaxHeaderListSize(maxMetadataBytes),
		grpc.MaxRecvMsgSize(budget.FreeBytes), // For health and reflection; the doors' messages are read by [message].
		grpc.ForceServerCodecV2(newReplyCodec()),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(16 * windowBytes),
		grpc.ConnectionTimeout(HeaderTimeout),
		grpc.NumStreamWorkers(8), // They keep their grown stacks, which a load would spend time growing.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		grpc.UnknownServiceHandler(e.serveUnknown),
	}
	if e.config.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(e.config.TLS)))
	}
	return grpc.NewServer(options...)
}

// Sized returns a registrar like the edge itself, for a service some of whose
// methods take requests that are not [Ordinary]. The keys of sizes are gRPC's full
// method names.
func (e *Edge) Sized(sizes map[string]Size) grpc.ServiceRegistrar { return sizedRegistrar{e, sizes} }

type sizedRegistrar struct {
	edge  *Edge
	sizes map[string]Size
}

func (s sizedRegistrar) RegisterService(desc *grpc.ServiceDesc, service any) {
	s.edge.register(desc, service, s.sizes)
}

// RegisterService serves a service's unary methods on the gRPC port and in process. The
// methods return the use cases' errors as they are, and the edge turns those into statuses.
func (e *Edge) RegisterService(desc *grpc.ServiceDesc, service any) { e.register(desc, service, nil) }

func (e *Edge) register(desc *grpc.ServiceDesc, service any, sizes map[string]Size) {
	e.InProcess().RegisterService(desc, service)
	served := *desc
	served.Methods, served.Streams = nil, nil
	for _, d := range desc.Methods {
		name, handler := desc.ServiceName+"/"+d.MethodName, d.Handler
		size := sizes["/"+name]
		d.Handler = func(_ any, ctx context.Context, _ func(any) error, _ grpc.UnaryServerInterceptor) (reply any, err error) {
			ctx, memory := e.replies.Begin(ctx)
			err = e.serveGRPC(ctx, name, func(ctx context.Context) (err error) {
				c, m := callOf(ctx), message{e}
				c.size = size
				defer c.releaseRequest()
				reply, err = handler(service, ctx, func(request any) error { return m.decode(ctx, request) }, nil)
				return err
			})
			if err == nil && budget.Held(ctx) > 0 {
				return newHeldReply(ctx, reply, memory), nil
			}
			memory.Release()
			return reply, err
		}
		served.Methods = append(served.Methods, d)
	}
	e.grpc.RegisterService(&served, service)
}

// serveGRPC is to a call on the gRPC port what ServeHTTP is on the other.
func (e *Edge) serveGRPC(ctx context.Context, name string, serve func(context.Context) error) (err error) {
	md, _ := metadata.FromIncomingContext(ctx)
	header := func(key string) string {
		if values := md[key]; len(values) > 0 {
			return values[0]
		}
		return ""
	}
	address := ""
	if p, ok := peer.FromContext(ctx); ok {
		address = p.Addr.String()
	}
	ctx, c := e.begin(ctx, "grpc", newCaller(e.config.GRPCAnonymous, header, header(":authority"), address), header)
	c.method = name
	defer func() {
		if value := recover(); value != nil {
			err = errPanic(value)
		}
		if err != nil {
			err = Status(ctx, err).Err()
		}
		_ = grpc.SetTrailer(ctx, metadata.MD{requestIDHeader: {c.id}}) // It fails only if the caller has gone.
		e.finish(ctx, c)
	}()
	return serve(ctx)
}

// HandleUnknown lets a door say why a method is not served. explain returns nil for a method
// that does not belong to that door.
func (e *Edge) HandleUnknown(explain func(fullMethod string) error) { e.unknown = explain }

func (e *Edge) serveUnknown(_ any, stream grpc.ServerStream) error {
	name, _ := grpc.MethodFromServerStream(stream)
	return e.serveGRPC(stream.Context(), "unknown", func(context.Context) error { return e.errUnknown(name) })
}

func (e *Edge) errUnknown(name string) error {
	if e.unknown != nil {
		if err := e.unknown(name); err != nil {
			return err
		}
	}
	return fault.Errorf(fault.ErrUnimplemented, "there is no method %.200q", name)
}
