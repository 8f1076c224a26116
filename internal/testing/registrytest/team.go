package registrytest

import (
	"context"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// Team is a daemon with a private namespace "team" and a caller in each role.
type Team struct {
	*Server
	t                                                        *testing.T
	AsAdmin, AsReader, AsProposer, AsPublisher, AsMaintainer context.Context
}

// NewTeam makes the test parallel, and starts a daemon that has no model.
func NewTeam(t *testing.T, options ...Option) *Team {
	t.Helper()
	t.Parallel()
	s := New(t, append(options, KeywordsOnly)...)
	s.Namespace(t, "team")
	as := func(role skill.Role) context.Context {
		return As(t.Context(), s.Token(t, string(role), "team", role))
	}
	return &Team{s, t, s.Admin(t), as(skill.Reader), as(skill.Proposer), as(skill.Publisher), as(skill.Maintainer)}
}

// Notes is a revision of the skill "notes", told from others by its instructions.
func Notes(instructions string) *pb.PublishSkillRequest {
	return Inline("team", "notes", "Writes up the notes of a meeting. Use after any meeting ends.", instructions)
}

// PublishNotes publishes [Notes], which must work.
func (tm *Team) PublishNotes(ctx context.Context, instructions string) *pb.PublishSkillResponse {
	tm.t.Helper()
	return Call(tm.Client.PublishSkill(ctx, Notes(instructions))).OK(tm.t)
}

// Load loads a ref from the namespace.
func (tm *Team) Load(ctx context.Context, ref string) Result[*pb.LoadSkillResponse] {
	return Call(tm.Client.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: "team", Ref: ref}))
}

// Serves checks what the reader gets for a ref.
func (tm *Team) Serves(ref, instructions string) {
	tm.t.Helper()
	if got := tm.Load(tm.AsReader, ref).OK(tm.t).GetInstructions(); got != instructions {
		tm.t.Errorf("%s serves %q, want %q", ref, got, instructions)
	}
}

// SetStatus sets the status of a revision of "notes".
func (tm *Team) SetStatus(ctx context.Context, revision, status string) Result[*pb.Revision] {
	return Call(tm.Client.SetRevisionStatus(ctx, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: "notes", Revision: revision, Status: status, Reason: "a reason",
	}))
}

// Review approves or rejects a revision of "notes".
func (tm *Team) Review(ctx context.Context, revision, decision string) Result[*pb.Revision] {
	return Call(tm.Client.ReviewRevision(ctx, &pb.ReviewRevisionRequest{
		Namespace: "team", Name: "notes", Revision: revision, Decision: decision, Comment: "a comment",
	}))
}

// DeleteNotes deletes the skill "notes", which must work.
func (tm *Team) DeleteNotes() *pb.DeleteSkillResponse {
	tm.t.Helper()
	return Call(tm.Client.DeleteSkill(tm.AsMaintainer, &pb.DeleteSkillRequest{Namespace: "team", Name: "notes"})).OK(tm.t)
}

// Listed returns "namespace/name" for each skill of a list, over all its pages.
func (tm *Team) Listed(ctx context.Context, req *pb.ListSkillsRequest) (names []string) {
	tm.t.Helper()
	for {
		page := Call(tm.Client.ListSkills(ctx, req)).OK(tm.t)
		for _, s := range page.GetSkills() {
			names = append(names, s.GetNamespace()+"/"+s.GetName())
		}
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return names
		}
	}
}

// Exec runs a statement on the database behind the daemon's back, and returns
// how many rows it touched.
func (tm *Team) Exec(sql string, args ...any) int64 {
	tm.t.Helper()
	conn := Call(pgx.Connect(tm.t.Context(), tm.Config.DatabaseURL)).OK(tm.t)
	defer conn.Close(tm.t.Context())
	return Call(conn.Exec(tm.t.Context(), sql, args...)).OK(tm.t).RowsAffected()
}

// Warned reports whether one of the warnings has that code.
func Warned(warnings []*pb.Warning, code string) bool {
	return slices.ContainsFunc(warnings, func(w *pb.Warning) bool { return w.GetCode() == code })
}

// WantList checks a list against the items that it should have, in order.
func WantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
