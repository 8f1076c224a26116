package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/registry/installs"
)

func (s *server) StartLogin(ctx context.Context, req *pb.StartLoginRequest) (*pb.Login, error) {
	l, secret, err := s.Access.StartLogin(ctx, edge.Caller(ctx), req.GetDevice())
	if err != nil {
		return nil, err
	}
	return &pb.Login{Code: l.Code, ConfirmPath: "/ui/device", Secret: string(secret), ExpireTime: timeMessage(&l.ExpiresAt)}, nil
}

func (s *server) CheckLogin(ctx context.Context, req *pb.CheckLoginRequest) (*pb.CheckLoginResponse, error) {
	waiting, err := s.Access.CheckLogin(ctx, edge.Caller(ctx), access.Secret(req.GetSecret()))
	return &pb.CheckLoginResponse{Waiting: waiting}, err
}

func (s *server) CheckInstalls(ctx context.Context, req *pb.CheckInstallsRequest) (*pb.CheckInstallsResponse, error) {
	answer, err := s.Installs.Check(ctx, edge.Caller(ctx), installs.Question{
		From: installs.Installation{ID: req.GetInstallation(), Name: req.GetInstallationName(), Complete: req.GetComplete()},
		Sets: req.GetSets(), Skills: each(req.GetSkills(), installOf),
		MembersHash: req.GetMembers().GetHash(), Members: req.GetMembers().GetList(),
	})
	reply := &pb.CheckInstallsResponse{Sets: each(answer.Sets, setMessage), Skills: each(answer.Skills, installStateMessage)}
	if req.GetMembers() != nil {
		reply.Members = &pb.InstalledMembersState{
			Unknown: answer.UnknownMembers, States: map[int32]*pb.InstallState{}, Dropped: each(answer.Dropped, count),
		}
		for place, state := range answer.Members {
			reply.Members.States[count(place)] = installStateMessage(state)
		}
	}
	return reply, err
}

func installOf(in *pb.Install) installs.Install {
	return installs.Install{
		Namespace: in.GetNamespace(), Name: in.GetName(), Digest: in.GetDigest(), Scope: in.GetScope(), Ref: in.GetRef(),
		Present: in.GetPresent(), Recalled: in.GetRecalled(),
	}
}

func installStateMessage(state installs.State) *pb.InstallState {
	message := &pb.InstallState{
		Recalled: state.Recalled, Reason: state.Reason, Current: state.Current, Unknown: state.Unknown, Barred: state.Barred,
		RecallTime: timeMessage(state.RecallTime), LiftTime: timeMessage(state.LiftTime), Hidden: state.Hidden,
		NamelessDigest: state.NamelessDigest,
	}
	if d := state.Deprecation; d != nil {
		message.Deprecation = &pb.Deprecation{Reason: d.Reason, Replacement: d.Replacement}
	}
	return message
}

func (s *server) RecallRevision(ctx context.Context, req *pb.RecallRevisionRequest) (*pb.RecallRevisionResponse, error) {
	target, err := targetOf(req)
	if err != nil {
		return nil, err
	}
	options := curate.RecallOptions{Reason: req.GetReason(), Lift: req.GetLift(), ValidateOnly: req.GetValidateOnly()}
	recalled, err := s.Curator.Recall(ctx, edge.Caller(ctx), target, options)
	copies := each(recalled.Copies, func(c curate.Copy) *pb.RecalledCopy {
		return &pb.RecalledCopy{
			Namespace: c.Namespace, Skill: c.Ref.Name, Revision: count(c.Ref.Number),
			Status: c.Status, Left: c.Left, DefaultRevision: count(c.Default), Serving: servingMessage(c.Serving),
		}
	})
	return &pb.RecallRevisionResponse{
		Digest: recalled.Digest, Barred: recalled.Barred, Copies: copies, Omitted: count(recalled.Omitted), Etag: recalled.ETag,
		Warnings: each(recalled.Warnings, warningMessage),
	}, err
}

func (s *server) ListHolders(ctx context.Context, req *pb.ListHoldersRequest) (*pb.ListHoldersResponse, error) {
	ref, err := refOf(req.GetName(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	listing, err := s.Insight.Holders(ctx, edge.Caller(ctx), req.GetNamespace(), ref, pageOf(req))
	return &pb.ListHoldersResponse{NextPageToken: listing.Next, Holders: each(listing.Items, func(h insight.Holding) *pb.Holder {
		return &pb.Holder{
			Principal: h.Principal, PrincipalName: h.PrincipalName, Revision: count(h.Revision), How: h.How(),
			FirstTime: timeMessage(&h.First), LastTime: timeMessage(&h.Last),
			Installation: h.Installation, InstallationName: h.InstallationName, GiveUpTime: timeMessage(h.GivenUp),
		}
	})}, err
}
