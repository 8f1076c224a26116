package accesstest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// answer has the HTTP status that stands for an outcome, 200 for any success.
type answer struct {
	status int
	body   string
}

// door is one way of making a row's request.
type door struct {
	name   string
	writes bool
	send   func(t *testing.T, fill func(string) string, token string) answer
}

func (w *world) doorsOf(t *testing.T, r row) (doors []door) {
	if method, isMCP := strings.CutPrefix(r.route, "MCP "); isMCP {
		return []door{{r.route, method == "propose_skill", func(t *testing.T, fill func(string) string, token string) answer {
			if strings.Contains(method, "/") {
				return w.mcp(t, fill("$ns"), token, method, fill(r.request))
			}
			return w.mcp(t, fill("$ns"), token, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, method, fill(r.request)))
		}}}
	}
	if !strings.Contains(r.route, " ") {
		return w.rpcDoors(t, r)
	}
	for _, route := range expand(r.route) {
		method, path, _ := strings.Cut(route, " ")
		doors = append(doors, door{route, method != "GET", func(t *testing.T, fill func(string) string, token string) answer {
			if method == "POST" && strings.HasPrefix(path, "/ui/") {
				return w.postForm(t, fill, path, token, r.request)
			}
			return w.http(t, method, fill(path), token, r.request, "Cookie", w.cookie)
		}})
	}
	return doors
}

func (w *world) http(t *testing.T, method, path, token, body string, headers ...string) answer {
	w.requested[[2]string{method, path}] = true
	reply := w.HTTP(t, method, path, token, body, append(headers, "X-Request-Id", "the-same")...)
	if reply.Status == 303 {
		reply.Status = 200
	}
	return answer{reply.Status, notTheRegistrys.ReplaceAllString(reply.Body, "")}
}

// notTheRegistrys matches a form's random field, and what a page gives back of its sender's own text.
// It also matches a time's tooltip, such as "3 seconds ago", which the clock changes between two requests.
var notTheRegistrys = regexp.MustCompile(`name="once" value="\w+"|id="written">.*</div>| title="(now|[^"]* ago)"`)

func (w *world) postForm(t *testing.T, fill func(string) string, path, token, fields string) answer {
	form := rt.Call(url.ParseQuery(fill(fields))).OK(t)
	form.Set("csrf", w.csrf)
	form.Set("once", rand.Text())
	if strings.HasSuffix(path, "/publish/confirm") {
		checked := w.postForm(t, fill, "/ui/publish", token, fields).body
		_, plan, _ := strings.Cut(checked, `name="plan" value="`)
		plan, _, _ = strings.Cut(plan, `"`)
		form.Set("plan", plan)
	}
	if !form.Has("package") {
		return w.http(t, "POST", fill(path), token, form.Encode(), "Cookie", w.cookie, "Content-Type", "application/x-www-form-urlencoded")
	}
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	form.Del("package")
	for name := range form {
		rt.Call(0, parts.WriteField(name, form.Get(name))).OK(t)
	}
	file := rt.Call(parts.CreateFormFile("package", "skill.zip")).OK(t)
	rt.Call(file.Write(rt.Call(base64.StdEncoding.DecodeString(fill("$zip"))).OK(t))).OK(t)
	rt.Call(0, parts.Close()).OK(t)
	return w.http(t, "POST", fill(path), token, body.String(), "Cookie", w.cookie, "Content-Type", parts.FormDataContentType())
}

// mcp counts a failure inside a reply as 404: MCP has no finer word for one.
func (w *world) mcp(t *testing.T, namespace, token, method, params string) answer {
	got := w.http(t, "POST", "/mcp?namespace="+namespace, token,
		fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params),
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	var reply struct {
		Error  any
		Result struct{ IsError bool }
	}
	if got.status == 200 {
		if rt.Call(0, json.Unmarshal([]byte(got.body), &reply)).OK(t); reply.Error != nil || reply.Result.IsError {
			got.status = 404
		}
	}
	return got
}

// rpcDoors returns gRPC, and each REST route that the RPC's annotation declares.
func (w *world) rpcDoors(t *testing.T, r row) []door {
	name := protoreflect.FullName(strings.Replace(r.route, "/", ".", 1))
	method := rt.Call(protoregistry.GlobalFiles.FindDescriptorByName(name)).OK(t).(protoreflect.MethodDescriptor)
	writes := !regexp.MustCompile(`^(Get|List|Load|Search|Retrieve|Download|Diff)`).MatchString(string(method.Name()))
	parse := func(t *testing.T, text string) proto.Message {
		request := dynamicpb.NewMessage(method.Input())
		rt.Call(0, protojson.Unmarshal([]byte(text), request)).OK(t)
		return request
	}
	doors := []door{{"gRPC " + r.route, writes, func(t *testing.T, fill func(string) string, token string) answer {
		reply := dynamicpb.NewMessage(method.Output())
		st := status.Convert(w.Conn.Invoke(rt.As(t.Context(), token), "/"+r.route, parse(t, fill(r.request)), reply))
		return answer{runtime.HTTPStatusFromCode(st.Code()), st.Message() + protojson.Format(reply)}
	}}}
	if strings.HasPrefix(r.route, longRun) { // Google's annotations name routes of its own; ours have rows.
		return doors
	}
	if strings.HasPrefix(r.route, gen1) { // It is not on the gRPC port.
		doors = nil
	}
	first := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
	for _, binding := range append([]*annotations.HttpRule{first}, first.GetAdditionalBindings()...) {
		verb := strings.ToUpper(string(binding.ProtoReflect().WhichOneof(binding.ProtoReflect().Descriptor().Oneofs().Get(0)).Name()))
		template := cmp.Or(binding.GetGet(), binding.GetPost(), binding.GetPut(), binding.GetPatch(), binding.GetDelete())
		doors = append(doors, door{verb + " " + template, writes, func(t *testing.T, fill func(string) string, token string) answer {
			var fields map[string]any
			encoded := rt.Call(protojson.MarshalOptions{UseProtoNames: true}.Marshal(parse(t, fill(r.request)))).OK(t)
			rt.Call(0, json.Unmarshal(encoded, &fields)).OK(t)
			path, body := transcode(t, template, binding.GetBody(), fields)
			return w.http(t, verb, path, token, body)
		}})
	}
	return doors
}

// transcode spreads a request's fields over a path, a query and a body.
func transcode(t *testing.T, template, bodyField string, fields map[string]any) (path, body string) {
	path = braces.ReplaceAllStringFunc(template, func(variable string) string {
		name, _, _ := strings.Cut(strings.Trim(variable, "{}"), "=")
		holder := fields
		if outer, inner, nested := strings.Cut(name, "."); nested {
			holder, name = fields[outer].(map[string]any), inner
		}
		defer delete(holder, name)
		return holder[name].(string)
	})
	switch bodyField {
	case "":
	case "*":
		return path, string(rt.Call(json.Marshal(fields)).OK(t))
	case "archive":
		body = string(rt.Call(base64.StdEncoding.DecodeString(fields[bodyField].(string))).OK(t))
	default:
		body = string(rt.Call(json.Marshal(fields[bodyField])).OK(t))
	}
	delete(fields, bodyField)
	query := url.Values{}
	for name, value := range fields {
		query.Set(name, fmt.Sprint(value))
	}
	return path + "?" + query.Encode(), body
}
