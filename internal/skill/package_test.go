package skill

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

func TestDigestFollowsTheDocumentedManifest(t *testing.T) {
	manifest := fmt.Sprintf("skillreg-manifest-v1\n%x - SKILL.md\x00%x x scripts/a\x00", sha256.Sum256([]byte("text")), sha256.Sum256(nil))
	want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(manifest)))
	if got := Digest([]File{{Path: "scripts/a", Executable: true}, {Path: "SKILL.md", Content: []byte("text")}}); got != want {
		t.Errorf("digest = %s, want %s", got, want)
	}
}

func TestRenderedLeavesTheAuthorsFilesAlone(t *testing.T) {
	pkg := Package{
		Files: []File{
			{Path: "SKILL.md", Content: []byte("authored")}, {Path: "a/SKILL.md", Content: []byte("inner")},
		}, Portable: []byte("portable"),
	}
	portable, authored := pkg.Rendered(Portable), pkg.Rendered(Authored)
	if got := fmt.Sprintf("%s %s %s", portable[0].Content, portable[1].Content, authored[0].Content); got != "portable inner authored" {
		t.Errorf("contents = %s", got)
	}
}
