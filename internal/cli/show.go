package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func rendering(portable bool) string {
	if portable {
		return "portable"
	}
	return "authored"
}

const portableHelp = "use the SKILL.md that strict clients can load, not the author's"

func (a *app) showCommand() *cobra.Command {
	cmd := a.skillCommand("show REF [FILE]", "Print a skill's instructions, or one of its files", cobra.RangeArgs(1, 2))
	cmd.Long = cmd.Short + ".\n\nA file is printed byte for byte, unless the output is a terminal."
	portable := cmd.Flags().Bool("portable", false, portableHelp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			// A person who reads a skill does not use it, but an agent's shell is no terminal.
			request := &pb.LoadSkillRequest{Ref: args[0], Rendering: rendering(*portable), Untracked: isTerminal(a.stdout)}
			return call(a, cmd, api.LoadSkill, request, a.showLoaded)
		}
		request := &pb.LoadSkillResourceRequest{Ref: args[0], Path: args[1], Rendering: rendering(*portable)}
		return call(a, cmd, api.LoadSkillResource, request, func(reply *pb.LoadSkillResourceResponse) {
			if isTerminal(a.stdout) {
				a.write(safeText(string(reply.Content)))
			} else {
				a.write(string(reply.Content))
			}
		})
	}
	return cmd
}

func (a *app) showLoaded(loaded *pb.LoadSkillResponse) {
	frontmatter := skill.Frontmatter(loaded.Frontmatter.AsMap())
	header := []any{
		"name", a.qualified(loaded.Namespace, loaded.Name),
		"renamed", renamed(loaded.Renamed),
		"revision", loaded.Revision.GetNumber(),
		"deprecated", deprecation(loaded.Deprecation),
		"description", frontmatter.Text("description"),
	}
	for _, key := range slices.Sorted(maps.Keys(frontmatter)) {
		if key != "name" && key != "description" {
			header = append(header, "  "+key, frontmatter.Text(key))
		}
	}
	a.fields(header...)
	a.write("\n" + safeText(loaded.Instructions) + "\n\n")
	table(a, "FILE BYTES TOKENS", loaded.Files, func(f *pb.FileInfo) []any { return []any{f.Path, f.Size, number(f.Tokens)} })
}

func deprecation(d *pb.Deprecation) string {
	switch {
	case d == nil:
		return ""
	case d.Replacement != "":
		return strings.TrimSpace(fmt.Sprintf("%s (use %s)", d.Reason, d.Replacement))
	case d.Reason == "":
		return "yes"
	}
	return d.Reason
}

