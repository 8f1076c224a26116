package accesstest

import (
	"strings"
	"testing"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// overQuerySize is more than gRPC takes of a request that is not an upload.
const overQuerySize = 5 << 20

// An RPC that takes a package, but is not declared as an upload, works for small packages
// and so seems whole. This sends a large request to every RPC on the gRPC port.
func TestEveryRPCThatTakesAPackageTakesALargeOne(t *testing.T) {
	t.Parallel()
	// These are uploads, or not, whatever their fields suggest.
	exceptions := map[string]bool{
		native + "PruneSkills": true,  // It names every skill of a source.
		gen2 + "UpdateSkill":   false, // A skill's initial revision is read only by CreateSkill.
	}
	s := rt.New(t, rt.KeywordsOnly)
	padding := protowire.AppendBytes(protowire.AppendTag(nil, 9999, protowire.BytesType), make([]byte, overQuerySize))
	for service, info := range s.Edge().GRPC().GetServiceInfo() {
		if strings.HasPrefix(service, "grpc.") {
			continue
		}
		descriptor := rt.Call(protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service))).OK(t)
		for _, m := range info.Methods {
			name := service + "/" + m.Name
			method := descriptor.(protoreflect.ServiceDescriptor).Methods().ByName(protoreflect.Name(m.Name))
			upload, excepted := exceptions[name]
			if !excepted {
				upload = holdsBytes(method.Input(), map[protoreflect.FullName]bool{})
			}
			request := dynamicpb.NewMessage(method.Input())
			request.SetUnknown(padding)
			err := s.Conn.Invoke(t.Context(), "/"+name, request, dynamicpb.NewMessage(method.Output()))
			if refused := strings.Contains(status.Convert(err).Message(), "not an upload"); refused == upload {
				t.Errorf("%s: upload is %t, but a large request gave %v; declare its request's size", name, upload, err)
			}
		}
	}
}

func holdsBytes(message protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) bool {
	if seen[message.FullName()] {
		return false
	}
	seen[message.FullName()] = true
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if field.Kind() == protoreflect.BytesKind || field.Message() != nil && holdsBytes(field.Message(), seen) {
			return true
		}
	}
	return false
}

func TestALargeSkillCanBeTriedOverGRPC(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	inline := &pb.InlineSkill{
		Name: "big", Description: "Is big.", Instructions: "Read the asset.",
		Files: []*pb.InlineFile{{Path: "assets/big", Data: &pb.InlineFile_Content{Content: make([]byte, overQuerySize)}}},
	}
	request := &pb.TestSkillRequest{Namespace: skill.DefaultNamespace, Source: &pb.TestSkillRequest_Inline{Inline: inline}}
	if got := rt.Call(s.Client.TestSkill(rt.As(t.Context(), s.AdminToken), request)).OK(t); got.GetName() != "big" {
		t.Errorf("tried %q, want big", got.GetName())
	}
}
