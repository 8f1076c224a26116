package native

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
)

func signatureMessage(s *skill.Skill, r *skill.Revision) *pb.Signature {
	if r.PurgedAt != nil {
		return nil
	}
	judged := signature.Judge(r.Signature, s.Signers)
	if judged == nil {
		return &pb.Signature{State: string(skill.Unsigned), Summary: judged.String()}
	}
	return &pb.Signature{
		State: string(judged.State), Summary: judged.String(), Signers: judged.Signers, Subject: judged.Subject,
		MoreFiles: int32(judged.MoreFiles),
		Files: each(judged.Files, func(f skill.UnvouchedFile) *pb.UnvouchedFile {
			return &pb.UnvouchedFile{Path: f.Path, Problem: string(f.Problem)}
		}),
	}
}

func signerMessage(namespace string, s skill.Signer) *pb.Signer {
	if s.NamespaceID == 0 {
		namespace = skill.AllNamespaces
	}
	return &pb.Signer{
		Name: s.Name, Namespace: namespace, Kind: string(s.Kind), Subject: s.Subject, Fingerprint: s.Fingerprint, Pem: s.PEM,
		Creator: s.CreatedBy, CreateTime: timeMessage(&s.CreatedAt),
	}
}

func (s *server) AddSigner(ctx context.Context, req *pb.AddSignerRequest) (*pb.AddSignerResponse, error) {
	given := access.NewSigner{
		Namespace: req.GetNamespace(), Name: req.GetName(), Kind: skill.CertificateSigner, Content: []byte(req.GetCertificate()),
	}
	if req.GetKey() != "" {
		given.Kind, given.Content = skill.KeySigner, []byte(req.GetKey())
	}
	trusted, err := s.Reviews.AddSigner(ctx, edge.Caller(ctx), given)
	if err != nil {
		return nil, err
	}
	return &pb.AddSignerResponse{Signer: signerMessage(given.Namespace, trusted.Signer), Released: int32(trusted.Released)}, nil
}

func (s *server) ListSigners(ctx context.Context, req *pb.ListSignersRequest) (*pb.ListSignersResponse, error) {
	signers, err := s.Access.ListSigners(ctx, edge.Caller(ctx), req.GetNamespace())
	message := func(s skill.Signer) *pb.Signer { return signerMessage(req.GetNamespace(), s) }
	return &pb.ListSignersResponse{Signers: each(signers, message)}, err
}

func (s *server) RemoveSigner(ctx context.Context, req *pb.RemoveSignerRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Access.RemoveSigner(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName())
}
