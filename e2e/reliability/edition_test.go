package reliability

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// edition is one content of a skill. Every byte follows from the serial, which
// the instructions state, so any revision found in a registry can be checked,
// whether or not its publisher ever heard back.
type edition struct {
	name   string
	serial int
}

const instructionsFormat = "Follow procedure number %d to the letter."

// word is in this edition's description and no other's. It has no vowel and no
// final s, so that stemming leaves it alone.
func (e edition) word() string {
	const letters = "bcdfghjklmnpqrtvwxz"
	word := []byte("zq")
	for n := e.serial; len(word) < 8; n /= len(letters) {
		word = append(word, letters[n%len(letters)])
	}
	return string(word)
}

func (e edition) description() string { return "Services the " + e.word() + " machine." }

func (e edition) files() map[string][]byte {
	random := newRand(uint64(e.serial) + 1<<32)
	files := map[string][]byte{}
	for i := range 1 + random.IntN(3) {
		var text []byte
		for range random.IntN(1500) {
			text = fmt.Appendf(text, "reading %d\n", random.IntN(1000))
		}
		files[fmt.Sprintf("references/part-%d.txt", i)] = text
	}
	return files
}

func (e edition) request() *pb.PublishSkillRequest {
	inline := &pb.InlineSkill{Name: e.name, Description: e.description(), Instructions: fmt.Sprintf(instructionsFormat, e.serial)}
	for path, content := range e.files() {
		inline.Files = append(inline.Files, &pb.InlineFile{Path: path, Data: &pb.InlineFile_Content{Content: content}})
	}
	return &pb.PublishSkillRequest{Namespace: namespace, Source: &pb.PublishSkillRequest_Inline{Inline: inline}}
}

// load returns the edition that ref names, and its revision.
func load(ctx context.Context, c pb.SkillRegistryClient, ref string) (edition, *pb.LoadSkillResponse, error) {
	loaded, err := c.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: namespace, Ref: ref})
	if err != nil {
		return edition{}, nil, err
	}
	e := edition{name: loaded.GetName()}
	if _, err := fmt.Sscanf(strings.TrimSpace(loaded.GetInstructions()), instructionsFormat, &e.serial); err != nil {
		return e, nil, fmt.Errorf("instructions %q: %w", loaded.GetInstructions(), err)
	}
	return e, loaded, nil
}

// loadWhole is load, after checking every file and the archive byte for byte.
func loadWhole(ctx context.Context, c pb.SkillRegistryClient, ref string) (edition, error) {
	e, loaded, err := load(ctx, c, ref)
	if err != nil {
		return e, err
	}
	files := e.files()
	if len(loaded.GetFiles()) != len(files)+1 {
		return e, fmt.Errorf("it lists %d files, want %d and SKILL.md", len(loaded.GetFiles()), len(files))
	}
	download, err := c.DownloadSkill(ctx, &pb.DownloadSkillRequest{Namespace: namespace, Ref: ref})
	if err != nil {
		return e, err
	}
	archive, err := zip.NewReader(bytes.NewReader(download.GetArchive()), int64(len(download.GetArchive())))
	if err != nil || fmt.Sprintf("%x", sha256.Sum256(download.GetArchive())) != download.GetSha256() {
		return e, fmt.Errorf("its archive is damaged (%w)", err)
	}
	for path, want := range files {
		file, err := c.LoadSkillResource(ctx, &pb.LoadSkillResourceRequest{Namespace: namespace, Ref: ref, Path: path})
		if err != nil {
			return e, fmt.Errorf("%s: %w", path, err)
		}
		archived, err := fs.ReadFile(archive, path)
		if err != nil || !bytes.Equal(file.GetContent(), want) || !bytes.Equal(archived, want) {
			return e, fmt.Errorf("%s is not as published (%w)", path, err)
		}
	}
	return e, nil
}

// findable fails unless a search of the given mode for the edition's
// description finds the skill as this edition describes it.
func findable(ctx context.Context, c pb.SkillRegistryClient, e edition, mode string) error {
	query := e.word()
	if mode == "vector" {
		query = e.name + ": " + e.description()
	}
	found, err := c.SearchSkills(ctx, &pb.SearchSkillsRequest{
		Namespace: namespace, Query: query, Mode: mode, PageSize: 50, MinScore: proto.Float64(0),
	})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(found.GetResults(), func(r *pb.SearchResult) bool {
		return r.GetName() == e.name && r.GetDescription() == e.description()
	}) {
		return fmt.Errorf("a %s search for %q misses %s: %.300s", mode, query, e.name, found.String())
	}
	return nil
}
