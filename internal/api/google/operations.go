package google

import (
	"context"
	"path"
	"strings"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// write is a kind of call that returns an operation, as "version verb noun".
// Operations are stored with these, so their spelling must not change.
type write string

const (
	createSkill       write = "v1 create skill"
	updateSkill       write = "v1 update skill"
	deleteSkill       write = "v1 delete skill"
	createRevision    write = "v1 create revision"
	deleteRevision    write = "v1 delete revision"
	createVertexSkill write = "v1beta1 create skill"
	updateVertexSkill write = "v1beta1 update skill"
	deleteVertexSkill write = "v1beta1 delete skill"
)

func (w write) intent(r resource, requestID string) *skilltx.Intent {
	return &skilltx.Intent{Method: string(w), Subject: r.path, RequestID: requestID}
}

// done returns the operation of a write that has just ended.
func (p parent) done(outcome skilltx.Outcome, err error) (*longrunningpb.Operation, error) {
	if err != nil {
		return nil, err
	}
	return p.operationMessage(outcome.Operation)
}

func (p parent) operationMessage(op *skilltx.Operation) (*longrunningpb.Operation, error) {
	version, rest, _ := strings.Cut(op.Method, " ")
	verb, noun, _ := strings.Cut(rest, " ")
	metadata := &pb.OperationMetadata{
		CreateTime: timestamppb.New(op.Time), EndTime: timestamppb.New(op.Time),
		Target: p.skillName(op.Skill), Verb: verb, ApiVersion: version,
	}
	_, revisionID := path.Split(op.Subject)
	if noun == "revision" {
		metadata.Target = p.revisionName(op.Skill, op.Revision, revisionID)
	}
	notes := each(op.Warnings, skill.Warning.String)
	var result proto.Message = &emptypb.Empty{}
	switch write(op.Method) {
	case createSkill, updateSkill:
		result = p.skillMessage(op.Skill)
		if op.Skill.Attributes[scanningAttribute] != "" {
			notes = append(notes,
				"scanningConfig changes nothing: every revision is scanned, and the namespace's hold rules say what a finding stops")
		}
	case createRevision:
		result = p.revisionMessage(op.Skill, op.Revision, revisionID)
	case createVertexSkill, updateVertexSkill:
		result = p.vertexSkill(op.Skill, op.Skill.Default)
	}
	metadata.StatusMessage = strings.Join(notes, "\n")

	packed, err := anypb.New(metadata)
	if err != nil {
		return nil, err
	}
	response, err := anypb.New(result)
	return &longrunningpb.Operation{
		Name: p.String() + "/operations/" + op.ID, Metadata: packed, Done: true,
		Result: &longrunningpb.Operation_Response{Response: response},
	}, err
}

// longRunning is Google's service for long-running operations. Every operation here is
// already done when it is returned.
type longRunning struct {
	longrunningpb.UnimplementedOperationsServer
	door
}

func (o *longRunning) GetOperation(ctx context.Context, req *longrunningpb.GetOperationRequest) (*longrunningpb.Operation, error) {
	p, ids, err := parseName(req.GetName(), "operations")
	if err != nil {
		return nil, err
	}
	op, err := o.Operations.Get(ctx, edge.Caller(ctx), p.namespace, ids[0])
	if err != nil {
		return nil, err
	}
	return p.operationMessage(op)
}

func (o *longRunning) WaitOperation(ctx context.Context, req *longrunningpb.WaitOperationRequest) (*longrunningpb.Operation, error) {
	return o.GetOperation(ctx, &longrunningpb.GetOperationRequest{Name: req.GetName()})
}

func (o *longRunning) CancelOperation(ctx context.Context, req *longrunningpb.CancelOperationRequest) (*emptypb.Empty, error) {
	_, err := o.GetOperation(ctx, &longrunningpb.GetOperationRequest{Name: req.GetName()})
	return &emptypb.Empty{}, err
}

func (o *longRunning) DeleteOperation(ctx context.Context, req *longrunningpb.DeleteOperationRequest) (*emptypb.Empty, error) {
	p, ids, err := parseName(req.GetName(), "operations")
	if err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, o.Operations.Delete(ctx, edge.Caller(ctx), p.namespace, ids[0])
}

func (o *longRunning) ListOperations(
	ctx context.Context, req *longrunningpb.ListOperationsRequest,
) (*longrunningpb.ListOperationsResponse, error) {
	p, _, err := parseName(strings.TrimSuffix(req.GetName(), "/operations"))
	if err != nil {
		return nil, err
	}
	if req.GetFilter() != "" {
		return nil, errLeftOut("operations cannot be filtered: all are done, and `skillctl audit` filters changes")
	}
	listing, err := o.Operations.List(ctx, edge.Caller(ctx), p.namespace, pageOf(req.GetPageSize(), req.GetPageToken()))
	if err != nil {
		return nil, err
	}
	reply := &longrunningpb.ListOperationsResponse{NextPageToken: listing.Next}
	for _, op := range listing.Items {
		m, err := p.operationMessage(op)
		if err != nil {
			return nil, err
		}
		reply.Operations = append(reply.Operations, m)
	}
	return reply, nil
}
