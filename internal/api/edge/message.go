package edge

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // Clients may compress their requests.
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// maxMessageTimeout caps the time that a message has to arrive. Below the cap, it has [grace]
// plus the time that its size takes at [minRate].
const maxMessageTimeout = time.Minute

// wire is the part of gRPC's transport that its own RecvMsg uses. That has one
// size limit for all methods and no time limit, so anyone could make the daemon
// hold as many upload-sized messages as they cared to send. These methods are
// outside gRPC's stable API: if an upgrade changes them, every RPC test fails.
type wire interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
	WriteStatus(*status.Status) error
}

// message bounds a gRPC request in size and time, as [body] does an HTTP one.
type message struct{ edge *Edge }

func (m *message) decode(ctx context.Context, request any) error {
	stream := grpc.ServerTransportStreamFromContext(ctx).(wire)
	var prefix [5]byte
	if err := within(grace, stream, func() error { return stream.ReadMessageHeader(prefix[:]) }); err != nil {
		return err
	}
	compressed, size := prefix[0] != 0, int64(binary.BigEndian.Uint32(prefix[1:]))
	timeout := min(grace+time.Duration(size)*time.Second/minRate, maxMessageTimeout)
	if err := m.admit(ctx, size); err != nil {
		return err
	}
	var data mem.BufferSlice
	defer func() { data.Free() }()
	err := within(timeout, stream, func() (err error) {
		data, err = stream.Read(int(size))
		return err
	})
	if err != nil {
		return err
	}
	plain := data
	if compressed {
		if plain, err = m.decompress(ctx, stream.RecvCompress(), data); err != nil {
			return err
		}
	}
	whole := plain.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	into, limit := request.(proto.Message), callOf(ctx).size.maxValues()
	if whole.Len() > limit && countFields(whole.ReadOnlyData(), into.ProtoReflect().Descriptor(), limit) > limit {
		return errTooManyValues(limit)
	}
	if err := proto.Unmarshal(whole.ReadOnlyData(), into); err != nil {
		return fault.Errorf(fault.ErrInvalid, "the request cannot be decoded: %v", err)
	}
	return nil
}

// within ends the call if a read takes too long.
func within(timeout time.Duration, stream wire, read func() error) error {
	timer := time.AfterFunc(timeout, func() { _ = stream.WriteStatus(describe(errTooSlow())) }) // It fails only if the caller has gone.
	err := read()
	switch {
	case !timer.Stop():
		return errTooSlow()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Errorf(fault.ErrInvalid, "the request's message was cut short")
	case err != nil:
		return context.Canceled // The caller has gone, or its connection has.
	}
	return nil
}

// admit checks a message's size, and waits for memory to read it into.
func (m *message) admit(ctx context.Context, size int64) error {
	switch {
	case size > maxQueryBytes && callOf(ctx).size != Upload:
		return fault.Errorf(fault.ErrInvalid, "the request is over %d bytes, the limit for one that is not an upload", maxQueryBytes).
			Because("REQUEST_TOO_LARGE")
	case size > m.edge.maxRequestBytes:
		return m.edge.errTooLarge()
	}
	return m.edge.admit(ctx, size)
}

func (m *message) decompress(ctx context.Context, name string, data mem.BufferSlice) (mem.BufferSlice, error) {
	compressor := encoding.GetCompressor(name)
	if compressor == nil {
		return nil, fault.Errorf(fault.ErrInvalid, "the request is compressed, but does not say how")
	}
	source := data.Reader()
	defer source.Close()
	reader, err := compressor.Decompress(source)
	var plain bytes.Buffer
	// Each time that the decompressed message outgrows its reserved memory, more is reserved.
	for limit := int64(budget.FreeBytes); err == nil; {
		if _, err = io.CopyN(&plain, reader, limit+1-int64(plain.Len())); err != nil {
			break
		}
		limit = max(m.edge.sizeToAsk(limit+1), limit+1)
		if err := m.admit(ctx, limit); err != nil {
			return nil, err
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fault.Errorf(fault.ErrInvalid, "the request cannot be decompressed: %v", err)
	}
	return mem.BufferSlice{mem.SliceBuffer(plain.Bytes())}, nil
}
