package ingest

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// The format's bounds on two fields. ADK Go counts them in bytes.
const (
	maxDescription   = 1024
	maxCompatibility = 500
)

// textKeys are the keys of the format that hold text, in the order written.
// With "metadata" they are all that it has.
var textKeys = []string{"name", "description", "license", "compatibility", "allowed-tools"}

func isSpecKey(key string) bool { return key == "metadata" || slices.Contains(textKeys, key) }

// The warnings that mean a skill's name is not as its author wrote it.
const (
	codeNameTidied     = "name-tidied"
	codeNameFromFolder = "name-from-folder"
)

// NameIsAsWritten reports whether a package's name is exactly the one in its frontmatter.
func NameIsAsWritten(pkg *skill.Package) bool {
	return !slices.ContainsFunc(pkg.Warnings, func(w skill.Warning) bool {
		return w.Code == codeNameTidied || w.Code == codeNameFromFolder
	})
}

// FromCollected completes a package from files that a [filetree.Collector] has gathered and checked, by
// reading the SKILL.md among them. notes are the warnings so far. Other callers want [FromFiles].
func FromCollected(files []skill.File, opts Options, notes problem.Warnings) (*skill.Package, error) {
	at := slices.IndexFunc(files, func(f skill.File) bool { return f.Path == skill.InstructionsFile })
	if at < 0 {
		return nil, faultAt(0, "is a link to a folder, not a file")
	}
	warnAboutFiles(&notes, files)
	if isLFSPointer(files[at].Content) {
		return nil, faultAt(0, lfsPointerMessage)
	}
	text, oddity, err := readSkillMD(files[at].Content)
	if err != nil {
		return nil, err
	}
	if oddity != "" {
		notes.Add("encoding", skill.InstructionsFile, 0, "%s, which strict clients cannot read; the portable copy is plain UTF-8", oddity)
	}
	s, err := split(text)
	if err != nil {
		return nil, err
	}
	if s.looseFence != 0 {
		notes.Add("loose-fence", skill.InstructionsFile, s.looseFence,
			"strict clients need the first --- at the very top, and each --- followed directly by a line end")
	}
	h, err := parseHeader(s, opts.Limits, &notes)
	if err != nil {
		return nil, err
	}
	h.keepAsWritten()

	pkg := &skill.Package{Frontmatter: h.values, Instructions: s.instructions(), Files: files}
	if pkg.Examples, err = exampleRequests(files); err != nil {
		return nil, err
	}
	if pkg.Description, err = h.description(); err != nil {
		return nil, err
	}
	if pkg.Name, pkg.DisplayName, err = h.name(opts); err != nil {
		return nil, err
	}
	h.warnOfDepartures()
	if pkg.Instructions == "" {
		notes.Add("empty-body", skill.InstructionsFile, 0, "has no instructions after the frontmatter")
	}
	strict := oddity == "" && s.looseFence == 0 && h.values["name"] == any(pkg.Name) && h.readsAlikeEverywhere(s.header)
	h.values["name"], h.values["description"] = pkg.Name, pkg.Description
	if !strict {
		pkg.Portable = portable(h.values, s.body)
	}
	pkg.Warnings = notes
	return pkg, nil
}

// keepAsWritten undoes YAML's reading of True and the like where text is meant.
func (h *header) keepAsWritten() {
	for _, name := range textKeys {
		if _, isBool := h.values[name].(bool); isBool {
			if _, value := h.field(name); value != nil {
				h.values[name] = value.Value
			}
		}
	}
}

func (h *header) warn(code, key, format string, args ...any) {
	h.notes.Add(code, skill.InstructionsFile, h.line(key), format, args...)
}

// text returns a top-level value that must be text if it is anything.
func (h *header) text(key string) (string, error) {
	if structured(h.values[key]) {
		return "", faultAt(h.line(key), "%s must be text, not a list or a map; put it in quotes", key)
	}
	return trim(h.values.Text(key)), nil
}

func (h *header) description() (string, error) {
	description, err := h.text("description")
	if err != nil {
		return "", err
	}
	if description == "" {
		return "", faultAt(h.line("description"), "description is missing or blank%s; say what the skill does and when to use it",
			h.misspelling("description"))
	}
	if key, value := h.field("description"); key != nil && value.Style == 0 && key.LineComment+value.LineComment != "" {
		h.warn("description-comment", "description", `YAML drops the description from " #" on, as a comment; put it in quotes to keep it`)
	} else if key != nil && value.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(value.Tag, "!!") {
		h.warn("description-comment", "description",
			"YAML drops the description's first word, %.80q, as a tag; put it in quotes to keep it", value.Tag)
	}
	return description, nil
}

