package edge

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// A few bytes on the wire can be hundreds in memory, if they are an empty object
// in a long list. So a request's values are counted before they are decoded.
const (
	maxQueryValues = 50_000
	maxValues      = 250_000
)

func (s Size) maxValues() int {
	if s == Query {
		return maxQueryValues
	}
	return maxValues
}

func errTooManyValues(limit int) error {
	return fault.Errorf(fault.ErrInvalid, "the request has over %d values", limit).Because("REQUEST_TOO_LARGE")
}

// jsonCounter counts the items of a JSON text's lists and objects as it streams by.
type jsonCounter struct {
	values            int
	inString, escaped bool
}

func (c *jsonCounter) add(part []byte) {
	for _, b := range part {
		switch {
		case c.escaped:
			c.escaped = false
		case b == '"':
			c.inString = !c.inString
		case c.inString:
			c.escaped = b == '\\'
		case b == ',' || b == '[' || b == '{':
			c.values++
		}
	}
}

// countFields returns how many fields an encoded message has, with those of the
// messages in it. It stops once that is over limit, and at what does not parse.
func countFields(encoded []byte, message protoreflect.MessageDescriptor, limit int) (n int) {
	for len(encoded) > 0 && n <= limit {
		number, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			break
		}
		n++
		if field := message.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(encoded[protowire.SizeTag(number):])
			n += countFields(inner, field.Message(), limit-n)
		}
		encoded = encoded[size:]
	}
	return n
}