func (a *app) infoCommand() *cobra.Command {
	cmd := a.skillCommand("info NAME[@REVISION]", "Describe a skill, or a revision with its findings", cobra.ExactArgs(1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, revision, err := splitRef(args[0])
		switch {
		case err != nil:
			return err
		case revision == "":
			return call(a, cmd, api.GetSkill, &pb.GetSkillRequest{Name: name}, func(s *pb.Skill) {
				a.showSkill(cmd.Context(), a.namespace, s)
				a.showDefaultSignature(cmd.Context(), s)
			})
		}
		return call(a, cmd, api.GetRevision, &pb.GetRevisionRequest{Name: name, Revision: revision}, a.showRevision)
	}
	return cmd
}

// showSkill describes a skill that was asked for in a scope.
func (a *app) showSkill(ctx context.Context, scope string, s *pb.Skill) {
	// The API calls any skill without a current revision a draft. The last line says why agents get nothing.
	state := s.State
	if state == string(skill.Draft) && s.DefaultRevision == 0 {
		state = "not served"
	}
	a.fields("name", s.Name, "namespace", s.Namespace, "renamed", renamed(s.Renamed), "old names", strings.Join(s.OldNames, ", "),
		"display name", s.DisplayName, "description", s.Description,
		"state", state, "deprecated", deprecation(s.Deprecation), "current revision", number(s.DefaultRevision),
		"digest", s.Digest, "tags", pairs(s.Tags), "labels", pairs(s.Labels), "context size", tokenCost(s.Tokens),
		"created", when(s.CreateTime), "updated", when(s.UpdateTime), "etag", s.Etag)
	a.showServing(ctx, scope, s.Name)
}

// showDefaultSignature says how a skill's default revision is signed, if it is.
func (a *app) showDefaultSignature(ctx context.Context, s *pb.Skill) {
	if s.DefaultRevision == 0 {
		return
	}
	c, _ := a.connect() // It has just worked.
	r, _ := c.API().GetRevision(ctx, &pb.GetRevisionRequest{Name: s.Name, Revision: number(s.DefaultRevision)})
	if signature := r.GetSignature(); signature != nil && signature.State != string(skill.Unsigned) && r.Digest == s.Digest {
		a.linef("Revision %d is %s.", r.Number, signature.Summary)
	}
}

func tokenCost(t *pb.TokenEstimate) string {
	if t.GetL1() == 0 {
		return ""
	}
	return fmt.Sprintf("about %d model tokens to list, %d to load", t.L1, t.L2)
}

func (a *app) showRevision(r *pb.Revision) {
	a.fields("revision", refOf(r), "namespace", r.Namespace, "description", r.Description, "status", r.Status,
		"reason", r.StatusReason, "author", r.Author, "reviewer", r.Reviewer, "digest", r.Digest,
		"source", r.Source, "repository", r.Origin.GetRepository(), "commit", r.Origin.GetCommit(),
		"path", r.Origin.GetPath(), "plugin", skill.PluginsOf(r.Origin.GetPlugin(), r.Origin.GetOtherPlugins()...).String(),
		"licence", licence(r.Capabilities), "allowed tools", strings.Join(r.Capabilities.GetAllowedTools(), ", "),
		"scripts", strings.Join(r.Capabilities.GetScripts(), ", "), "hosts", strings.Join(r.Capabilities.GetHosts(), ", "),
		"signature", r.Signature.GetSummary(), "signed as", r.Signature.GetSubject(), "not covered", unvouched(r.Signature),
		"new in it", novelties(r.NewCapabilities), "labels to set", pairs(r.Labels),
		"context size", tokenCost(r.Tokens), "created", when(r.CreateTime), "purged", when(r.PurgeTime))
	for _, v := range r.Checks {
		a.linef("check %s: %s", v.Check, describeVerdict(v))
	}
	if r.Capabilities.GetTruncated() {
		a.linef("It has more tools, scripts or hosts than can be listed.")
	}
	for _, line := range remarks(r.Warnings, r.Findings) {
		a.linef("%s", line)
	}
}

func licence(c *pb.Capabilities) string {
	if c.GetLicense() == "" {
		return ""
	}
	return c.License + " (from " + c.LicenseFrom + ")"
}

// novelties describes what a pending revision can do that the default revision cannot.
func novelties(c *pb.Capabilities) string {
	var parts []string
	add := func(what string, items ...string) {
		if list := strings.Join(items, ", "); list != "" {
			parts = append(parts, what+" "+list)
		}
	}
	add("licence", c.GetLicense())
	add("tools", c.GetAllowedTools()...)
	add("scripts", c.GetScripts()...)
	add("hosts", c.GetHosts()...)
	if c.GetTruncated() {
		add("perhaps", "more")
	}
	return strings.Join(parts, "; ")
}

func refOf(r *pb.Revision) string { return fmt.Sprintf("%s@%d", r.GetSkill(), r.GetNumber()) }

// remarks formats a package's warnings and findings, one to a line.
func remarks(warnings []*pb.Warning, findings []*pb.Finding) (lines []string) {
	located := func(file string, line int32, message string) string {
		return skill.Warning{File: file, Line: int(line), Message: message}.String()
	}
	for _, w := range warnings {
		lines = append(lines, fmt.Sprintf("warning: %s [%s]", located(w.File, w.Line, w.Message), w.Code))
	}
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("finding %d (%s): %s [%s]", f.Number, f.Severity, located(f.File, f.Line, f.Message), f.Rule))
		if f.Waiver != nil {
			lines = append(lines, fmt.Sprintf("  waived by %s: %s", f.Waiver.Principal, f.Waiver.Reason))
		} else if f.Fix != "" {
			lines = append(lines, "  fix: "+f.Fix)
		}
	}
	return lines
}

// remark prints warnings and findings beside a result.
func (a *app) remark(warnings []*pb.Warning, findings []*pb.Finding) {
	for _, line := range remarks(warnings, findings) {
		a.notef("%s", line)
	}
}