// misspelling points at a key that differs from the wanted one only in case.
func (h *header) misspelling(wanted string) string {
	for _, key := range slices.Sorted(maps.Keys(h.values)) {
		if key != wanted && strings.EqualFold(key, wanted) {
			return " (keys are lower case, so " + key + " is another key)"
		}
	}
	return ""
}

var (
	doublePlus    = regexp.MustCompile(`([A-Za-z])\+\+`)
	closingSymbol = regexp.MustCompile(`[A-Za-z][#♯+](?:[^\pL]|$)`)
	symbolWords   = strings.NewReplacer("#", "sharp", "♯", "sharp", "+", "-plus")
)

// SpellSymbols writes out the symbols that end words such as C++, C# and A+.
// Tidying would drop them, and give different skills one name.
func SpellSymbols(name string) string {
	return closingSymbol.ReplaceAllStringFunc(doublePlus.ReplaceAllString(name, "${1}pp"), symbolWords.Replace)
}

// ParseName turns a name as someone wrote it into a skill's name.
func ParseName(written string) (string, error) { return skill.ParseName(SpellSymbols(written)) }

// name settles the skill's name, and keeps the author's where that differs.
func (h *header) name(opts Options) (name, display string, err error) {
	written, err := h.text("name")
	switch {
	case opts.Name != "":
		if name, err = ParseName(opts.Name); written == "" {
			h.warn("name-missing", "name", "name is missing; the portable copy has the name %q, which was given when publishing", name)
		}
	case err == nil:
		name, err = h.ownName(written, opts.Folder)
	}
	if err != nil {
		return "", "", err
	}
	if !skill.PortableName(name) {
		h.warn("name-not-portable", "name", "ADK cannot load a skill named %q; it needs ASCII letters, digits and hyphens", name)
	}
	if written != name {
		display = written
	}
	return name, display, nil
}

func (h *header) ownName(written, folder string) (string, error) {
	if !utf8.ValidString(folder) {
		folder = ""
	}
	if written == "" && folder == "" {
		return "", faultAt(h.line("name"), "name is missing%s, and there is no folder to take it from", h.misspelling("name"))
	}
	source := written
	if written == "" {
		source = folder
	}
	name, err := ParseName(source)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return "", faultAt(h.line("name"), "%s; change it, or rename the skill as you publish or import it", refusal.Message)
	}
	switch {
	case written == "":
		h.warn(codeNameFromFolder, "name", "name is missing; took %q from the folder", name)
		return name, nil
	case !skill.PortableName(name) && skill.PortableName(folder):
		h.warn(codeNameFromFolder, "name", "ADK cannot load the name %.80q; took %q from the folder", written, folder)
		return folder, nil
	case name != written:
		h.warn(codeNameTidied, "name", "the name %.80q became %q: names are lower-case letters, digits and single hyphens", written, name)
	}
	if folder != "" && skill.Tidy(SpellSymbols(folder)) != name {
		h.warn("name-differs-from-folder", "name", "the skill is named %q, not %.80q like its folder", name, folder)
	}
	return name, nil
}

func (h *header) warnOfDepartures() {
	for _, field := range []struct {
		key   string
		limit int
	}{{"description", maxDescription}, {"compatibility", maxCompatibility}} {
		if text := flatText(h.values, field.key); len(text) > field.limit {
			h.warn(field.key+"-too-long", field.key,
				"%s has %d characters in %d bytes; it is kept whole, but the portable copy is cut to %d bytes",
				field.key, utf8.RuneCountInString(text), len(text), field.limit)
		}
	}
	for _, key := range textKeys {
		if structured(h.values[key]) && key != "name" {
			h.warn("structured-value", key, "%s should be one string; the portable copy joins it into one", key)
		}
	}
	metadata, isMap := h.values["metadata"].(map[string]any)
	if !isMap && h.values["metadata"] != nil {
		h.warn("structured-value", "metadata", "metadata should be a map; the portable copy puts it in one")
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if _, isList := metadata[key].([]any); key == additionalTools && !isList {
			h.warn("structured-value", "metadata", "metadata.%s should be a list of tool names; the portable copy makes it one", key)
		} else if key != additionalTools && structured(metadata[key]) {
			h.warn("structured-value", "metadata", "metadata %.80q should be text; the portable copy holds it as JSON", key)
		}
	}
	if unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(h.values)), isSpecKey); len(unknown) > 0 {
		h.warn("unknown-keys", unknown[0],
			"keys that are not in the Agent Skills format are kept, and move under metadata in the portable copy: %s",
			problem.Listed(unknown))
	}
}

func structured(value any) bool {
	switch value.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}
