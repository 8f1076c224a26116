package importer

import "testing"

func TestOneRepositoryHasOneIdentity(t *testing.T) {
	t.Parallel()
	for _, remote := range []string{
		"https://example.com/acme/skills", "https://token@example.com/acme/skills.git/", "https://me:p@ss@example.com/acme/skills",
		"https://me:pa/s#s@example.com/acme/skills", "git@example.com:acme/skills.git", "ssh://git@example.com/acme/skills.git",
	} {
		if got := (Source{Repository: publicURL(remote), subfolder: "a/"}).Identity("./b/"); got != "example.com/acme/skills#a/b" {
			t.Errorf("%s is known as %s", remote, got)
		}
	}
}
