package scan

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/text"
)

var disguisedRule = rule{
	name:     "unreadable-script",
	severity: skill.High,
	fix:      "Save the file as UTF-8 without NUL bytes: an editor shows one thing, and a shell would run another.",
}

var (
	// windowsScripts are often saved as UTF-16, which their interpreters read.
	windowsScripts = []string{".ps1", ".psm1", ".psd1", ".vbs", ".bat", ".cmd", ".reg"}
	otherScripts   = []string{".sh", ".bash", ".zsh", ".ksh", ".fish", ".command", ".py", ".rb", ".pl", ".php", ".js", ".mjs", ".cjs", ".ts"}

	// narrowWords matches ASCII words at one byte a letter, which real UTF-16
	// forms only by a very rare chance.
	narrowWords = regexp.MustCompile(`[a-z]{2} [ -~\n]{10}`)
)

// disguise says why a file that could be run as a script does not show as the
// text that would run. It is empty for ordinary text, and for pictures and the like.
func disguise(f skill.File) string {
	extension := strings.ToLower(path.Ext(f.Path))
	script := slices.Contains(otherScripts, extension) || extension == "" && (f.Executable || strings.HasPrefix(f.Path, "scripts/"))
	if text.IsUTF16(f.Content) && (script || narrowWords.Match(f.Content)) {
		return "starts with a UTF-16 byte order mark, which a shell ignores"
	}
	if _, readable := text.Readable(f.Content); readable {
		return ""
	}
	if script || slices.Contains(windowsScripts, extension) || bytes.HasPrefix(f.Content, []byte("#!")) || extension != ".pdf" && mostlyASCII(f.Content) {
		return "holds NUL or other bytes that are not text, which a shell passes over"
	}
	return ""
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
	if why == "" || opaqueFormatOf(f) != nil && !mostlyASCII(f.Content) { // A compiled program has a finding of its own.
		return content, "", isText
	}
	shown := text.AsShellReads(f.Content)
	if isText {
		shown += "\n\n---- the same bytes, read as UTF-16 ----\n" + content
	}
	return shown, "the file " + why + "; it is shown as a shell reads it", true
}
