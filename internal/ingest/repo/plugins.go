package repo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file works out which plugins have a skill. manifests.go reads what it goes by.

// maxManifestNotes bounds what a survey says of manifests.
const maxManifestNotes = 1000

// plugin is a Claude Code plugin of a repository.
type plugin struct {
	name string // Tidied like a skill's.
	root *filetree.Node
}

// offer is a manifest's word that a plugin has the skill in a folder, or the skills directly below it.
type offer struct {
	plugin string
	// by is the folder that has the manifest, and sold is set if that is a marketplace.
	by   *filetree.Node
	sold bool
}

// manifestNote is a warning about a manifest. If it tells of a plugin that is absent, marketplace is the
// folder that lists the plugin.
type manifestNote struct {
	marketplace *filetree.Node
	text        string
}

// plugins is what the manifests read so far say of a repository's folders.
type plugins struct {
	read map[*filetree.Node]bool
	// listed are the folders that a marketplace names as a plugin's skills. declared are the folders with a
	// plugin.json, and sold are the roots of a marketplace's other plugins.
	listed, declared, sold map[*filetree.Node]plugin
	// stated has the paths that each plugin.json gives for its skills.
	stated map[*filetree.Node][]string
	offers map[*filetree.Node][]offer
	// linkedFrom has, for a skill's folder, the offered folders that hold a link to it.
	linkedFrom map[*filetree.Node][]*filetree.Node
	notes      []manifestNote
	unnoted    int
}

func newPlugins() plugins {
	return plugins{
		read:   map[*filetree.Node]bool{},
		listed: map[*filetree.Node]plugin{}, declared: map[*filetree.Node]plugin{}, sold: map[*filetree.Node]plugin{},
		stated: map[*filetree.Node][]string{}, offers: map[*filetree.Node][]offer{}, linkedFrom: map[*filetree.Node][]*filetree.Node{},
	}
}

func (p *plugins) note(n manifestNote) {
	if len(p.notes) == maxManifestNotes {
		p.unnoted++
	} else {
		p.notes = append(p.notes, n)
	}
}

// warnings returns the notes. Those of absent plugins are only for the marketplaces that are wanted.
func (p *plugins) warnings(wanted func(marketplace *filetree.Node) bool) (warnings []string) {
	for _, n := range p.notes {
		if n.marketplace == nil || wanted(n.marketplace) {
			warnings = append(warnings, n.text)
		}
	}
	if p.unnoted > 0 {
		warnings = append(warnings, fmt.Sprintf("there are %d more warnings about plugins", p.unnoted))
	}
	return warnings
}

func (d *disk) offerFolder(o offer, dir *filetree.Node) {
	p := &d.plugins
	if p.offers[dir] == nil && dir.Kind == filetree.Folder && dir.Instructions() == nil {
		for _, n := range dir.Entries() {
			if target := d.skillBehind(n); target != nil {
				p.linkedFrom[target] = append(p.linkedFrom[target], dir)
			}
		}
	}
	// A plugin can be offered twice, by its own manifest and by a marketplace. [Candidate.join] reports an excess.
	if len(p.offers[dir]) <= 2*skill.MaxPlugins && !slices.Contains(p.offers[dir], o) {
		p.offers[dir] = append(p.offers[dir], o)
	}
}

// skillBehind returns the folder that n stands for, if n or its SKILL.md is a link.
func (d *disk) skillBehind(n *filetree.Node) *filetree.Node {
	if n.Kind == filetree.Folder {
		n = n.Instructions()
	}
	if n == nil || n.Kind != filetree.Symlink {
		return nil
	}
	target, _ := d.skillsAt(n.Parent, n.Name) // The search reports a link that cannot be followed.
	return target
}

// offersOf returns the offers of the skill in a folder.
func (d *disk) offersOf(dir *filetree.Node) []offer {
	offers := slices.Clone(d.plugins.offers[dir])
	if dir.Parent != nil && dir.Parent.Instructions() == nil {
		offers = append(offers, d.plugins.offers[dir.Parent]...)
	}
	for _, holder := range d.plugins.linkedFrom[dir] {
		offers = append(offers, d.plugins.offers[holder]...)
	}
	return offers
}

// pluginOf returns the plugin in which the skill in a folder lies, which is the
// nearest to claim that folder or one above it. The zero value means none.
func (d *disk) pluginOf(dir *filetree.Node) plugin {
	d.readManifests(dir)
	for p, at := &d.plugins, dir; at != nil; at = at.Parent {
		if found := cmp.Or(p.listed[at], p.declared[at], p.sold[at]); found.root != nil {
			return found
		}
	}
	return plugin{}
}

// pluginsOf names every plugin that has the skill in a folder: the one in which it lies, unless that
// lists its skills and leaves this one out, and then any others that offer it.
func (d *disk) pluginsOf(dir *filetree.Node) (names []string) {
	home := d.pluginOf(dir)
	isMember := d.plugins.stated[home.root] == nil
	for at := dir; !isMember && at != nil; at = at.Parent {
		isMember = slices.ContainsFunc(d.plugins.offers[at], func(o offer) bool { return o.plugin == home.name }) &&
			// The folder "skills" is always offered, but a manifest that lists parts of it means only those.
			(at == dir || at == dir.Parent || d.states(home.root, at))
	}
	if isMember {
		names = append(names, home.name)
	}
	for _, o := range d.offersOf(dir) {
		names = append(names, o.plugin)
	}
	return names
}

// states reports whether a plugin's manifest gives a folder for its skills.
func (d *disk) states(root, dir *filetree.Node) bool {
	return slices.ContainsFunc(d.plugins.stated[root], func(name string) bool { return fromRoot(name) == dir.PathFrom(root) })
}

// join adds plugins to a candidate's, up to the limit. It returns a warning if there were more.
func (c *Candidate) join(plugins ...string) (warnings []string) {
	names := skill.PluginsOf("", append(c.Plugins.Names(), plugins...)...).Names()
	if len(names) > skill.MaxPlugins {
		names = names[:skill.MaxPlugins]
		warnings = []string{fmt.Sprintf("%s is in more plugins than the limit of %d, so only the first ones are recorded",
			problem.Shown(c.Path), skill.MaxPlugins)}
	}
	c.Plugins = skill.PluginsOf("", names...)
	return warnings
}

// pluginRoot returns the folder that ${CLAUDE_PLUGIN_ROOT} means to a skill, or
// nil. A plugin needs no manifest, and then has its skills in a folder "skills".
func (d *disk) pluginRoot(dir *filetree.Node) *filetree.Node {
	if root := d.pluginOf(dir).root; root != nil {
		return root
	}
	for at := dir.Parent; at != nil; at = at.Parent {
		if at.Name == skillsFolder {
			return at.Parent
		}
	}
	return nil
}
