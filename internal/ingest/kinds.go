package ingest

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// CodeLFSPointer is the warning that a file's content is missing, because Git
// LFS never fetched it.
const CodeLFSPointer = "lfs-pointer"

const lfsPointerMessage = "is a Git LFS pointer, not the file itself; " +
	"commit the file without LFS, or run git lfs pull and use that checkout"

var lfsPointerText = regexp.MustCompile(
	`^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-\S+ \S+\r?\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*$`)

func isLFSPointer(content []byte) bool {
	const longest = 1024 // By LFS's specification.
	return len(content) <= longest && lfsPointerText.Match(content)
}

var envTemplateWords = []string{"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "md"}

// IsEnvFile reports whether a file's name is that of someone's own settings,
// such as .env, .env.local or prod.env, and not of a template for them.
func IsEnvFile(name string) bool {
	name = strings.ToLower(name)
	if name != ".envrc" && !strings.HasPrefix(name, ".env.") && !strings.HasSuffix(name, ".env") {
		return false
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(envTemplateWords, word) })
}

var (
	noticeName = regexp.MustCompile(`^(?i:(?:third[-_]party[-_])?(?:notices?|licen[cs]es)|` +
		`copyright|authors|patents|(?:.*-)?ofl|.+-licen[cs]e)(?i:\.txt|\.md|\.rst)?$`)
)

// notForAgents are the paths, in lower case, of files that are written for
// people or for other programs.
var notForAgents = []string{
	"readme", "readme.md", "readme.txt", "changelog.md", "contributing.md", "code_of_conduct.md", "security.md",
	".gitignore", ".gitattributes", ".editorconfig", ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json",
	"agents/openai.yaml", skill.SignatureFile, skill.ExamplesFile,
}

// warnAboutFiles warns of files that will not serve as their author expects.
func warnAboutFiles(w *problem.Warnings, files []skill.File) {
	var instructions []byte
	if at := slices.IndexFunc(files, func(f skill.File) bool { return f.Path == skill.InstructionsFile }); at >= 0 {
		instructions = files[at].Content
	}
	var unreachable []string
	for _, f := range files {
		name := path.Base(f.Path)
		if isLFSPointer(f.Content) {
			w.Add(CodeLFSPointer, f.Path, 0, lfsPointerMessage)
		}
		if IsEnvFile(name) {
			w.Add("env-file", f.Path, 0, "may hold secrets, and whoever can load the skill can read it; pack the skill without it")
		}
		switch {
		case f.Path == skill.InstructionsFile, filetree.IsResource(f.Path), skill.IsLicenseFile(name), noticeName.MatchString(name):
		case slices.Contains(notForAgents, strings.ToLower(f.Path)) && !bytes.Contains(instructions, []byte(f.Path)):
		default:
			unreachable = append(unreachable, f.Path)
		}
	}
	if unreachable != nil {
		w.Add("files-outside-standard-folders", "", 0,
			"ADK reads files only in references/, assets/ and scripts/, so it will not see %s", problem.Listed(unreachable))
	}
}

// CarriedFolder is where a package keeps the files carried into it.
const CarriedFolder = "references/source"

// IsCarried reports whether a path within a package is one that carried files are given.
func IsCarried(path string) bool { return strings.HasPrefix(path, CarriedFolder) }
