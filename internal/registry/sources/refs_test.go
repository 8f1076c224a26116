package sources_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestABranchNeverMovesASourceThatIsPinnedToATag(t *testing.T) {
	for _, scheme := range []string{"http", "file"} {
		t.Run(scheme, func(t *testing.T) {
			repo := rt.NewRepository(t)
			if scheme == "file" {
				repo.URL = "file://" + repo.Dir
			}
			tm := newTeam(t, repo)
			repo.Commit(tea("released"))
			repo.Git("tag", "--annotate", "--message=v1", "v1")
			tm.found(tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Ref: "v1"}), "1 published")

			repo.Commit(tea("unreleased"))
			repo.Git("branch", "v1")
			tm.sync("up")
			tm.Serves("tea", "released")
			tm.found(tm.add(&pb.CreateSourceRequest{Name: "later", Url: repo.URL, Ref: "v1", Prefix: "later"}), "1 published")
			tm.Serves("later-tea", "released")

			repo.Git("tag", "--delete", "v1")
			tm.fails(tm.sync("up"), `the tag "v1"`, "refs/heads/v1")
			tm.fails(tm.edit(&pb.UpdateSourceRequest{Name: "up", Every: new("2h")}), `the tag "v1"`)
			tm.Serves("tea", "released")
			tm.edit(&pb.UpdateSourceRequest{Name: "up", Ref: new("refs/heads/v1")})
			tm.Serves("tea", "unreleased")
		})
	}
}

func TestATagNeverMovesASourceThatFollowsABranch(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	old := repo.Commit(tea("old"))
	repo.Commit(tea("one"))
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Ref: "main"})
	repo.Commit(tea("two"))
	repo.Git("tag", "main", old)
	tm.sync("up")
	tm.Serves("tea", "two")

	// An earlier release did not record which of the two the source followed.
	tm.Exec(`UPDATE git_sources SET followed_ref = ''`)
	tm.fails(tm.sync("up"), "both a tag and a branch", "refs/heads/main", "refs/tags/main")
	tm.Serves("tea", "two")
}

func TestABranchNamedLikeACommitMovesNoSource(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	pinned := repo.Commit(tea("released"))
	repo.Git("update-ref", "refs/heads/"+pinned, repo.Commit(tea("unreleased")))
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Ref: pinned})
	tm.Serves("tea", "released")
}
