package client

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// call is a request message in its HTTP form.
type call struct {
	verb        string
	target      string // The escaped path and query.
	body        []byte
	contentType string
	ifNoneMatch string
	// safe calls change nothing, so they may be sent twice.
	safe bool
}

var pathVariable = regexp.MustCompile(`\{(\w+)(=\*\*)?\}`)

// route translates a request by its method's google.api.http annotation.
func route(fullMethod string, request proto.Message, namespace string) (*call, error) {
	name := fullMethod[strings.LastIndexByte(fullMethod, '/')+1:]
	method := skillregv1.File_skillreg_v1_registry_proto.Services().ByName("SkillRegistry").Methods().ByName(protoreflect.Name(name))
	rule, _ := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
	// An RPC whose first route is a GET changes nothing, whichever route carries it.
	c := &call{safe: rule.GetGet() != ""}

	// Each field is cleared from this shallow copy once it has gone into the path, a header or
	// the body. What is left goes into the JSON body or the query.
	left := request.ProtoReflect().New()
	request.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		left.Set(field, value)
		return true
	})
	// A long query, such as a search with many local names, would overflow a URL.
	if proto.GetExtension(method.Options(), skillregv1.E_RequestSize) == skillregv1.RequestSize_REQUEST_SIZE_QUERY {
		rule = postBinding(rule)
	}
	// An archive is sent as it is, since base64 would add a third to its size.
	if publish, ok := left.Interface().(*skillregv1.PublishSkillRequest); ok && len(publish.GetArchive()) > 0 {
		rule = rule.GetAdditionalBindings()[0]
		c.body, c.contentType = publish.GetArchive(), "application/octet-stream"
		publish.Source = nil
	}
	if field := left.Descriptor().Fields().ByName("if_none_match"); field != nil {
		c.ifNoneMatch = left.Get(field).String()
		left.Clear(field)
	}

	verb, template := pattern(rule)
	c.verb = verb
	var err error
	if c.target, err = expand(template, left, namespace); err != nil {
		return nil, err
	}
	if rule.GetBody() == "*" {
		c.contentType = "application/json"
		if c.body, err = protojson.Marshal(left.Interface()); err != nil {
			return nil, failed(codes.InvalidArgument, err)
		}
		return c, nil
	}
	query := url.Values{}
	if err := flatten(query, "", left); err != nil {
		return nil, failed(codes.InvalidArgument, err)
	}
	if len(query) > 0 {
		c.target += "?" + query.Encode()
	}
	return c, nil
}

// postBinding returns a rule's additional POST route if it has one, and otherwise the rule.
func postBinding(rule *annotations.HttpRule) *annotations.HttpRule {
	for _, binding := range rule.GetAdditionalBindings() {
		if binding.GetPost() != "" {
			return binding
		}
	}
	return rule
}

func pattern(rule *annotations.HttpRule) (verb, template string) {
	switch p := rule.GetPattern().(type) {
	case *annotations.HttpRule_Post:
		return http.MethodPost, p.Post
	case *annotations.HttpRule_Put:
		return http.MethodPut, p.Put
	case *annotations.HttpRule_Patch:
		return http.MethodPatch, p.Patch
	case *annotations.HttpRule_Delete:
		return http.MethodDelete, p.Delete
	}
	return http.MethodGet, rule.GetGet()
}

// expand fills a path template from msg, and clears the fields that it used.
// It refuses values that a server or proxy could resolve to another route.
func expand(template string, msg protoreflect.Message, namespace string) (path string, err error) {
	path = pathVariable.ReplaceAllStringFunc(template, func(variable string) string {
		name, _, many := strings.Cut(strings.Trim(variable, "{}"), "=")
		field := msg.Descriptor().Fields().ByName(protoreflect.Name(name))
		value := msg.Get(field).String()
		msg.Clear(field)
		if value == "" && name == "namespace" {
			value = namespace
		}
		segments := strings.Split(value, "/")
		for i, segment := range segments {
			switch {
			case value == "":
				err = failedf(codes.InvalidArgument, "%s is required", name)
			case i > 0 && !many:
				err = failedf(codes.InvalidArgument, "%s %.160q holds a slash", name, value)
			case segment == "" || segment == "." || segment == "..":
				err = failedf(codes.InvalidArgument, `%s %.160q has a part that is empty, "." or ".."`, name, value)
			}
			// PathEscape spares the colon, which in a route starts a verb.
			segments[i] = strings.ReplaceAll(url.PathEscape(segment), ":", "%3A")
		}
		return strings.Join(segments, "/")
	})
	return path, err
}

// flatten adds the fields that are set in msg to query.
func flatten(query url.Values, prefix string, msg protoreflect.Message) (err error) {
	msg.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		key := prefix + field.JSONName()
		switch {
		case field.IsMap():
			value.Map().Range(func(k protoreflect.MapKey, v protoreflect.Value) bool {
				query.Add(key+"["+k.String()+"]", v.String())
				return true
			})
		case field.IsList():
			for i := range value.List().Len() {
				query.Add(key, value.List().Get(i).String())
			}
		case field.Message() == nil:
			query.Add(key, value.String())
		case field.Message().ParentFile().Package() == "google.protobuf":
			// Times, durations and masks travel as their JSON strings.
			var text []byte
			if text, err = protojson.Marshal(value.Message().Interface()); err != nil {
				err = fmt.Errorf("%s: %w", key, err)
			}
			query.Add(key, strings.Trim(string(text), `"`))
		default:
			err = flatten(query, key+".", value.Message())
		}
		return err == nil
	})
	return err
}
