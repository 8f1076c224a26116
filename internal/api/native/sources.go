package native

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/sources"
)

func sourceMessage(s *sources.Source) *pb.Source {
	settings := s.Settings
	m := &pb.Source{
		Name: s.Name, Namespace: s.Namespace, Url: settings.URL, Ref: settings.Ref, Paths: settings.Paths, Exclude: settings.Exclude,
		Prefix: settings.Prefix, Renames: settings.Renames, Labels: settings.Labels, Every: settings.Interval(), HasToken: s.Token != nil,
		Principal: s.Principal(), HookPath: s.HookPath(), HookSecret: string(s.NewHookSecret),
		Etag: s.ETag(), CreateTime: timeMessage(&s.CreatedAt),
		Syncing: s.Due, LastCommit: s.LastCommit, LastAttemptTime: timeMessage(s.LastAttempt), LastSuccessTime: timeMessage(s.LastSuccess),
		NextSyncTime: timeMessage(s.NextSyncAt), LastError: s.LastError, UpToDate: s.UpToDate, Counts: map[string]int32{},
		Carry: settings.Carry,
	}
	for outcome, n := range s.Counts {
		m.Counts[outcome] = count(n)
	}
	if r := s.Report; !r.Started.IsZero() {
		m.Report = &pb.SyncReport{Notes: r.Notes, Omitted: count(r.Omitted)}
		m.Report.Skills = each(r.Skills, func(s sources.Reported) *pb.SyncedSkill {
			return &pb.SyncedSkill{Path: s.Path, Name: s.Name, Outcome: s.Outcome, Revision: count(s.Revision), Reason: s.Reason}
		})
		m.Report.OutsideFiles = each(r.Outside, outsideFileMessage)
	}
	return m
}

func outsideFileMessage(f repo.OutsideFile) *pb.OutsideFile {
	return &pb.OutsideFile{Path: f.Path, Carried: f.Carried, Reason: f.Reason, Skills: f.Skills, MoreSkills: count(f.MoreSkills)}
}

func sourceReply(s *sources.Source, err error) (*pb.Source, error) {
	if err != nil {
		return nil, err
	}
	return sourceMessage(s), nil
}

func (s *server) CreateSource(ctx context.Context, req *pb.CreateSourceRequest) (*pb.Source, error) {
	edit := sources.Edit{
		URL: &req.Url, Ref: &req.Ref, Prefix: &req.Prefix, Paths: &req.Paths, Exclude: &req.Exclude,
		Renames: &req.Renames, Labels: &req.Labels,
		Carry: &req.Carry, Token: (*access.Secret)(&req.Token), ConfirmPublic: req.GetConfirmPublic(),
	}
	if req.GetEvery() != "" {
		edit.Every = &req.Every
	}
	return sourceReply(s.Sources.Create(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName(), edit))
}

func (s *server) UpdateSource(ctx context.Context, req *pb.UpdateSourceRequest) (*pb.Source, error) {
	pairs := func(m *pb.Pairs) *map[string]string {
		if m == nil {
			return nil
		}
		return &m.Pairs
	}
	return sourceReply(s.Sources.Update(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName(), req.GetEtag(), sources.Edit{
		URL: req.Url, Ref: req.Ref, Prefix: req.Prefix, Paths: names(req.GetPaths()), Exclude: names(req.GetExclude()),
		Renames: pairs(req.GetRenames()), Labels: pairs(req.GetLabels()), Every: req.Every, Token: (*access.Secret)(req.Token),
		Carry: names(req.GetCarry()), NewHookSecret: req.GetNewHookSecret(), ConfirmPublic: req.GetConfirmPublic(),
		HookSecret: (*access.Secret)(req.HookSecret),
	}))
}

func (s *server) GetSource(ctx context.Context, req *pb.GetSourceRequest) (*pb.Source, error) {
	return sourceReply(s.Sources.Get(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName()))
}

func (s *server) ListSources(ctx context.Context, req *pb.ListSourcesRequest) (*pb.ListSourcesResponse, error) {
	listing, err := s.Sources.List(ctx, edge.Caller(ctx), req.GetNamespace(), pageOf(req))
	return &pb.ListSourcesResponse{Sources: each(listing.Items, sourceMessage), NextPageToken: listing.Next}, err
}

func (s *server) DeleteSource(ctx context.Context, req *pb.DeleteSourceRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Sources.Delete(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName())
}

func (s *server) SyncSource(ctx context.Context, req *pb.SyncSourceRequest) (*pb.Source, error) {
	return sourceReply(s.Sources.Sync(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName(), req.GetForce()))
}

// push serves a git host's push hook. It is not an RPC, since the signature covers the body's
// exact bytes.
func (s *server) push(w http.ResponseWriter, r *http.Request) {
	edge.AllowStream(r.Context())
	signature := cmp.Or(r.Header.Get("X-Hub-Signature-256"), r.Header.Get("X-Hub-Signature"))
	_, password, _ := r.BasicAuth()
	err := s.Sources.Pushed(r.Context(), edge.Caller(r.Context()), r.PathValue("namespace"), r.PathValue("name"), sources.Push{
		Signature: strings.TrimPrefix(signature, "sha256="), Body: r.Body,
		Token: access.Secret(cmp.Or(r.Header.Get("X-Gitlab-Token"), password)),
		Standard: sources.StandardSignature{
			ID: r.Header.Get("Webhook-Id"), Timestamp: r.Header.Get("Webhook-Timestamp"), Signatures: r.Header.Get("Webhook-Signature"),
		},
	})
	if err != nil {
		edge.WriteError(w, r, err)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}
