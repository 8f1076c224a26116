package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) pullCommand() *cobra.Command {
	cmd := a.skillCommand("pull REF [FOLDER]", "Copy a skill's files into a folder", cobra.RangeArgs(1, 2))
	cmd.Long = cmd.Short + ", byte for byte and with their\nexecutable bits. The folder is named after the skill unless you name one.\n\n" +
		"Use this to read or edit a skill. To give it to a coding agent, use install."
	portable := cmd.Flags().Bool("portable", false, portableHelp)
	force := cmd.Flags().Bool("force", false, "replace a skill that is already in the folder")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := skill.ParseRef(args[0])
		if err != nil {
			return err
		}
		dir := ref.Name
		if len(args) == 2 {
			dir = args[1]
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		bar := a.progress("Downloading", 0)
		reply, err := c.API().DownloadSkill(cmd.Context(), &pb.DownloadSkillRequest{Ref: args[0], Rendering: rendering(*portable)})
		if bar.end(); err != nil {
			return err
		}
		pkg, err := unpack(reply.Archive, ref.Name)
		if err != nil {
			return err
		}
		if err := placeFiles(dir, pkg.Files, *force); err != nil {
			return err
		}
		if s := signature.Read(pkg.Files); s != nil && s.Breakage() != "" {
			if a.notef("The signature of these files is %s.", s.Breakage()); *portable {
				a.notef("--portable can rewrite SKILL.md; leave it out to get the author's.")
			}
		}
		result := map[string]any{"name": ref.Name, "revision": reply.Revision, "folder": dir, "digest": skill.Digest(pkg.Files)}
		return a.print(result, func() {
			a.linef("Pulled %s@%d into %s (%s).", ref.Name, reply.Revision, dir, counted(len(pkg.Files), "file"))
		})
	}
	return cmd
}

// unpack reads a zip from the registry as if it were an upload, so that even a rogue server's paths stay inside the folder.
func unpack(archive []byte, name string) (*skill.Package, error) {
	pkg, err := ingest.FromBytes(archive, ingest.Options{Limits: roomyLimits(), Name: name})
	if err != nil {
		return nil, fmt.Errorf("the registry's archive: %w", err)
	}
	return pkg, nil
}

// placeFiles makes dir hold exactly files. It replaces only a folder that holds
// a skill, so that a mistyped path cannot cost someone their work.
func placeFiles(dir string, files []skill.File, replace bool) error {
	existing, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(existing) == 0:
		return install.WriteFiles(dir, files)
	case err != nil:
		return err
	case !slices.ContainsFunc(existing, func(e fs.DirEntry) bool { return e.Name() == skill.InstructionsFile }):
		return exitf(exitConflict, "%s is not empty and holds no skill; name a new folder", dir)
	case slices.ContainsFunc(existing, func(e fs.DirEntry) bool { return e.Name() == ".git" }):
		return exitf(exitConflict, "%s is a git checkout; name a new folder", dir)
	case !replace:
		return exitf(exitConflict, "%s already holds a skill; --force replaces it, and all else in the folder", dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	return install.ReplaceFolder(dir, files)
}
