package edge

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"

	"github.com/skillreg/skillreg/internal/skill"
)

// boundedCodec decodes a large message only if it is an admitted upload. gRPC
// has one limit for all methods, and decoding can take many times a message's
// size, so one call from anyone could otherwise use up the daemon's memory.
type boundedCodec struct{ encoding.CodecV2 }

// inbound is a message to be decoded by [boundedCodec].
type inbound struct {
	message  any
	admitted bool
	// size is set to the message's, in bytes.
	size int
}

func (in *inbound) check() error {
	if in.admitted || in.size <= smallRequestBytes {
		return nil
	}
	return skill.Errorf(skill.ErrInvalid, "the request has %d bytes; the limit for one that is not an upload is %d", in.size, smallRequestBytes).
		Because("REQUEST_TOO_LARGE")
}

func (c boundedCodec) Unmarshal(data mem.BufferSlice, into any) error {
	in, wrapped := into.(*inbound)
	if !wrapped { // Health and reflection.
		in = &inbound{message: into}
	}
	in.size = data.Len()
	switch err := in.check(); {
	case err == nil:
		return c.CodecV2.Unmarshal(data, in.message)
	case !wrapped:
		return err
	}
	return nil // gRPC would answer INTERNAL, so the refusal is left to decodeSmall.
}

// decodeSmall decodes a request that is not an upload.
func decodeSmall(decode func(any) error, request any) error {
	in := &inbound{message: request}
	if err := decode(in); err != nil {
		return err
	}
	return in.check()
}
