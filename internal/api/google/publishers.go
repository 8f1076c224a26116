package google

import (
	"context"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
)

// publisherName names a namespace as the publisher of its own skills.
func (p parent) publisherName(namespace string) string {
	return p.String() + "/publishers/" + namespace
}

func (p parent) publisherMessage(ns access.Namespace) *pb.Publisher {
	return &pb.Publisher{Name: p.publisherName(ns.Name), DisplayName: ns.Name, PublisherTier: pb.Publisher_PRIVATE}
}

func (a *agentRegistry) GetPublisher(ctx context.Context, req *pb.GetPublisherRequest) (*pb.Publisher, error) {
	p, ids, err := parseName(req.GetName(), "publishers")
	if err != nil {
		return nil, err
	}
	for next := (page.Request{}); ; {
		origins, err := a.Access.ListOrigins(ctx, edge.Caller(ctx), p.namespace, next)
		if err != nil {
			return nil, err
		}
		for _, ns := range origins.Items {
			if ns.Name == ids[0] {
				return p.publisherMessage(ns), nil
			}
		}
		if next.Token = origins.Next; next.Token == "" {
			return nil, fault.Errorf(fault.ErrNotFound, "namespace %q has no publisher %.80q", p.namespace, ids[0])
		}
	}
}

func (a *agentRegistry) ListPublishers(ctx context.Context, req *pb.ListPublishersRequest) (*pb.ListPublishersResponse, error) {
	p, _, err := parseName(req.GetParent())
	if err != nil {
		return nil, err
	}
	origins, err := a.Access.ListOrigins(ctx, edge.Caller(ctx), p.namespace, pageOf(req.GetPageSize(), req.GetPageToken()))
	if err != nil {
		return nil, err
	}
	return &pb.ListPublishersResponse{Publishers: each(origins.Items, p.publisherMessage), NextPageToken: origins.Next}, nil
}
