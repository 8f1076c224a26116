package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/ingest/repo/git"
	"github.com/skillreg/skillreg/internal/skill"
)

// roomyLimits returns limits far above the defaults. They guard this machine's memory, and leave it to the
// registry, whose operator may have raised its limits, to refuse a package for its size.
func roomyLimits() ingest.Limits {
	const room = 16
	d := ingest.DefaultLimits()
	return ingest.Limits{
		Files: room * d.Files, Entries: room * d.Entries, UploadBytes: room * d.UploadBytes,
		TotalBytes: room * d.TotalBytes, FileBytes: room * d.FileBytes, SkillMDBytes: room * d.SkillMDBytes,
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

// treeOf returns a folder with what git knows of it.
func (a *app) treeOf(ctx context.Context, dir string, named ...string) repo.Tree {
	folder := git.Describe(ctx, dir, named...)
	a.noteDoubt(folder)
	return folder.Tree
}

func (a *app) noteDoubt(folder git.Folder) {
	if folder.Doubt != nil {
		a.notef("warning: %v", folder.Doubt)
	}
}

// noteLeftOut names what was left out of a folder.
func (a *app) noteLeftOut(dir string, leftOut []repo.Omission) {
	for _, o := range leftOut {
		a.notef("left out %s: %s", filepath.Join(dir, o.Path), o.Reason)
	}
}

// readUpload reads an archive or a Markdown file, or stdin for "-". For a file called SKILL.md it also
// returns the name of the folder that holds it.
func (a *app) readUpload(path string) (data []byte, folder string, err error) {
	source := a.stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, "", err
		}
		defer f.Close()
		source = f
	}
	if strings.EqualFold(filepath.Base(path), skill.InstructionsFile) {
		folder = folderName(filepath.Dir(path))
	}
	limit := roomyLimits().UploadBytes
	if data, err = io.ReadAll(io.LimitReader(source, limit+1)); int64(len(data)) > limit {
		err = exitf(exitRefused, "%s is larger than %d MiB", path, limit>>20)
	}
	return data, folder, err
}

func folderName(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return strings.ToValidUTF8(filepath.Base(dir), "")
}

// withLocal adds to the registry's warnings those from reading the folder here, such as of files left out,
// which the registry cannot see in the zip. Where both warn of the same place, the local warning is kept,
// since it was written with the source at hand.
func withLocal(warnings []*pb.Warning, local []skill.Warning) []*pb.Warning {
	warnings = slices.DeleteFunc(warnings, func(r *pb.Warning) bool {
		return slices.ContainsFunc(local, func(w skill.Warning) bool {
			return r.Code == w.Code && r.File == w.File && int(r.Line) == w.Line
		})
	})
	for _, w := range local {
		warnings = append(warnings, &pb.Warning{Code: w.Code, File: w.File, Line: int32(w.Line), Message: w.Message})
	}
	return warnings
}

// zipped packs a package into a request. It sends the skill's name as the folder's, so that the registry
// arrives at the same name for a skill that takes its name from its folder.
func zipped(pkg *skill.Package, request *pb.PublishSkillRequest) error {
	archive, err := ingest.Zip(pkg.Files)
	request.Source, request.Folder = &pb.PublishSkillRequest_Archive{Archive: archive}, pkg.Name
	return err
}
