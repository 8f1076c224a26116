package native

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/webhooks"
	"github.com/skillreg/skillreg/internal/skill"
)

func webhookMessage(namespace string, w *webhooks.Webhook) *pb.Webhook {
	m := &pb.Webhook{
		Id: w.ID, Namespace: namespace, Url: w.URL, Events: w.Events, CreateTime: timeMessage(&w.CreatedAt),
		PendingDeliveries: count(w.Pending), FailedDeliveries: count(w.Failed),
		Format: w.Format, DisableTime: timeMessage(w.DisabledAt), ResumeTime: timeMessage(w.PausedUntil),
	}
	if w.Failing != nil {
		m.FailureTime = timeMessage(&w.Failing.Time)
	}
	return m
}

func (s *server) CreateWebhook(ctx context.Context, req *pb.CreateWebhookRequest) (*pb.Webhook, error) {
	w, secret, err := s.Webhooks.Create(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetUrl(), req.GetFormat(), req.GetEvents())
	if err != nil {
		return nil, err
	}
	m := webhookMessage(req.GetNamespace(), w)
	m.Secret = string(secret)
	return m, nil
}

func (s *server) ListWebhooks(ctx context.Context, req *pb.ListWebhooksRequest) (*pb.ListWebhooksResponse, error) {
	all, err := s.Webhooks.List(ctx, edge.Caller(ctx), req.GetNamespace())
	messages := each(all, func(w *webhooks.Webhook) *pb.Webhook { return webhookMessage(req.GetNamespace(), w) })
	return &pb.ListWebhooksResponse{Webhooks: messages}, err
}

func (s *server) DeleteWebhook(ctx context.Context, req *pb.DeleteWebhookRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Webhooks.Delete(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetId())
}

func (s *server) EnableWebhook(ctx context.Context, req *pb.EnableWebhookRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Webhooks.Enable(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetId())
}

func (s *server) ListDeliveries(ctx context.Context, req *pb.ListDeliveriesRequest) (*pb.ListDeliveriesResponse, error) {
	_, listing, err := s.Webhooks.Deliveries(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetId(), pageOf(req))
	deliveries := each(listing.Items, func(d *webhooks.Delivery) *pb.Delivery {
		m := &pb.Delivery{
			EventId: d.EventID, Event: d.Action, State: d.State, Attempts: count(d.Attempts), QueueTime: timeMessage(&d.QueuedAt),
			LastAttemptTime: timeMessage(d.LastAttempt), NextAttemptTime: timeMessage(d.NextAttempt),
			LastStatus: count(d.LastStatus), LastError: d.LastError,
		}
		if d.Skill != "" {
			m.Skill = d.Namespace + "/" + skill.Ref{Name: d.Skill, Number: d.Revision}.String()
		}
		return m
	})
	return &pb.ListDeliveriesResponse{Deliveries: deliveries, NextPageToken: listing.Next}, err
}

func (s *server) Redeliver(ctx context.Context, req *pb.RedeliverRequest) (*pb.RedeliverResponse, error) {
	queued, err := s.Webhooks.Redeliver(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetId(), req.GetEventId())
	return &pb.RedeliverResponse{Queued: count(queued)}, err
}
