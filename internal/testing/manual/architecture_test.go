package manual

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheArchitecturePageFitsTheTree(t *testing.T) {
	root := os.DirFS("../../..")
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, named := range regexp.MustCompile("`(internal/[^`]+)`").FindAllSubmatch(page, -1) {
		if _, err := fs.Stat(root, string(named[1])); err != nil {
			t.Errorf("the page names %s, which does not exist", named[1])
		}
	}
	for _, parent := range []string{"internal", "internal/registry"} {
		entries, err := fs.ReadDir(root, parent)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			if folder := parent + "/" + entry.Name(); entry.IsDir() && !strings.Contains(string(page), "| `"+folder+"` |") {
				t.Errorf("the page has no row for %s", folder)
			}
		}
	}
}
