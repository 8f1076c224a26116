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
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxMessageTimeout caps the time that a message has to arrive, which is
// otherwise [bodyGrace] and what its size earns at [minBodyRate].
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

// message is to a gRPC request what [body] is to an HTTP one.
type message struct {
	edge *Edge
	// upload lets it be large, once there is room.
	upload bool
	room   *registry.Room
}

func (m *message) decode(ctx context.Context, request any) error {
	stream := grpc.ServerTransportStreamFromContext(ctx).(wire)
	var prefix [5]byte
	if err := within(bodyGrace, stream, func() error { return stream.ReadMessageHeader(prefix[:]) }); err != nil {
		return err
	}
	compressed, size := prefix[0] != 0, int64(binary.BigEndian.Uint32(prefix[1:]))
	timeout := min(bodyGrace+time.Duration(size)*time.Second/minBodyRate, maxMessageTimeout)
	if size > smallRequestBytes {
		if err := m.admit(ctx, size, compressed); err != nil {
			return err
		}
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
	if err := encoding.GetCodecV2(grpcproto.Name).Unmarshal(plain, request); err != nil {
		return skill.Errorf(skill.ErrInvalid, "the request cannot be decoded: %v", err)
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
		return skill.Errorf(skill.ErrInvalid, "the request's message was cut short")
	case err != nil:
		return context.Canceled // The caller has gone, or its connection has.
	}
	return nil
}

// admit waits for room for a large message, which has at least size bytes.
func (m *message) admit(ctx context.Context, size int64, compressed bool) (err error) {
	switch {
	case !m.upload:
		return skill.Errorf(skill.ErrInvalid, "the request is over %d bytes, the limit for one that is not an upload", smallRequestBytes).
			Because("REQUEST_TOO_LARGE")
	case size > m.edge.maxRequestBytes:
		return m.edge.errTooLarge()
	case m.room != nil:
		return nil
	case compressed:
		size = m.edge.maxRequestBytes
	}
	m.room, err = m.edge.config.Registry.AdmitUpload(ctx, Caller(ctx), size)
	return err
}

func (m *message) decompress(ctx context.Context, name string, data mem.BufferSlice) (mem.BufferSlice, error) {
	compressor := encoding.GetCompressor(name)
	if compressor == nil {
		return nil, skill.Errorf(skill.ErrInvalid, "the request is compressed, but does not say how")
	}
	source := data.Reader()
	defer source.Close()
	reader, err := compressor.Decompress(source)
	var plain bytes.Buffer
	// Passing the first limit needs room, and admit refuses what passes the second.
	for limit := int64(smallRequestBytes); err == nil; limit = m.edge.maxRequestBytes {
		if _, err = io.CopyN(&plain, reader, limit+1-int64(plain.Len())); err != nil {
			break
		}
		if err := m.admit(ctx, limit+1, true); err != nil {
			return nil, err
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, skill.Errorf(skill.ErrInvalid, "the request cannot be decompressed: %v", err)
	}
	return mem.BufferSlice{mem.SliceBuffer(plain.Bytes())}, nil
}

func (m *message) leave() {
	if m.room != nil {
		m.room.Leave()
	}
}
