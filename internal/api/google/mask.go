package google

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// fieldSet holds the proto names of the fields that a write is to set. It may name fields that
// only the server sets; those are ignored.
type fieldSet map[protoreflect.Name]bool

// fieldsToUpdate reads an update mask. Without one, it takes the fields that are
// set in sent and differ from current: a client that sends back what it read
// must not turn the frontmatter's description into an override of it.
func fieldsToUpdate(mask *fieldmaskpb.FieldMask, sent proto.Message, current func() (proto.Message, error)) (fieldSet, error) {
	message := sent.ProtoReflect()
	known := message.Descriptor().Fields()
	paths := slices.DeleteFunc(slices.Clone(mask.GetPaths()), func(path string) bool { return path == "" })
	fields := fieldSet{}
	switch {
	case len(paths) == 0:
		stored, err := current()
		if err != nil {
			return nil, err
		}
		for name := range fieldsSet(sent) {
			field := known.ByName(name)
			fields[name] = !message.Get(field).Equal(stored.ProtoReflect().Get(field))
		}
	case slices.Contains(paths, "*"):
		for i := range known.Len() {
			field := known.Get(i)
			fields[field.Name()] = message.Has(field) || !slices.Contains(neverCleared, field.Name())
		}
	default:
		for _, path := range paths {
			field := fieldAt(known, strings.TrimSpace(path))
			if field == nil {
				return nil, fault.Errorf(fault.ErrInvalid, "updateMask names %.80q, which is not a field of a skill", path)
			}
			fields[field.Name()] = true
		}
	}
	return fields, nil
}

// neverCleared are the fields that "*" leaves alone when they are not sent,
// since they have no empty value.
var neverCleared = []protoreflect.Name{"initial_revision", "target_state", "zipped_filesystem"}

// fieldsSet returns the fields that have a value.
func fieldsSet(sent proto.Message) fieldSet {
	fields := fieldSet{}
	sent.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		fields[field.Name()] = true
		return true
	})
	return fields
}

// fieldAt returns the top-level field of a path in either spelling, or nil.
func fieldAt(fields protoreflect.FieldDescriptors, path string) protoreflect.FieldDescriptor {
	name, rest, nested := strings.Cut(path, ".")
	field := fields.ByJSONName(name)
	if field == nil {
		field = fields.ByName(protoreflect.Name(name))
	}
	if field != nil && nested && (field.IsMap() || field.Message() == nil || fieldAt(field.Message().Fields(), rest) == nil) {
		return nil
	}
	return field
}

// text returns the value to write for a field, or nil to leave it as it is.
func (f fieldSet) text(name protoreflect.Name, value string) *string {
	if f[name] {
		return &value
	}
	return nil
}
