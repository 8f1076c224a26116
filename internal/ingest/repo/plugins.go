package repo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
)

const (
	manifestFolder   = ".claude-plugin"
	maxManifestBytes = 1 << 20
)

// plugin is a Claude Code plugin of a repository.
type plugin struct {
	name string // Tidied like a skill's.
	root *filetree.Node
}

// plugins is what the manifests read so far say of a repository's folders.
type plugins struct {
	read map[*filetree.Node]bool
	// listed are the folders that a marketplace names as a plugin's skills. declared are the folders with a
	// plugin.json, and sold are the roots of a marketplace's other plugins.
	listed, declared, sold map[*filetree.Node]plugin
	// notes tell of manifests that could not be used.
	notes []string
}

// pluginOf returns the plugin that the skill in a folder belongs to, which is the
// nearest to claim that folder or one above it. The zero value means none.
func (d *disk) pluginOf(dir *filetree.Node) plugin {
	p := &d.plugins
	if p.read == nil {
		p.read = map[*filetree.Node]bool{}
		p.listed, p.declared, p.sold = map[*filetree.Node]plugin{}, map[*filetree.Node]plugin{}, map[*filetree.Node]plugin{}
	}
	for at := dir; at != nil && !p.read[at]; at = at.Parent {
		p.read[at] = true
		d.readPluginManifest(at)
		d.readMarketplace(at)
	}
	for at := dir; at != nil; at = at.Parent {
		if found := cmp.Or(p.listed[at], p.declared[at], p.sold[at]); found.root != nil {
			return found
		}
	}
	return plugin{}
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

func (d *disk) readPluginManifest(dir *filetree.Node) {
	const file = "plugin.json"
	var manifest struct{ Name string }
	if !d.readManifest(dir, file, &manifest) {
		return
	}
	if name, err := ingest.ParseName(cmp.Or(manifest.Name, d.folderName(dir))); err != nil {
		d.noteManifest(dir, file, err)
	} else {
		d.plugins.declared[dir] = plugin{name, dir}
	}
}

func (d *disk) readMarketplace(dir *filetree.Node) {
	const file = "marketplace.json"
	var manifest struct {
		Metadata struct{ PluginRoot string }
		Plugins  []struct {
			Name string
			// Source is a path, or an object for a plugin that is kept elsewhere.
			// Skills is a path or a list of them.
			Source, Skills any
		}
	}
	if !d.readManifest(dir, file, &manifest) {
		return
	}
	claim := func(claims map[*filetree.Node]plugin, at *filetree.Node, p plugin) {
		if at.Within(dir) {
			claims[at] = cmp.Or(claims[at], p)
		}
	}
	for _, entry := range manifest.Plugins {
		source, isPath := entry.Source.(string)
		if !isPath {
			continue
		}
		root, err := d.LookUp(dir, path.Join(manifest.Metadata.PluginRoot, source))
		if err != nil {
			root, err = d.LookUp(dir, source)
		}
		if err != nil {
			continue // It has no skills here to belong to it.
		}
		name, err := ingest.ParseName(entry.Name)
		if err != nil {
			d.noteManifest(dir, file, err)
			continue
		}
		if entry.Skills == nil {
			claim(d.plugins.sold, root, plugin{name, root})
		}
		items, isList := entry.Skills.([]any)
		if !isList {
			items = []any{entry.Skills}
		}
		for _, item := range items {
			if listed, isPath := item.(string); isPath {
				if at, err := d.LookUp(root, listed); err == nil {
					claim(d.plugins.listed, cmp.Or(folderOfSkill(at), at), plugin{name, root})
				}
			}
		}
	}
}

// folderOfSkill returns the folder of a SKILL.md, or nil for any other node.
func folderOfSkill(n *filetree.Node) *filetree.Node {
	if n.Kind == filetree.Regular && filetree.IsInstructionsName(n.Name) {
		return n.Parent
	}
	return nil
}

// readManifest decodes one of a folder's manifests, and reports whether it could.
func (d *disk) readManifest(dir *filetree.Node, file string, into any) bool {
	manifest, err := d.LookUp(dir, manifestFolder+"/"+file)
	if _, leftOut := errors.AsType[filetree.OmittedError](err); leftOut || errors.Is(err, filetree.ErrDangling) {
		return false
	}
	var content []byte
	if err == nil {
		content, err = d.smallFile(manifest, maxManifestBytes)
	}
	if err == nil {
		err = json.Unmarshal([]byte(text.Decode(content)), into)
	}
	if err != nil {
		d.noteManifest(dir, file, err)
	}
	return err == nil
}

func (d *disk) noteManifest(dir *filetree.Node, file string, err error) {
	const most = 100
	if len(d.plugins.notes) < most {
		d.plugins.notes = append(d.plugins.notes, fmt.Sprintf("%s cannot be used, so its skills may not be known as a plugin's: %s",
			problem.Shown(path.Join(d.pathOf(dir), manifestFolder, file)), problem.Shown(err.Error())))
	}
}
