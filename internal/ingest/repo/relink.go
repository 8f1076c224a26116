package repo

import (
	"fmt"
	"path"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// CodeFilesCarried is the warning that files were copied into a skill, or its paths rewritten.
const CodeFilesCarried = "files-carried"

// assemble gives the carried files their paths, and rewrites the mentions.
func (c *carrier) assemble() ([]skill.File, error) {
	home := c.placeCarried()
	var rewritten []string
	for _, doc := range c.docs {
		if f := &c.files[doc.file]; doc.edits != nil {
			if text := c.rewrite(doc); text != doc.text {
				c.bytes += int64(len(text) - len(f.Content))
				f.Content, rewritten = []byte(text), append(rewritten, f.Path)
				if err := c.room.CheckFileSize(f.Path, int64(len(text))); err != nil {
					return nil, err
				}
			}
		}
	}
	if c.bytes > c.room.TotalBytes {
		return nil, problem.OverLimit("the package is larger than the limit of %s", problem.ByteSize(c.room.TotalBytes))
	}
	origins := make([]string, len(c.carried))
	for i, n := range c.carried {
		if err := c.room.CheckPath(c.files[c.own+i].Path); err != nil {
			return nil, err
		}
		origins[i] = n.PathFrom(c.dir)
	}
	files, err := filetree.Distinct(c.files)
	switch {
	case err != nil:
	case len(origins) > 0:
		c.notes.Add(CodeFilesCarried, "", 0, "carried %s into %s/, and rewrote the paths in %s",
			problem.Listed(origins), home, problem.Listed(rewritten))
	case rewritten != nil:
		c.notes.Add(CodeFilesCarried, "", 0, "rewrote paths in %s that left the skill's folder only to come back",
			problem.Listed(rewritten))
	}
	return files, err
}

// placeCarried gives each carried file a path, and returns the folder that has
// them all. They lie as in the source, so that scripts still find one another.
// Paths start at the lowest folder that holds them and the skill, so they are the
// same however much of the repository is being read.
func (c *carrier) placeCarried() (home string) {
	taken := make(map[string]bool, len(c.has))
	for name := range c.has {
		taken[filetree.Folded(name)] = true
	}
	// free numbers a name until no file or folder of the package has it.
	free := func(name string) string {
		ext := path.Ext(name)
		stem := strings.TrimSuffix(name, ext)
		for i := 2; taken[filetree.Folded(name)]; i++ {
			name = fmt.Sprintf("%s-%d%s", stem, i, ext)
		}
		taken[filetree.Folded(name)] = true
		return name
	}
	top := c.dir
	for _, n := range c.carried {
		for !n.Within(top) {
			top = top.Parent
		}
	}
	home = free(ingest.CarriedFolder)
	for i, n := range c.carried {
		name := strings.Map(linkSafe, n.PathFrom(top))
		if filetree.IsInstructionsName(n.Name) {
			// Under its own name, agents would take it for one more installed skill.
			name = path.Join(path.Dir(name), "instructions.md")
		}
		c.files[c.own+i].Path = free(home + "/" + name)
	}
	return home
}

// linkSafe replaces the characters that would need escaping in a link or a command.
func linkSafe(r rune) rune {
	if endsWord(r) || strings.ContainsRune("#?%:$&!{}", r) {
		return '-'
	}
	return r
}

// rewrite returns a document's text with each mention leading to its target.
func (c *carrier) rewrite(doc *markdown) string {
	var out strings.Builder
	done := 0
	for _, e := range doc.edits {
		to := e.target.PathFrom(c.dir)
		if at, ok := c.places[e.target]; ok {
			to = c.files[at].Path
		}
		if !e.fromTop {
			to = filetree.Relative(path.Dir(c.files[doc.file].Path), to)
		}
		if e.anchor == fromFile && to == e.path {
			continue
		}
		if e.isLink {
			to = strings.ReplaceAll(to, " ", "%20") // The skill's own files keep their names.
		} else if e.target.Executable && !strings.Contains(to, "/") {
			to = "./" + to // A shell would look for a bare name on its PATH.
		}
		out.WriteString(doc.text[done:e.start] + to)
		done = e.end
	}
	return out.String() + doc.text[done:]
}
