package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/skillreg/skillreg/internal/platform/text"
)

const (
	manifestFolder   = ".claude-plugin"
	maxManifestBytes = 1 << 20
)

// plugin is a Claude Code plugin of a repository.
type plugin struct {
	name string // Tidied like a skill's.
	root *node
}

// plugins is what the manifests read so far say of a repository's folders.
type plugins struct {
	read map[*node]bool
	// listed are the folders that a marketplace names as a plugin's skills.
	// declared are those with a plugin.json, and sold the other plugins' roots.
	listed, declared, sold map[*node]plugin
	// notes tell of manifests that could not be used.
	notes []string
}

// pluginOf returns the plugin that the skill in a folder belongs to, which is the
// nearest to claim that folder or one above it. The zero value means none.
func (d *disk) pluginOf(dir *node) plugin {
	p := &d.plugins
	if p.read == nil {
		p.read, p.listed, p.declared, p.sold = map[*node]bool{}, map[*node]plugin{}, map[*node]plugin{}, map[*node]plugin{}
	}
	for at := dir; at != nil && !p.read[at]; at = at.parent {
		p.read[at] = true
		d.readPluginManifest(at)
		d.readMarketplace(at)
	}
	for at := dir; at != nil; at = at.parent {
		if found := cmp.Or(p.listed[at], p.declared[at], p.sold[at]); found.root != nil {
			return found
		}
	}
	return plugin{}
}

// pluginRoot returns the folder that ${CLAUDE_PLUGIN_ROOT} means to a skill, or
// nil. A plugin needs no manifest, and then has its skills in a folder "skills".
func (d *disk) pluginRoot(dir *node) *node {
	if root := d.pluginOf(dir).root; root != nil {
		return root
	}
	for at := dir.parent; at != nil; at = at.parent {
		if at.name == skillsFolder {
			return at.parent
		}
	}
	return nil
}

func (d *disk) readPluginManifest(dir *node) {
	const file = "plugin.json"
	var manifest struct{ Name string }
	if !d.readManifest(dir, file, &manifest) {
		return
	}
	if name, err := parseName(cmp.Or(manifest.Name, d.folderName(dir))); err != nil {
		d.noteManifest(dir, file, err)
	} else {
		d.plugins.declared[dir] = plugin{name, dir}
	}
}

func (d *disk) readMarketplace(dir *node) {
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
	claim := func(claims map[*node]plugin, at *node, p plugin) {
		if at.within(dir) {
			claims[at] = cmp.Or(claims[at], p)
		}
	}
	for _, entry := range manifest.Plugins {
		source, isPath := entry.Source.(string)
		if !isPath {
			continue
		}
		root, err := d.lookUp(dir, path.Join(manifest.Metadata.PluginRoot, source))
		if err != nil {
			root, err = d.lookUp(dir, source)
		}
		if err != nil {
			continue // It has no skills here to belong to it.
		}
		name, err := parseName(entry.Name)
		if err != nil {
			d.noteManifest(dir, file, err)
			continue
		}
		if entry.Skills == nil {
			claim(d.plugins.sold, root, plugin{name, root})
		}
		for _, item := range asList(entry.Skills) {
			if listed, isPath := item.(string); isPath {
				if at, err := d.lookUp(root, listed); err == nil {
					claim(d.plugins.listed, cmp.Or(folderOfSkill(at), at), plugin{name, root})
				}
			}
		}
	}
}

// folderOfSkill returns the folder of a SKILL.md, or nil for any other node.
func folderOfSkill(n *node) *node {
	if n.kind == regular && isInstructionsName(n.name) {
		return n.parent
	}
	return nil
}

// readManifest decodes one of a folder's manifests, and reports whether it could.
func (d *disk) readManifest(dir *node, file string, into any) bool {
	manifest, err := d.lookUp(dir, manifestFolder+"/"+file)
	if _, leftOut := errors.AsType[omittedError](err); leftOut || errors.Is(err, errDangling) {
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

func (d *disk) noteManifest(dir *node, file string, err error) {
	const most = 100
	if len(d.plugins.notes) < most {
		d.plugins.notes = append(d.plugins.notes, fmt.Sprintf("%s cannot be used, so its skills may not be known as a plugin's: %s",
			shown(path.Join(d.pathOf(dir), manifestFolder, file)), shown(err.Error())))
	}
}
