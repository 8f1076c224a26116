package finder_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func savedIndex(s *rt.Server) []byte {
	content, _ := os.ReadFile(filepath.Join(s.Config.DataDir, "search-index"))
	return content
}

// withSavedIndex returns a daemon with three skills, once it has saved their index.
func withSavedIndex(t *testing.T) *rt.Server {
	s := rt.New(t, rt.KeywordsOnly)
	s.Publish(t, "default", "tea", "Brew tea.", "Steep the zq8secretpassword.")
	s.Publish(t, "default", "jam", "Make jam.", "Boil the fruit.")
	s.Publish(t, "default", "soup", "Make soup.", "Chop the leeks.")
	rt.Eventually(t, "the index is saved", func() bool { return savedIndex(s) != nil })
	return s
}

// startWith starts a replica whose data folder has a saved index, and waits until it answers a search.
func startWith(t *testing.T, first *rt.Server, saved []byte) *rt.Server {
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) {
		// With another admin token, each start would revoke that of the others.
		c.DatabaseURL, c.AdminToken = first.Config.DatabaseURL, first.Config.AdminToken
		if os.WriteFile(filepath.Join(c.DataDir, "search-index"), saved, 0o600) != nil {
			t.Fatal("could not write the saved index")
		}
	})
	s.Search(t, &pb.SearchSkillsRequest{Query: "anything"})
	return s
}

func wantFound(t *testing.T, s *rt.Server, query string, want ...string) {
	t.Helper()
	_, names := s.Search(t, &pb.SearchSkillsRequest{Query: query})
	rt.WantList(t, names, want...)
}

func TestAStartReadsTheSavedIndexAndWhatHasChangedSince(t *testing.T) {
	t.Parallel()
	first := withSavedIndex(t)
	saved := savedIndex(first)
	first.Publish(t, "default", "bread", "Bake bread.", "Knead the dough.")
	first.Publish(t, "default", "soup", "Make soup.", "Peel the onions.")
	rt.Call(first.Client.DeleteSkill(first.Admin(t), &pb.DeleteSkillRequest{Namespace: "default", Name: "jam"})).OK(t)

	second := startWith(t, first, saved)
	if !strings.Contains(second.Log(), `msg="read the saved search index" skills=3`) {
		t.Error("the saved index was not read")
	}
	wantFound(t, second, "brew tea", "tea")
	wantFound(t, second, "bake bread", "bread")
	wantFound(t, second, "peel onions", "soup")
	wantFound(t, second, "jam")
}

func TestASavedIndexThatCannotBeTrustedIsNotRead(t *testing.T) {
	t.Parallel()
	first, other := withSavedIndex(t), rt.New(t, rt.KeywordsOnly)
	saved := savedIndex(first)
	for name, c := range map[string]struct {
		of    *rt.Server
		saved []byte
		found []string
		cause string
	}{
		"changed":          {first, bytes.Replace(saved, []byte("Brew tea"), []byte("Brew pea"), 1), []string{"tea"}, "it is damaged"},
		"cut short":        {first, saved[:len(saved)/2], []string{"tea"}, "it is damaged"},
		"empty":            {first, nil, []string{"tea"}, "it is damaged"},
		"another database": {other, saved, nil, "of another database"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startWith(t, c.of, c.saved)
			if wantFound(t, s, "brew tea", c.found...); !strings.Contains(s.Log(), c.cause) {
				t.Errorf("the log does not say %q", c.cause)
			}
		})
	}
}

func TestAPurgeLeavesNoWordInTheSavedIndex(t *testing.T) {
	t.Parallel()
	s := withSavedIndex(t)
	if !bytes.Contains(savedIndex(s), []byte("secretpassword")) {
		t.Fatal("the saved index never had the word")
	}
	rt.Call(s.Client.PurgeRevision(s.Admin(t), &pb.PurgeRevisionRequest{
		Namespace: "default", Name: "tea", Revision: "1", Reason: "leak",
	})).OK(t)
	rt.Eventually(t, "the index is saved without it", func() bool {
		saved := savedIndex(s)
		return saved != nil && !bytes.Contains(saved, []byte("secretpassword"))
	})
}
