package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
)

// verdict is what validate says of one skill.
type verdict struct {
	Path         string            `json:"path"`
	Valid        bool              `json:"valid"`
	Error        string            `json:"error,omitempty"`
	DuplicateOf  string            `json:"duplicateOf,omitempty"`
	ExcludedBy   string            `json:"excludedBy,omitempty"`
	PassedOver   string            `json:"passedOver,omitempty"`
	Name         string            `json:"name,omitempty"`
	Plugin       string            `json:"plugin,omitempty"`
	OtherPlugins []string          `json:"otherPlugins,omitempty"`
	Digest       string            `json:"digest,omitempty"`
	Frontmatter  skill.Frontmatter `json:"frontmatter,omitempty"`
	Files        []string          `json:"files,omitempty"`
	Warnings     []skill.Warning   `json:"warnings,omitempty"`
	Findings     []skill.Finding   `json:"findings,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Find the faults in skills, without a registry",
		Long: `Find the faults that a registry with the default limits would, without needing one.

A PATH is a zip, a tar.gz, a Markdown file, - for standard input, a skill's
folder, or a folder with many skills below it. A folder is read as import
would read it, and takes the same flags for choosing skills.`,
		Args: cobra.MinimumNArgs(1),
	}
	strict := cmd.Flags().Bool("strict", false, "fail on warnings and findings too, such as a script that is named and missing")
	var flags choiceFlags
	flags.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var verdicts []verdict
		for _, path := range args {
			more, err := a.validate(cmd.Context(), path, &flags)
			if err != nil {
				return err
			}
			verdicts = append(verdicts, more...)
		}
		if err := a.print(map[string]any{"skills": verdicts}, func() { a.showVerdicts(verdicts) }); err != nil {
			return err
		}
		failed := 0
		for _, v := range verdicts {
			if !v.Valid || *strict && len(v.Warnings)+len(v.Findings) > 0 {
				failed++
			}
		}
		if failed > 0 {
			return exitf(exitRefused, "%d of %s did not pass", failed, counted(len(verdicts), "skill"))
		}
		return nil
	}
	return cmd
}

func (a *app) validate(ctx context.Context, path string, flags *choiceFlags) ([]verdict, error) {
	if !isFolder(path) {
		data, folder, err := a.readUpload(path)
		if err != nil {
			return nil, err
		}
		if flags.given() {
			return nil, usagef("--path, --exclude, --prefix, --rename and --carry are for folders, and %s is not one", path)
		}
		return []verdict{judge(path)(ingest.FromBytes(data, ingest.Options{Folder: folder}))}, nil
	}
	choice, err := flags.choice()
	if err != nil {
		return nil, err
	}
	tree := a.treeOf(ctx, path, choice.Paths...)
	bar := a.progress("Reading", 0)
	found, err := repo.Survey(ctx, tree, choice, ingest.DefaultLimits())
	if bar.end(); err != nil {
		return nil, err
	}
	a.noteLeftOut(path, found.LeftOut)
	for _, warning := range found.Warnings {
		a.notef("warning: %s", warning)
	}
	switch {
	case len(found.Skills) > 0:
	case flags.given():
		return []verdict{{Path: path, Error: "no SKILL.md in the chosen folders"}}, nil
	default: // This says what the folder holds instead.
		pkg, _, err := repo.FromTree(tree, nil, ingest.Options{})
		return []verdict{judge(path)(pkg, err)}, nil
	}
	bar = a.progress("Checking", len(found.Skills))
	defer bar.end()
	verdicts := make([]verdict, len(found.Skills))
	for i, c := range found.Skills {
		at := path
		if c.Path != "." {
			at = filepath.Join(path, c.Path)
		}
		switch {
		case c.Excluded():
			verdicts[i] = verdict{Path: at, Valid: true, ExcludedBy: c.ExcludedBy, PassedOver: c.PassedOver}
		case c.DuplicateOf != "":
			verdicts[i] = verdict{Path: at, Valid: true, Name: c.Name, DuplicateOf: filepath.Join(path, c.DuplicateOf)}
		default:
			verdicts[i] = judge(at)(c.Load())
		}
		verdicts[i].Plugin, verdicts[i].OtherPlugins = c.Plugins.First(), c.Plugins.Others()
		bar.step()
	}
	return verdicts, nil
}

// judge returns a function that takes the results of reading the skill at path.
func judge(path string) func(*skill.Package, error) verdict {
	return func(pkg *skill.Package, err error) verdict {
		if err != nil {
			return verdict{Path: path, Error: err.Error()}
		}
		v := verdict{
			Path: path, Valid: true, Name: pkg.Name, Digest: skill.Digest(pkg.Files), Frontmatter: pkg.Frontmatter,
			Warnings: pkg.Warnings, Findings: scan.Findings(pkg),
		}
		if f := scan.SignatureFinding(signature.Read(pkg.Files)); f != nil {
			v.Findings = append(v.Findings, *f)
		}
		v.Warnings = append(v.Warnings, scan.Advice(pkg)...)
		for _, f := range pkg.Files {
			v.Files = append(v.Files, f.Path)
		}
		return v
	}
}

func (a *app) showVerdicts(verdicts []verdict) {
	for _, v := range verdicts {
		switch {
		case !v.Valid:
			a.linef("%s: refused: %s", v.Path, v.Error)
		case v.ExcludedBy != "":
			a.linef("%s: excluded by %s", v.Path, v.ExcludedBy)
		case v.PassedOver != "":
			a.linef("%s: excluded: %s", v.Path, v.PassedOver)
		case v.DuplicateOf != "":
			a.linef("%s: a copy of %s", v.Path, v.DuplicateOf)
		default:
			a.linef("%s: valid: %s (%s)", v.Path, v.Name, counted(len(v.Files), "file"))
		}
		findings := make([]*pb.Finding, len(v.Findings))
		for i, f := range v.Findings {
			findings[i] = &pb.Finding{
				Number: int32(i + 1), Rule: f.Rule, Severity: string(f.Severity), File: f.File, Line: int32(f.Line),
				Message: f.Message, Fix: f.Fix,
			}
		}
		for _, line := range remarks(withLocal(nil, v.Warnings), findings) {
			a.linef("  %s", line)
		}
	}
}
