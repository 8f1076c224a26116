package scan

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

var disguisedRule = rule{
	name:     "unreadable-script",
	severity: skill.High,
	fix:      "Save the file as UTF-8 without NUL bytes: an editor shows one thing, and a shell would run another.",
}

var oversizeRule = rule{
	name:     disguisedRule.name,
	severity: skill.Medium,
	fix:      "Split the script, or move its data into other files, so that a reviewer is shown its changes.",
}

// MaxReviewedBytes is the largest file that a diff shows. It is the default limit
// of a SKILL.md, which must always show.
const MaxReviewedBytes = 1 << 20

var (
	// windowsScripts are often saved as UTF-16, which their interpreters read.
	windowsScripts = []string{".ps1", ".psm1", ".psd1", ".vbs", ".bat", ".cmd", ".reg"}
	otherScripts   = []string{
		".sh", ".bash", ".zsh", ".ksh", ".fish", ".command", ".py", ".rb", ".pl", ".php", ".js", ".mjs", ".cjs", ".ts",
	}

	// narrowWords matches ASCII words at one byte a letter, which real UTF-16
	// forms only by a very rare chance.
	narrowWords = regexp.MustCompile(`[a-z]{2} [ -~\n]{10}`)
	// startsWithWords matches a file whose first lines are text, with words in them.
	startsWithWords = regexp.MustCompile(`\A[\t\n\r -~]*[a-z]{2} [\t -~]*\r?\n`)
)

// disguise says why a file that could be run as a script does not show as the
// text that would run. It is empty for ordinary text, for pictures and the like,
// and for a compiled program or an archive, which have findings of their own.
func disguise(f skill.File) string {
	extension := strings.ToLower(path.Ext(f.Path))
	named := slices.Contains(otherScripts, extension)
	runnable := extension == "" && (f.Executable || strings.HasPrefix(f.Path, "scripts/"))
	if text.IsUTF16(f.Content) && (named || runnable || narrowWords.Match(f.Content)) {
		return "starts with a UTF-16 byte order mark, which a shell ignores"
	}
	if _, readable := text.Readable(f.Content); readable {
		return ""
	}
	// A shell runs what follows a format's magic bytes too, so they excuse no script.
	script := isScript(f) || extension != ".pdf" && mostlyASCII(f.Content)
	if script || opaqueFormatOf(f) == nil && (extension == "" || startsWithWords.Match(f.Content)) {
		return "holds NUL or other bytes that are not text, which a shell passes over"
	}
	return ""
}

// isScript reports whether a file's name or first line says that it is a script.
func isScript(f skill.File) bool {
	extension := strings.ToLower(path.Ext(f.Path))
	return slices.Contains(otherScripts, extension) || slices.Contains(windowsScripts, extension) ||
		bytes.HasPrefix(f.Content, []byte("#!"))
}

// readability reports a file that a reviewer cannot read.
func (r *report) readability(f skill.File) {
	if format := opaqueFormatOf(f); format != nil {
		r.add(format.rule, 0, "the file is %s, whose contents cannot be checked", format.name)
	}
	if why := disguise(f); why != "" {
		r.add(disguisedRule, 0, "the file %s", why)
	} else if len(f.Content) > MaxReviewedBytes && isScript(f) {
		r.add(oversizeRule, 0, "the script is over %d bytes, so no diff shows it", MaxReviewedBytes)
	}
}

// mostlyASCII reports whether content is text but for a few bytes.
func mostlyASCII(content []byte) bool {
	other := 0
	for _, b := range content {
		if (b < ' ' || b > '~') && b != '\n' && b != '\r' && b != '\t' {
			if other++; other*10 > len(content) {
				return false
			}
		}
	}
	return true
}

// ReviewText returns a file as a reviewer should be shown it, if it has any text.
// A disguised script is given as a shell reads it, followed by what an agent that
// loads it gets, and the note says so.
func ReviewText(f skill.File) (content, note string, isText bool) {
	content, isText = text.Readable(f.Content)
	why := disguise(f)
	if why == "" {
		return content, "", isText
	}
	shown := text.AsShellReads(f.Content)
	if isText {
		shown += "\n\n---- the same bytes, read as UTF-16 ----\n" + content
	}
	return shown, "the file " + why + "; it is shown as a shell reads it", true
}
