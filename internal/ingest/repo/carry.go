package repo

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// The limits on carrying, for one package.
const (
	maxCarried  = 200
	maxMentions = 10_000
	// maxRefusals is how many of the files that are not carried are reported.
	maxRefusals = 200
)

// carrier brings into a package the files that its Markdown names outside the
// skill's folder. Agents get only the package, and ADK only three folders of it,
// so the files go under references/ and each mention is rewritten to lead there.
type carrier struct {
	*disk
	notes           *problem.Warnings
	excluded        func(*filetree.Node) bool // Or nil.
	reach           *reach
	dir, pluginRoot *filetree.Node
	// room is the limits on carrying, which are never above the defaults. skillctl reads with higher limits,
	// yet must carry exactly what the daemon would.
	room  ingest.Limits
	files []skill.File
	own   int // How many of files are the skill's own. The rest have no path yet.
	bytes int64

	has      map[string]bool        // The package's own files and their folders.
	places   map[*filetree.Node]int // Where in files each node is.
	carried  []*filetree.Node
	docs     []*markdown // To be read, and then to be rewritten.
	mentions int
	// refusals say why each file that was mentioned in vain was not carried.
	refusals map[*filetree.Node]string
}

// markdown is a document of the package, in which paths are looked for.
type markdown struct {
	file   int
	source *filetree.Node
	text   string
	edits  []edit
}

// edit is a mention that must lead to where its target is in the package.
type edit struct {
	mention
	target *filetree.Node
	// fromTop is set if the path starts at the skill's folder, not the document's.
	fromTop bool
}

// carry returns a skill's own files with those that it names elsewhere in the
// tree. What it cannot carry is a warning, never a refusal.
func (d *disk) carry(from *packer, dir *filetree.Node, own []skill.File, sources map[string]*filetree.Node) []skill.File {
	defaults := ingest.DefaultLimits()
	c := &carrier{
		disk: d, notes: &from.Notes, excluded: from.Excluded, reach: from.reach, dir: dir, pluginRoot: d.pluginRoot(dir),
		room: d.Limits, files: slices.Clone(own), own: len(own),
		has: map[string]bool{".": true}, places: map[*filetree.Node]int{}, refusals: map[*filetree.Node]string{},
	}
	c.room.Files, c.room.TotalBytes = min(c.room.Files, defaults.Files), min(c.room.TotalBytes, defaults.TotalBytes)
	c.room.FileBytes, c.room.SkillMDBytes = min(c.room.FileBytes, defaults.FileBytes), min(c.room.SkillMDBytes, defaults.SkillMDBytes)
	for i, f := range own {
		for name := f.Path; !c.has[name]; name = path.Dir(name) {
			c.has[name] = true
		}
		c.places[sources[f.Path]] = i
		c.bytes += int64(len(f.Content))
		// SKILL.md goes first, so that what it names comes before any limit.
		if c.enqueue(i, f.Path, sources[f.Path]); f.Path == skill.InstructionsFile {
			c.docs[0], c.docs[len(c.docs)-1] = c.docs[len(c.docs)-1], c.docs[0]
		}
	}
	for i := 0; i < len(c.docs); i++ { // The list grows as files are carried.
		c.scan(c.docs[i])
	}
	for n, reason := range c.refusals {
		if _, inPackage := c.places[n]; !inPackage && !n.Within(dir) {
			from.outside = append(from.outside, wanted{n, reason})
		}
	}
	if !slices.ContainsFunc(c.docs, func(doc *markdown) bool { return doc.edits != nil }) {
		return own
	}
	var refusal string
	files, err := c.assemble()
	if err != nil {
		c.notes.Add(scan.CodeMissingFile, "", 0, "no file outside the skill's folder was carried into the package, because then: %v", err)
		files, refusal = own, "the package could not take it: "+err.Error()
	}
	for _, n := range c.carried {
		from.outside = append(from.outside, wanted{n, refusal})
	}
	return files
}

func (c *carrier) enqueue(file int, name string, source *filetree.Node) {
	if slices.Contains([]string{".md", ".markdown", ".mdx"}, strings.ToLower(path.Ext(name))) {
		c.docs = append(c.docs, &markdown{file: file, source: source})
	}
}

// scan finds the mentions in a document that need a file carried or a new path.
func (c *carrier) scan(doc *markdown) {
	content := c.files[doc.file].Content
	if doc.text = string(content); text.IsUTF16(content) {
		doc.text = text.Decode(content)
	}
	from := 0
	if filetree.IsInstructionsName(path.Base(c.files[doc.file].Path)) {
		// Paths in the frontmatter, as in hooks, are for programs that start elsewhere.
		from = bodyStart(doc.text)
	}
	for m := range pathsIn(doc.text, from) {
		if m.start < from {
			continue // It is part of a path with spaces.
		}
		e, ok := c.follow(doc, m)
		if !ok {
			continue
		}
		if c.mentions++; c.mentions > maxMentions {
			if c.mentions == maxMentions+1 {
				c.notes.Add(scan.CodeMissingFile, c.nameOf(doc), 0,
					"the skill names files outside its folder over %d times, so the rest were not looked at", maxMentions)
			}
			break
		}
		from = m.end
		if reason := c.bring(e); reason != "" {
			c.warn(doc, m, e.target, reason)
		} else {
			doc.edits = append(doc.edits, e)
		}
	}
	if doc.edits == nil {
		doc.text = ""
	}
}

