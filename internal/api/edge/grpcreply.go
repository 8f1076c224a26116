package edge

import (
	"context"
	"net"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/skillreg/skillreg/internal/platform/budget"
)

// gRPC queues a reply and lets its handler end, however long the caller then
// takes to read. So a reply that holds memory is handed over in chunks, each of
// which reports when gRPC has sent and freed it, and the last releases the memory.

// heldReply is what a handler returns in place of such a reply.
type heldReply struct {
	message proto.Message
	memory  *budget.Reply
	conn    *grpcConn
}

func newHeldReply(ctx context.Context, message any, memory *budget.Reply) *heldReply {
	// The reply is not compressed, because gRPC would keep a compressed copy and not report
	// when it frees that.
	_ = grpc.SetSendCompressor(ctx, encoding.Identity) // Every client takes this one.
	p, _ := peer.FromContext(ctx)
	return &heldReply{message.(proto.Message), memory, p.Addr.(grpcPeer).conn}
}

// replyCodec is gRPC's own codec, and also encodes a [heldReply].
type replyCodec struct{ encoding.CodecV2 }

func newReplyCodec() replyCodec { return replyCodec{encoding.GetCodecV2(grpcproto.Name)} }

func (c replyCodec) Marshal(v any) (mem.BufferSlice, error) {
	held, ok := v.(*heldReply)
	if !ok {
		return c.CodecV2.Marshal(v)
	}
	// The buffer has spare capacity, because gRPC does not report freeing one with a capacity
	// under 1 KiB.
	encoded, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, 0, proto.Size(held.message)+2<<10), held.message)
	if err != nil || len(encoded) == 0 {
		held.memory.Release()
		return nil, err
	}
	// The callbacks capture these two fields, and not held itself, so that the message can be
	// garbage-collected.
	memory, conn := held.memory, held.conn
	report := &chunkReport{memory: memory}
	report.watch = watchSending(memory, conn.closed.Load, func() {
		_ = conn.Close() // gRPC has no way to give up one queued reply.
		memory.Release()
	})
	var chunks mem.BufferSlice
	for at := 0; at < len(encoded); at += chunkBytes {
		chunks = append(chunks, mem.NewBuffer(new(encoded[at:min(at+chunkBytes, len(encoded))]), report))
	}
	report.unsent.Store(int64(len(chunks)))
	return slices.Clip(chunks), nil
}

// chunkReport poses as the pool of a reply's chunks, to learn when each is freed.
type chunkReport struct {
	mem.NopBufferPool
	memory *budget.Reply
	watch  *sending
	unsent atomic.Int64
}

func (r *chunkReport) Put(*[]byte) {
	if r.watch.sent(chunkBytes); r.unsent.Add(-1) == 0 {
		r.watch.stop()
		r.memory.Release()
	}
}

// ServeGRPC serves the gRPC port on a listener until the server stops.
func (e *Edge) ServeGRPC(listener net.Listener) error { return e.grpc.Serve(grpcListener{listener}) }

// grpcListener wraps each connection so that it can be found from its remote address, which is
// all that gRPC shows a handler of a connection.
type grpcListener struct{ net.Listener }

func (l grpcListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &grpcConn{Conn: conn}, nil
}

type grpcConn struct {
	net.Conn
	closed atomic.Bool
}

type grpcPeer struct {
	net.Addr
	conn *grpcConn
}

func (c *grpcConn) RemoteAddr() net.Addr { return grpcPeer{c.Conn.RemoteAddr(), c} }

func (c *grpcConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}
