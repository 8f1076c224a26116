package registry_test

import (
	"context"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/registrytest"
	"github.com/skillreg/skillreg/internal/skill"
)

// team is a daemon with a private namespace "team" and a caller in each role.
type team struct {
	*rt.Server
	t                                              *testing.T
	admin, reader, proposer, publisher, maintainer context.Context
}

func newTeam(t *testing.T, options ...rt.Option) *team {
	t.Helper()
	t.Parallel()
	s := rt.New(t, append(options, rt.KeywordsOnly)...)
	s.Namespace(t, "team")
	as := func(role skill.Role) context.Context {
		return rt.As(t.Context(), s.Token(t, string(role), "team", role))
	}
	return &team{s, t, s.Admin(t), as(skill.Reader), as(skill.Proposer), as(skill.Publisher), as(skill.Maintainer)}
}

// notes is a revision of the skill "notes", told from others by its instructions.
func notes(instructions string) *pb.PublishSkillRequest {
	return rt.Inline("team", "notes", "Writes up the notes of a meeting. Use after any meeting ends.", instructions)
}

func (tm *team) publish(ctx context.Context, instructions string) *pb.PublishSkillResponse {
	tm.t.Helper()
	return rt.Call(tm.Client.PublishSkill(ctx, notes(instructions))).OK(tm.t)
}

func (tm *team) load(ctx context.Context, ref string) rt.Result[*pb.LoadSkillResponse] {
	return rt.Call(tm.Client.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: "team", Ref: ref}))
}

// serves checks what the reader gets for a ref.
func (tm *team) serves(ref, instructions string) {
	tm.t.Helper()
	if got := tm.load(tm.reader, ref).OK(tm.t).GetInstructions(); got != instructions {
		tm.t.Errorf("%s serves %q, want %q", ref, got, instructions)
	}
}

func (tm *team) setStatus(ctx context.Context, revision, status string) rt.Result[*pb.Revision] {
	return rt.Call(tm.Client.SetRevisionStatus(ctx, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: "notes", Revision: revision, Status: status, Reason: "a reason",
	}))
}

func (tm *team) review(ctx context.Context, revision, decision string) rt.Result[*pb.Revision] {
	return rt.Call(tm.Client.ReviewRevision(ctx, &pb.ReviewRevisionRequest{
		Namespace: "team", Name: "notes", Revision: revision, Decision: decision, Comment: "a comment",
	}))
}

func (tm *team) remove() *pb.DeleteSkillResponse {
	tm.t.Helper()
	return rt.Call(tm.Client.DeleteSkill(tm.maintainer, &pb.DeleteSkillRequest{Namespace: "team", Name: "notes"})).OK(tm.t)
}

// listed returns "namespace/name" for each skill of a list, over all its pages.
func (tm *team) listed(ctx context.Context, req *pb.ListSkillsRequest) (names []string) {
	tm.t.Helper()
	for {
		page := rt.Call(tm.Client.ListSkills(ctx, req)).OK(tm.t)
		for _, s := range page.GetSkills() {
			names = append(names, s.GetNamespace()+"/"+s.GetName())
		}
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return names
		}
	}
}

// count runs a statement on the database behind the daemon's back, and returns
// how many rows it touched.
func (tm *team) count(sql string, args ...any) int64 {
	tm.t.Helper()
	conn := rt.Call(pgx.Connect(tm.t.Context(), tm.Config.DatabaseURL)).OK(tm.t)
	defer conn.Close(tm.t.Context())
	return rt.Call(conn.Exec(tm.t.Context(), sql, args...)).OK(tm.t).RowsAffected()
}

func warned(warnings []*pb.Warning, code string) bool {
	return slices.ContainsFunc(warnings, func(w *pb.Warning) bool { return w.GetCode() == code })
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
