// Package rpcs reads what each RPC of the native API declares in registry.proto: its
// routes, its topic and the size of its requests. Code that treats RPCs differently
// starts from [All], and keeps no list of their names.
package rpcs

import (
	"net/http"
	"strings"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// RPC is one method of the service, with its options.
type RPC struct {
	protoreflect.MethodDescriptor
	Topic  pb.Topic
	Size   pb.RequestSize
	Routes []Route
}

// Route is an HTTP method and a path's template.
type Route struct{ Method, Path string }

// All returns the RPCs in the order of their declarations.
func All() []RPC {
	methods := pb.File_skillreg_v1_registry_proto.Services().ByName("SkillRegistry").Methods()
	all := make([]RPC, methods.Len())
	for i := range all {
		options := methods.Get(i).Options()
		rule := proto.GetExtension(options, annotations.E_Http).(*annotations.HttpRule)
		all[i] = RPC{
			MethodDescriptor: methods.Get(i),
			Topic:            proto.GetExtension(options, pb.E_Topic).(pb.Topic),
			Size:             proto.GetExtension(options, pb.E_RequestSize).(pb.RequestSize),
			Routes:           []Route{routeOf(rule)},
		}
		for _, binding := range rule.GetAdditionalBindings() {
			all[i].Routes = append(all[i].Routes, routeOf(binding))
		}
	}
	return all
}

func routeOf(rule *annotations.HttpRule) Route {
	switch pattern := rule.GetPattern().(type) {
	case *annotations.HttpRule_Post:
		return Route{http.MethodPost, pattern.Post}
	case *annotations.HttpRule_Put:
		return Route{http.MethodPut, pattern.Put}
	case *annotations.HttpRule_Patch:
		return Route{http.MethodPatch, pattern.Patch}
	case *annotations.HttpRule_Delete:
		return Route{http.MethodDelete, pattern.Delete}
	}
	return Route{http.MethodGet, rule.GetGet()}
}

// FullMethod returns the name by which gRPC knows the RPC.
func (r RPC) FullMethod() string { return "/" + string(r.Parent().FullName()) + "/" + string(r.Name()) }

// Heading returns a topic in words, such as "Example requests".
func Heading(topic pb.Topic) string {
	words := strings.ReplaceAll(strings.TrimPrefix(topic.String(), "TOPIC_"), "_", " ")
	return words[:1] + strings.ToLower(words[1:])
}
