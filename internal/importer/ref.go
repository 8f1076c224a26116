package importer

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/repo/git"
)

var (
	commitID      = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)
	wholeCommitID = regexp.MustCompile(`^(?:[0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
)

// fetchedBranches is where a fetch of the whole repository puts its branches.
const fetchedBranches = "refs/remotes/source/"

// fetchCommit fetches what a ref means into the repository at dir, and returns its commit.
func fetchCommit(ctx context.Context, remote, ref, dir string) (string, error) {
	// A short ID is not asked for by name, since the server would answer with a branch of that name.
	if !commitID.MatchString(ref) || wholeCommitID.MatchString(ref) {
		_, err := git.Run(ctx, dir, "fetch", "--quiet", "--no-tags", "--depth=1", "--", remote, ref)
		if err == nil {
			if commit := commitOf(ctx, dir, "FETCH_HEAD"); commit != "" {
				return commit, nil
			}
			return "", fmt.Errorf("the repository has no commit %s", ref)
		}
		if !commitID.MatchString(ref) {
			return "", err
		}
	}
	// Servers send no commit by a short ID, and some send none by a full one.
	_, err := git.Run(ctx, dir, "fetch", "--quiet", "--update-shallow", "--", remote,
		"+refs/heads/*:"+fetchedBranches+"*", "+refs/tags/*:refs/tags/*")
	if err != nil {
		return "", err
	}
	return findCommit(ctx, dir, ref)
}

// findCommit returns the commit that a ref of hex digits means: the one whose ID starts with
// them, or that of the tag or branch with that name. It refuses a ref that could mean two.
func findCommit(ctx context.Context, dir, ref string) (string, error) {
	objects, err := git.Run(ctx, dir, "rev-parse", "--disambiguate="+strings.ToLower(ref))
	if err != nil {
		return "", err
	}
	spellings := map[string]string{} // By commit.
	for object := range strings.FieldsSeq(objects) {
		if commit := commitOf(ctx, dir, object); commit != "" {
			spellings[commit] = commit
		}
	}
	if !wholeCommitID.MatchString(ref) {
		if commit := commitOf(ctx, dir, "refs/tags/"+ref); commit != "" {
			spellings[commit] = "refs/tags/" + ref
		} else if commit := commitOf(ctx, dir, fetchedBranches+ref); commit != "" {
			spellings[commit] = "refs/heads/" + ref
		}
	}
	if len(spellings) > 1 {
		return "", fmt.Errorf("the ref %s is ambiguous; give one of %s", ref, strings.Join(slices.Sorted(maps.Values(spellings)), ", "))
	}
	for commit := range spellings {
		return commit, nil
	}
	return "", fmt.Errorf("the repository has no commit %s", ref)
}

// commitOf returns the commit that a name stands for, or "" if there is none.
func commitOf(ctx context.Context, dir, name string) string {
	commit, err := git.Run(ctx, dir, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	if err != nil {
		return ""
	}
	return commit
}