// follow finds what a mention names, if that is in the tree and the mention does
// not already lead to it within the package.
func (c *carrier) follow(doc *markdown, m mention) (e edit, ok bool) {
	isOwn := doc.file < c.own
	starts := []*filetree.Node{doc.source.Parent}
	switch {
	case m.anchor == fromPlugin:
		starts[0] = c.pluginRoot
	case m.anchor == fromSkill && (!isOwn || c.has[m.path]):
		return e, false
	case m.anchor == fromSkill:
		starts[0] = c.dir
	case isOwn && (c.has[m.path] || c.has[path.Join(path.Dir(c.files[doc.file].Path), m.path)]):
		return e, false
	case m.anchor == unanchored && !isOwn:
		return e, false
	case m.anchor == unanchored:
		starts[0] = c.pluginRoot
	case isOwn && !m.isLink:
		// Commands are often written to be run from the skill's folder.
		starts = append(starts, c.dir)
	}
	for i, start := range starts {
		if start == nil {
			continue
		}
		target, err := c.LookUp(start, m.path)
		if gone, leftOut := errors.AsType[filetree.OmittedError](err); leftOut {
			target, err = gone.Node, nil
		}
		if err != nil {
			continue
		}
		_, inPackage := c.places[target]
		switch {
		case m.anchor == unanchored:
			ok = target.Kind == filetree.Regular
		case target.Within(c.dir): // What was left out of it has been named already.
			ok = inPackage || target.Kind == filetree.Folder && c.has[target.PathFrom(c.dir)]
		default:
			ok = !c.dir.Within(target)
		}
		return edit{mention: m, target: target, fromTop: !m.isLink && (i > 0 || m.anchor != fromFile)}, ok
	}
	return e, false
}

// bring carries an edit's target into the package if it is not there yet, or says why it cannot.
func (c *carrier) bring(e edit) (reason string) {
	n := e.target
	_, inPackage := c.places[n]
	switch {
	case e.anchor == unanchored:
		reason = "the path starts at the plugin's root, but agents start at the skill's folder; write it as " +
			problem.Shown(n.PathFrom(c.dir))
		if !c.reach.holds(n) {
			reason += " and, if every reader may have it, " + adviceToCarry(n)
		}
		return reason
	case c.has[skill.SignatureFile]:
		return "the skill is signed, so its text cannot be changed"
	case inPackage, n.Within(c.dir):
		return ""
	case n.Kind == filetree.Omitted:
		return n.Reason
	case n.Kind == filetree.Folder:
		return "it is a folder, and only files are carried"
	case n.Kind != filetree.Regular, n.Fault != nil, filetree.CheckFileName(n.Path()) != nil:
		return "it is not a file that a package can hold"
	case c.secret[n] || secretPath.MatchString(n.Path()):
		return reasonSecret
	case !c.reach.holds(n):
		return reasonBeyondReach(n)
	case n.Size > c.room.FileBytes:
		return fmt.Sprintf("it is larger than the limit of %s", problem.ByteSize(c.room.FileBytes))
	case len(c.carried) == maxCarried:
		return fmt.Sprintf("the limit of %d carried files has been reached", maxCarried)
	case len(c.files) >= c.room.Files || c.bytes+n.Size > c.room.TotalBytes:
		return fmt.Sprintf("the package would pass its limit of %d files or %s", c.room.Files, problem.ByteSize(c.room.TotalBytes))
	}
	owner := owningSkill(n)
	if owner != nil && c.excluded != nil && c.excluded(owner) {
		return "it belongs to a skill that is excluded"
	}
	content, err := c.contents(n)
	if err != nil {
		return err.Error()
	}
	if _, checked := c.secret[n]; !checked {
		if c.secret[n] = scan.HoldsCredential(content); c.secret[n] {
			return reasonSecret
		}
	}
	c.places[n], c.carried, c.bytes = len(c.files), append(c.carried, n), c.bytes+n.Size
	c.files = append(c.files, skill.File{Content: content, Executable: n.Executable})
	// Another skill's files, and a README, lead on to most of a repository.
	if owner == nil && !strings.HasPrefix(strings.ToLower(n.Name), "readme") {
		c.enqueue(c.places[n], n.Name, n)
	}
	return ""
}

// secretPath matches the places where people keep keys and passwords.
var secretPath = regexp.MustCompile(`(?i)(?:^|/)(?:(?:\.ssh|\.aws|\.gnupg|\.kube|\.docker|\.?secrets)/|` +
	`(?:id_(?:rsa|dsa|ecdsa|ed25519)|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials|settings\.local\.json|` +
	`\.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt))?|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|kdbx|tfstate|tfvars))$)`)

// owningSkill returns the folder of the nearest skill that holds n, or nil.
func owningSkill(n *filetree.Node) *filetree.Node {
	for n = n.Parent; n != nil && n.Instructions() == nil; {
		n = n.Parent
	}
	return n
}

// nameOf names a document for a warning, before carried files have their paths.
func (c *carrier) nameOf(doc *markdown) string {
	return cmp.Or(c.files[doc.file].Path, doc.source.PathFrom(c.dir))
}

func (c *carrier) warn(doc *markdown, m mention, target *filetree.Node, reason string) {
	if c.refusals[target] != "" || len(c.refusals) == maxRefusals {
		return
	}
	if c.refusals[target] = reason; len(c.refusals) == maxRefusals {
		c.refusals[target] += fmt.Sprintf("; a skill's files that are not carried are listed only up to %d", maxRefusals)
	}
	if len(c.refusals) > problem.MaxWarningsPerCode {
		return
	}
	c.notes.Add(scan.CodeMissingFile, c.nameOf(doc), problem.LineAt(doc.text, m.start),
		"names %.200q, which agents will not find: %s", doc.text[m.start:m.end], reason)
}
