package signature

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file reads the inside of a signature: an in-toto statement that lists files by their hashes.

const (
	// maxListed bounds the files or shards of one statement, and the paths that it ignores.
	maxListed     = 10_000
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://model_signing/signature/v1.0"
	// earlyPredicateType lists the files as the statement's subjects.
	earlyPredicateType = "https://model_signing/Digests/v0.1"
)

// gitPaths are ignored by model-signing whatever a statement says.
var gitPaths = []string{".git", ".gitattributes", ".github", ".gitignore"}

type statement struct {
	Type    string `json:"_type"`
	Subject []struct {
		Name   string `json:"name"`
		Digest struct {
			SHA256 string `json:"sha256"`
		} `json:"digest"`
	} `json:"subject"`
	PredicateType string `json:"predicateType"`
	Predicate     struct {
		Serialization struct {
			Method      string   `json:"method"`
			HashType    string   `json:"hash_type"`
			ShardSize   float64  `json:"shard_size"` // It is written as 1000.0.
			IgnorePaths []string `json:"ignore_paths"`
		} `json:"serialization"`
		Resources []resource `json:"resources"`
	} `json:"predicate"`
}

// resource is a file or, with ":START:END" after its path, a shard of one.
type resource struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// manifest is what a signer vouches for.
type manifest struct {
	// files has, by path, the hash of each of a file's resources by its name.
	files map[string]map[string]string
	// shardSize is 0 if files are hashed whole.
	shardSize int
	ignored   map[string]bool
}

func parseManifest(payload []byte) (*manifest, error) {
	var st statement
	if err := json.Unmarshal(payload, &st); err != nil {
		return nil, fmt.Errorf("does not hold an in-toto statement: %w", err)
	}
	resources, err := st.resources()
	if err != nil {
		return nil, err
	}
	how := st.Predicate.Serialization
	if len(resources) > maxListed || len(how.IgnorePaths) > maxListed {
		return nil, fmt.Errorf("lists more than the limit of %d files", maxListed)
	}
	m := &manifest{files: map[string]map[string]string{}, ignored: map[string]bool{}}
	if how.Method == "shards" {
		m.shardSize = int(min(max(how.ShardSize, 1), 1<<30)) // No file is larger.
	}
	for _, ignored := range slices.Concat(gitPaths, how.IgnorePaths) {
		m.ignored[path.Clean(ignored)] = true
	}
	for _, r := range resources {
		file := r.Name
		if parts := strings.Split(r.Name, ":"); m.shardSize > 0 && len(parts) > 2 {
			file = strings.Join(parts[:len(parts)-2], ":")
		}
		if m.files[file] == nil {
			m.files[file] = map[string]string{}
		}
		if _, listed := m.files[file][r.Name]; listed {
			return nil, fmt.Errorf("lists %.200q twice", r.Name)
		}
		m.files[file][r.Name] = strings.ToLower(r.Digest)
	}
	return m, nil
}

func (st *statement) resources() (resources []resource, err error) {
	how := st.Predicate.Serialization
	switch {
	case st.Type != statementType:
		return nil, fmt.Errorf("holds a statement of the type %.80q, not %s", st.Type, statementType)
	case st.PredicateType == earlyPredicateType:
		for _, s := range st.Subject {
			resources = append(resources, resource{s.Name, s.Digest.SHA256})
		}
		return resources, nil
	case st.PredicateType != predicateType:
		return nil, fmt.Errorf("has the predicate type %.80q, not %s", st.PredicateType, predicateType)
	case how.Method != "files" && how.Method != "shards":
		return nil, fmt.Errorf("lists files by the method %.40q, which is not known", how.Method)
	case how.HashType != "sha256" && !strings.HasPrefix(how.HashType, "sha256-sharded-"):
		return nil, fmt.Errorf("hashes files with %.40q, and only sha256 can be verified", how.HashType)
	}
	all := sha256.New()
	for _, r := range st.Predicate.Resources {
		digest, err := hex.DecodeString(r.Digest)
		if err != nil {
			return nil, fmt.Errorf("has a hash of %.200q that is not hexadecimal", r.Name)
		}
		all.Write(digest)
	}
	if len(st.Subject) != 1 || st.Subject[0].Digest.SHA256 != hex.EncodeToString(all.Sum(nil)) {
		return nil, errors.New("has a list of files that its own subject does not match")
	}
	return st.Predicate.Resources, nil
}

// compare returns the files for which the manifest does not vouch, gravest first.
func (m *manifest) compare(files []skill.File) []skill.UnvouchedFile {
	var changed, missing, added, ignored []skill.UnvouchedFile
	unseen := maps.Clone(m.files)
	for _, f := range files {
		delete(unseen, f.Path)
		switch _, listed := m.files[f.Path]; {
		case m.vouchesFor(f):
		case listed:
			changed = append(changed, skill.UnvouchedFile{Path: f.Path, Problem: skill.FileChanged})
		case m.ignores(f.Path):
			ignored = append(ignored, skill.UnvouchedFile{Path: f.Path, Problem: skill.FileIgnored})
		default:
			added = append(added, skill.UnvouchedFile{Path: f.Path, Problem: skill.FileAdded})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unseen)) {
		missing = append(missing, skill.UnvouchedFile{Path: storable(name), Problem: skill.FileMissing})
	}
	return slices.Concat(changed, missing, added, ignored)
}

func (m *manifest) vouchesFor(f skill.File) bool {
	hashes := m.files[f.Path]
	if m.shardSize == 0 {
		return hashes[f.Path] == skill.HashBytes(f.Content)
	}
	start, shards := 0, 0 // An empty file has no shards, and so is never listed.
	for shard := range slices.Chunk(f.Content, m.shardSize) {
		if hashes[fmt.Sprintf("%s:%d:%d", f.Path, start, start+len(shard))] != skill.HashBytes(shard) {
			return false
		}
		start, shards = start+len(shard), shards+1
	}
	return shards == len(hashes)
}

func (m *manifest) ignores(file string) bool {
	for ; !m.ignored[file]; file = path.Dir(file) {
		if file == "." {
			return false
		}
	}
	return true
}
