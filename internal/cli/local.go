package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/git"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
)

// roomyLimits leave the verdict on size to the registry, whose operator may have
// raised its limits, while still guarding this machine's memory.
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

// ignoredIn returns the paths in a folder that git ignores, and says that they
// are left out.
func (a *app) ignoredIn(ctx context.Context, dir string) []string {
	ignored := git.FindIgnored(ctx, dir, ".")
	for _, name := range ignored.Paths {
		a.notef("left out %s: git ignores it", filepath.Join(dir, name))
	}
	a.noteDoubt(ignored)
	return ignored.Paths
}

func (a *app) noteDoubt(ignored git.Ignored) {
	if ignored.Doubt != nil {
		a.notef("warning: %v", ignored.Doubt)
	}
}

// readUpload reads an archive or a Markdown file, or stdin for "-". A file
// called SKILL.md has the folder that it lies in.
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

// withLocal adds to the registry's warnings those that packing the files put out
// of its sight, such as of files left out.
func withLocal(warnings []*pb.Warning, local []skill.Warning) []*pb.Warning {
	remote := warnings
	for _, w := range local {
		if !slices.ContainsFunc(remote, func(r *pb.Warning) bool { return r.Code == w.Code }) {
			warnings = append(warnings, &pb.Warning{Code: w.Code, File: w.File, Line: int32(w.Line), Message: w.Message})
		}
	}
	return warnings
}

// zipped packs a package into a request. Its settled name goes as the folder,
// so that a name taken from a folder here is taken the same way there.
func zipped(pkg *skill.Package, request *pb.PublishSkillRequest) error {
	archive, err := ingest.Zip(pkg.Files)
	request.Source, request.Folder = &pb.PublishSkillRequest_Archive{Archive: archive}, pkg.Name
	return err
}
