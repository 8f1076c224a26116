package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) publishCommand() *cobra.Command {
	request := &pb.PublishSkillRequest{}
	cmd := &cobra.Command{
		Use:     "publish PATH",
		Short:   "Publish one skill from a folder, a zip, a tar.gz or a Markdown file",
		Example: "  skillctl publish ./release-notes --tag stable\n  skillctl publish - --propose < SKILL.md",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&request.Name, "name", "", "publish under this name instead of the frontmatter's")
	cmd.Flags().StringSliceVar(&request.Tags, "tag", nil, "point these `tags` at the revision")
	var carry []string
	carryFlag(cmd, &carry)
	publishFlags(cmd, request)
	etagFlag(cmd, &request.Etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		local, err := a.attach(cmd.Context(), request, args[0], carry)
		if err != nil {
			return err
		}
		bar := a.progress("Publishing", 0)
		reply, err := c.API().PublishSkill(cmd.Context(), request)
		if bar.end(); err != nil {
			return err
		}
		reply.Warnings = withLocal(reply.Warnings, local)
		if err := a.print(reply, func() { a.showPublished(cmd.Context(), reply, request.ValidateOnly) }); err != nil {
			return err
		}
		if !request.ValidateOnly || a.json {
			return nil
		}
		return call(a, cmd, api.TestSkill, trialOf(request, nil), a.showTrial)
	}
	return cmd
}

// publishFlags adds the flags that publish and import share.
func publishFlags(cmd *cobra.Command, request *pb.PublishSkillRequest) {
	cmd.Flags().StringToStringVar(&request.Labels, "label", nil, "set this `key=value` label; may be repeated")
	cmd.Flags().BoolVar(&request.Propose, "propose", false, "wait for review even if you could publish directly")
	cmd.Flags().BoolVar(&request.NoReplace, "no-replace", false,
		"refuse to replace a skill, unless it came from the same repository and folder")
	cmd.Flags().BoolVar(&request.ValidateOnly, "dry-run", false, "report what the registry would do, and change nothing")
}

// attach puts the skill at path into request, and returns any warnings from
// reading it here.
func (a *app) attach(ctx context.Context, request *pb.PublishSkillRequest, path string, carry []string) ([]skill.Warning, error) {
	if !isFolder(path) {
		if len(carry) > 0 {
			return nil, usagef("--carry is for folders, and %s is not one", path)
		}
		data, folder, err := a.readUpload(path)
		request.Source, request.Folder = &pb.PublishSkillRequest_Archive{Archive: data}, folder
		return nil, err
	}
	pkg, leftOut, err := repo.FromTree(a.treeOf(ctx, path), carry, ingest.Options{Limits: roomyLimits(), Name: request.Name})
	if a.noteLeftOut(path, leftOut); err != nil {
		return nil, err
	}
	return pkg.Warnings, zipped(pkg, request)
}

func (a *app) showPublished(ctx context.Context, reply *pb.PublishSkillResponse, dryRun bool) {
	name, revision := reply.Skill.GetName(), reply.Revision
	a.remark(reply.Warnings, revision.GetFindings())
	awaitsCheck := slices.ContainsFunc(revision.GetFindings(), func(f *pb.Finding) bool {
		_, ofCheck := skill.CheckOfRule(f.Rule)
		return ofCheck
	})
	current, before := reply.Skill.GetDefaultRevision(), reply.PreviousDefaultRevision
	switch pending := revision.GetStatus() == string(skill.Pending); {
	case !reply.Created && current == revision.GetNumber() && current != before:
		a.linef("%s@%d has these files already. %s", name, current, skill.DescribeReturn(int(before), int(current), dryRun))
	case !reply.Created && current == revision.GetNumber():
		a.linef("%s@%d has these files already, and is the current revision.", name, current)
	case !reply.Created:
		a.linef("%s@%d has these files already, and is %s.", name, revision.GetNumber(), revision.GetStatus())
	case !pending && revision.GetStatus() != string(skill.Available):
		a.linef("These files were %s before, so as a new revision of %s they are %[1]s too.", revision.GetStatus(), name)
	case dryRun && pending && awaitsCheck:
		a.linef("Would hold a new revision of %s until it passes its checks.", name)
	case dryRun && pending:
		a.linef("Would hold a new revision of %s for review.", name)
	case dryRun:
		a.linef("Would publish a new revision of %s.", name)
	case pending && awaitsCheck:
		a.linef("Stored %s@%d, which has yet to pass its checks.", name, revision.GetNumber())
	case pending:
		a.linef("Proposed %s@%d, which waits for review.", name, revision.GetNumber())
	default:
		a.linef("Published %s@%d (%s).", name, revision.GetNumber(), revision.GetDigest())
	}
	if !dryRun {
		a.showServing(ctx, reply.Skill.GetNamespace(), name)
	}
}
