package ingest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// Inline is a skill given as fields instead of files.
type Inline struct {
	Name, Description, Instructions string
	// Frontmatter holds the other keys, as decoded from JSON.
	Frontmatter map[string]any
	// Files are those beside SKILL.md.
	Files []skill.File
}

// FromInline writes a SKILL.md from the fields and reads it like any other, so
// the same rules hold. Lines in refusals and warnings are that file's.
func FromInline(in Inline, opts Options) (*skill.Package, error) {
	opts.Limits = opts.Limits.OrDefaults()
	for _, f := range in.Files {
		if filetree.IsInstructionsName(strings.TrimPrefix(filetree.Slashed(f.Path), "./")) {
			return nil, problem.Refuse("an inline skill's SKILL.md is written from its fields; "+
				"leave it out of the files, or upload an archive").At(problem.Shown(f.Path), 0)
		}
	}
	values := map[string]any{}
	maps.Copy(values, in.Frontmatter)
	for _, field := range [][2]string{{"name", in.Name}, {"description", in.Description}} {
		key, text := field[0], field[1]
		if text == "" {
			continue
		}
		if other, given := values[key]; given && other != any(text) {
			return nil, problem.Refuse("%s is given twice, as a field and in the frontmatter, with different values", key)
		}
		values[key] = text
	}
	if values["description"] == nil {
		values["description"] = "" // So that the refusal is about the description.
	}

	w := yamlWriter{limits: opts.Limits, out: []byte(fence)}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(key string) bool { return slices.Contains(textKeys, key) })
	if err := w.writeMap(values, slices.Concat(textKeys, others), 0); err != nil {
		return nil, err
	}
	content := append(w.out, "\n"+fence+"\n"+in.Instructions...) //nolint:gocritic // The writer is finished with.
	if in.Instructions != "" && !strings.HasSuffix(in.Instructions, "\n") {
		content = append(content, '\n')
	}
	return FromFiles(append([]skill.File{{Path: skill.InstructionsFile, Content: content}}, in.Files...), opts)
}

// yamlWriter writes JSON values as block YAML, quoted as the portable copy is,
// so that most inline skills need no second rendering.
type yamlWriter struct {
	limits Limits
	out    []byte
}

func (w *yamlWriter) writeMap(values map[string]any, keys []string, depth int) error {
	for _, key := range keys {
		if value, ok := values[key]; ok {
			if err := w.write(quoteKey(key)+":", value, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *yamlWriter) write(lead string, value any, depth int) error {
	if depth >= w.limits.FrontmatterDepth {
		return tooDeep(w.limits)
	}
	w.out = fmt.Appendf(w.out, "\n%*s%s", 2*depth, "", lead)
	switch v := value.(type) {
	case nil:
	case string:
		w.out = append(w.out, " "+quote(v)...)
	case float64:
		w.out = strconv.AppendFloat(append(w.out, ' '), v, 'f', -1, 64)
	case bool, int, int64, json.Number:
		w.out = fmt.Appendf(w.out, " %v", v)
	case map[string]any:
		if len(v) == 0 {
			w.out = append(w.out, " {}"...)
		}
		return w.writeMap(v, slices.Sorted(maps.Keys(v)), depth+1)
	case []any:
		if len(v) == 0 {
			w.out = append(w.out, " []"...)
		}
		for _, item := range v {
			if err := w.write("-", item, depth+1); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("inline frontmatter holds a %T, which is not a JSON value", value)
	}
	return nil
}
