package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// These functions ask for confirmation before a command loses something. Each first works out what the
// request would do. Most then put the etag that it saw in the request, so that the registry refuses it if
// anything has changed since.

// askFlag adds --yes to a command. The function that it returns reports whether to ask for confirmation. A
// script that has no terminal is never asked.
func (a *app) askFlag(cmd *cobra.Command, usage string) (asks func() bool) {
	yes := cmd.Flags().BoolP("yes", "y", false, usage)
	return func() bool { return !*yes && isTerminal(a.stdin) }
}

func (a *app) askBeforeRemovingMembers(ctx context.Context, request *pb.PutSetRequest) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	dryRun := proto.CloneOf(request)
	dryRun.ValidateOnly = true
	preview, err := c.API().PutSet(ctx, dryRun)
	if err != nil {
		return err
	}
	request.Plan = preview.Plan
	removed := slices.DeleteFunc(preview.Changes, func(change *pb.SetChange) bool { return change.To != nil })
	if len(removed) == 0 {
		return nil
	}
	request.Etag = preview.Set.GetEtag()
	a.notef("This replaces the set's members, so these would leave it:")
	for _, change := range removed {
		a.notef("  %s@%d", change.Name, change.From.GetRevision())
	}
	a.remark(namingAffected(preview.Warnings), nil)
	return a.confirm(fmt.Sprintf("remove %s from %s", counted(len(removed), "member"), preview.Set.GetScope()))
}

const dontAskIfAffected = "do not ask first, even if sets or other skills rely on it"

// warned is a reply that has warnings.
type warned interface {
	proto.Message
	GetWarnings() []*pb.Warning
}

// askIfAffected makes a request's dry run, and asks for confirmation if sets or other skills would lose something.
func askIfAffected[Request proto.Message, Reply warned](
	a *app, cmd *cobra.Command, rpc method[Request, Reply], request Request, action string,
) error {
	fields := request.ProtoReflect().Descriptor().Fields()
	validateOnly := fields.ByName("validate_only")
	if a.json || request.ProtoReflect().Get(validateOnly).Bool() {
		return nil
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	dryRun := func() (Reply, error) {
		trial := proto.CloneOf(request)
		trial.ProtoReflect().Set(validateOnly, protoreflect.ValueOfBool(true))
		return rpc(c.API(), cmd.Context(), trial)
	}
	preview, err := dryRun()
	shown := namingAffected(preview.GetWarnings())
	if err != nil || len(shown) == 0 {
		return err
	}
	guards, err := guardsOf(cmd.Context(), c.API(), preview)
	if err != nil {
		return err
	}
	for name, value := range guards {
		if field := fields.ByName(name); !request.ProtoReflect().Has(field) {
			request.ProtoReflect().Set(field, protoreflect.ValueOfString(value))
		}
	}
	a.remark(shown, nil)
	if err := a.confirm(action); err != nil {
		return err
	}
	// Another set or skill can come to rely on it, which changes no etag.
	now, err := dryRun()
	if err != nil {
		return err
	}
	for _, w := range namingAffected(now.GetWarnings()) {
		if w.Code != skill.CodeAffectsUnknown && !slices.ContainsFunc(shown, func(old *pb.Warning) bool { return proto.Equal(old, w) }) {
			return exitf(exitConflict, "who is affected changed while you read, so nothing was done; run the command again")
		}
	}
	return nil
}

// guardsOf returns the fields that hold a request to what its dry run saw.
func guardsOf(ctx context.Context, registry api, preview proto.Message) (map[protoreflect.Name]string, error) {
	var (
		s   *pb.Skill
		err error
	)
	switch reply := preview.(type) {
	case *pb.SetOutcome:
		return map[protoreflect.Name]string{"etag": reply.Set.GetEtag(), "plan": reply.Plan}, nil
	case *pb.RecallRevisionResponse:
		return map[protoreflect.Name]string{"etag": reply.Etag}, nil
	case *pb.Revision:
		s, err = registry.GetSkill(ctx, &pb.GetSkillRequest{Namespace: reply.Namespace, Name: reply.Skill})
	case interface{ GetSkill() *pb.Skill }:
		s = reply.GetSkill()
	}
	return map[protoreflect.Name]string{"etag": s.GetEtag()}, err
}

// namingAffected keeps only the warnings that say who is affected.
func namingAffected(warnings []*pb.Warning) []*pb.Warning {
	return slices.DeleteFunc(slices.Clone(warnings), func(w *pb.Warning) bool { return !skill.NamesAffected(w.Code) })
}

func (a *app) askBeforeDeletingSet(ctx context.Context, request *pb.DeleteSetRequest) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	set, err := c.API().GetSet(ctx, &pb.GetSetRequest{Namespace: request.Namespace, Name: request.Name})
	if err != nil {
		return err
	}
	request.Etag = cmp.Or(request.Etag, set.Etag)
	a.notef("%s is at version %d, with %s. Whatever reads through it will stop working, and its versions cannot be brought back.",
		set.Scope, set.CurrentVersion, counted(len(set.Members), "member"))
	return a.confirm("delete the set " + set.Scope)
}

func (a *app) askBeforeErasingAccessRecord(ctx context.Context, request *pb.UpdateNamespaceRequest) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	namespace, err := c.API().GetNamespace(ctx, &pb.GetNamespaceRequest{Namespace: request.Namespace})
	if err != nil {
		return err
	}
	request.Etag = cmp.Or(request.Etag, namespace.Etag)
	if !namespace.RecordAccess {
		return nil
	}
	if policy, _ := c.API().GetPolicy(ctx, &pb.GetPolicyRequest{}); policy.GetRecordAccess() {
		return nil // The registry refuses, and says why.
	}
	return a.confirm("erase the record of who has loaded or installed the skills of " + namespace.Name)
}

// callAskingIfPublic makes a call that may show a private repository's skills to the public. If the
// registry wants that confirmed, it asks, sets the request's field confirmed, and calls again.
func callAskingIfPublic[Request, Reply proto.Message](a *app, cmd *cobra.Command, rpc method[Request, Reply], request Request,
	confirmed *bool, show func(Reply),
) error {
	err := call(a, cmd, rpc, request, show)
	if reasonOf(err) != skill.ReasonPublicNamespace {
		return err
	}
	if a.json || !isTerminal(a.stdin) {
		return fmt.Errorf("%w; add --yes to confirm", err)
	}
	a.notef("%v.", err)
	if err := a.confirm("show a private repository's skills in a public namespace"); err != nil {
		return err
	}
	*confirmed = true
	return call(a, cmd, rpc, request, show)
}
