package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/api/gen/openapi"
	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/native/rpcs"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
)

// reference is the REST API as its OpenAPI document describes it.
type reference struct {
	Groups   []operationGroup
	Messages map[string]message
}

// operationGroup is a topic, which has a page at /ui/api/SLUG.
type operationGroup struct {
	topicGuide
	Name, Slug string
	Operations []operation
}

type operation struct {
	// ID is unique; RPC is the same for two routes to one method.
	ID, RPC, Method, Path, Summary string
	Fields                         []field
	Reply                          field
}

type message struct {
	Name, Description string
	Fields            []field
}

type field struct {
	Name, In, Description string
	// Type is as shown. Message, if set, is the message that it links to.
	Type, Message string
}

// schema is the part of an OpenAPI 2.0 schema or parameter that the page shows.
type schema struct {
	Ref                                        string `json:"$ref"`
	Name, In, Type, Format, Title, Description string
	Items, AdditionalProperties, Schema        *schema
	Properties                                 map[string]*schema
}

func readReference() (*reference, error) {
	var doc struct {
		Paths map[string]map[string]struct {
			OperationID, Summary, Description string
			Parameters                        []*schema
			Responses                         map[string]schema
		}
		Definitions map[string]*schema
	}
	if err := json.Unmarshal([]byte(openapi.Document), &doc); err != nil {
		return nil, fmt.Errorf("read the OpenAPI document: %w", err)
	}
	byRPC := map[string][]operation{}
	for path, methods := range doc.Paths {
		for method, o := range methods {
			op := operation{
				ID: o.OperationID, RPC: strings.TrimRight(o.OperationID, "0123456789"), Method: strings.ToUpper(method), Path: path,
				Summary: strings.TrimSpace(o.Summary + " " + o.Description), Reply: o.Responses["200"].Schema.field("", ""),
			}
			for _, p := range o.Parameters {
				if body := doc.Definitions[p.Schema.field("", "").Message]; body != nil {
					op.Fields = append(op.Fields, body.fields("body")...)
				} else {
					op.Fields = append(op.Fields, p.field(p.Name, p.In))
				}
			}
			byRPC[op.RPC] = append(byRPC[op.RPC], op)
		}
	}
	ref := &reference{Groups: groupByTopic(byRPC), Messages: map[string]message{}}
	for name, d := range doc.Definitions {
		ref.Messages[name] = message{name, cmp.Or(d.Description, d.Title), d.fields("")}
	}
	return ref, nil
}

// groupByTopic sorts operations under the topics that their RPCs declare.
func groupByTopic(byRPC map[string][]operation) []operationGroup {
	byTopic := map[pb.Topic][]operation{}
	for _, rpc := range rpcs.All() {
		routes := byRPC[string(rpc.Name())]
		slices.SortFunc(routes, func(a, b operation) int { return strings.Compare(a.ID, b.ID) })
		byTopic[rpc.Topic] = append(byTopic[rpc.Topic], routes...)
	}
	var groups []operationGroup
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		name := rpcs.Heading(topic)
		slug := strings.ReplaceAll(strings.ToLower(name), " ", "-")
		groups = append(groups, operationGroup{topicGuides[topic], name, slug, byTopic[topic]})
	}
	return groups
}

func (s *schema) fields(in string) (fields []field) {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		fields = append(fields, s.Properties[name].field(name, in))
	}
	return fields
}

func (s *schema) field(name, in string) (f field) {
	switch {
	case s == nil:
		return f
	case s.Ref != "":
		f.Message = strings.TrimPrefix(s.Ref, "#/definitions/")
		f.Type = f.Message
	case s.Schema != nil:
		f = s.Schema.field(name, in)
	case s.Items != nil:
		f = s.Items.field(name, in)
		f.Type += "[]"
	case s.AdditionalProperties != nil:
		f = s.AdditionalProperties.field(name, in)
		f.Type = "map of " + f.Type
	default:
		f.Type = cmp.Or(map[string]string{"byte": "bytes", "date-time": "timestamp"}[s.Format], s.Type, "object")
	}
	f.Name, f.In, f.Description = name, in, cmp.Or(s.Description, s.Title)
	return f
}

// script returns an example as this user would run it.
func (r *request) script(body string) string {
	return fmt.Sprintf(scriptStart, text.ShellWord(r.origin()+"/api/v1")) + body
}

func (c *console) referencePage(r *request) error {
	return r.render("reference", "API reference", struct {
		*reference
		Script string
	}{c.reference, r.script(setUpScript)})
}

func (c *console) topicPage(r *request) error {
	i := slices.IndexFunc(c.reference.Groups, func(g operationGroup) bool { return g.Slug == r.http.PathValue("topic") })
	if i < 0 {
		return fault.Errorf(fault.ErrNotFound, "the API reference has no page at this address")
	}
	topic := c.reference.Groups[i]
	return r.render("reference-topic", topic.Name+" · API reference", struct {
		*reference
		Topic  operationGroup
		Script string
	}{c.reference, topic, r.script(topic.script)})
}

func (c *console) messagePage(r *request) error {
	m, found := c.reference.Messages[r.http.PathValue("name")]
	if !found {
		return fault.Errorf(fault.ErrNotFound, "the API has no message of this name")
	}
	return r.render("reference-message", m.Name+" · API reference", m)
}
