package repo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
)

// This file reads the manifests of plugins and marketplaces into [plugins].

const (
	manifestFolder, pluginFile, marketplaceFile = ".claude-plugin", "plugin.json", "marketplace.json"
	maxManifestBytes                            = 1 << 20
)

// readManifests reads the manifests of a folder and of those above it, each only once.
func (d *disk) readManifests(dir *filetree.Node) {
	for at := dir; at != nil && !d.plugins.read[at]; at = at.Parent {
		d.plugins.read[at] = true
		d.readPlugin(at)
		d.readMarketplace(at)
	}
}

// readPlugin returns the paths that a folder's plugin.json gives for its skills, if it has one.
func (d *disk) readPlugin(dir *filetree.Node) (skills []string) {
	skills, known := d.plugins.stated[dir]
	if known {
		return skills
	}
	d.plugins.stated[dir] = nil
	var manifest struct {
		Name   string
		Skills any
	}
	if !d.readManifest(dir, pluginFile, &manifest) {
		return nil
	}
	name, err := ingest.ParseName(cmp.Or(manifest.Name, d.folderName(dir)))
	if err != nil {
		d.noteUnusable(dir, pluginFile, err)
		return nil
	}
	skills = pathList(manifest.Skills)
	d.plugins.declared[dir], d.plugins.stated[dir] = plugin{name, dir}, skills
	d.offerUsual(offer{plugin: name, by: dir}, dir, skills)
	return skills
}

// pathList reads a manifest's field that is a path or a list of them.
func pathList(field any) (paths []string) {
	items, isList := field.([]any)
	if !isList {
		items = []any{field}
	}
	for _, item := range items {
		if name, isPath := item.(string); isPath {
			paths = append(paths, name)
		}
	}
	return paths
}

// marketplaceEntry is one plugin of a marketplace.
type marketplaceEntry struct {
	Name string
	// Source is a path, or an object for a plugin that is kept elsewhere.
	Source, Skills any
}

func (d *disk) readMarketplace(dir *filetree.Node) {
	var manifest struct {
		Metadata struct{ PluginRoot string }
		Plugins  []marketplaceEntry
	}
	if !d.readManifest(dir, marketplaceFile, &manifest) {
		return
	}
	for _, entry := range manifest.Plugins {
		source, isPath := entry.Source.(string)
		if !isPath || strings.Contains(source, "://") {
			d.noteAbsent(dir, entry, keptElsewhere(entry.Source))
			continue
		}
		root, err := d.LookUp(dir, path.Join(manifest.Metadata.PluginRoot, source))
		if err != nil {
			root, err = d.LookUp(dir, source)
		}
		if err != nil {
			d.noteMissing(dir, entry, source, err)
		} else if name, err := ingest.ParseName(entry.Name); err != nil {
			d.noteUnusable(dir, marketplaceFile, err)
		} else {
			d.addEntry(dir, entry, plugin{name, root})
		}
	}
}

// addEntry records a plugin that the marketplace in dir keeps in the repository.
func (d *disk) addEntry(dir *filetree.Node, entry marketplaceEntry, p plugin) {
	claim := func(claims map[*filetree.Node]plugin, at *filetree.Node) {
		if at.Within(dir) {
			claims[at] = cmp.Or(claims[at], p)
		}
	}
	o := offer{plugin: p.name, by: dir, sold: true}
	if entry.Skills == nil {
		claim(d.plugins.sold, p.root)
	}
	// Plugins whose root is the marketplace's own share its folder of skills, and each lists its part.
	if p.root.Within(dir) && (entry.Skills == nil || p.root != dir) {
		d.offerUsual(o, p.root, d.readPlugin(p.root))
	}
	for _, listed := range pathList(entry.Skills) {
		if at, err := d.skillsAt(p.root, listed); err != nil {
			d.noteMissing(dir, entry, listed, err)
		} else if at.Within(dir) {
			claim(d.plugins.listed, at)
			d.offerFolder(o, at)
		}
	}
}

// offerUsual offers the skills in a plugin's folder "skills", and at the paths that its plugin.json gives.
func (d *disk) offerUsual(o offer, root *filetree.Node, stated []string) {
	for _, name := range append([]string{skillsFolder}, stated...) {
		if at, err := d.skillsAt(root, name); err == nil {
			d.offerFolder(o, at)
		}
	}
}

// skillsAt returns the folder that a manifest's path means. The path may be that of a SKILL.md.
func (d *disk) skillsAt(root *filetree.Node, name string) (*filetree.Node, error) {
	at, err := d.LookUp(root, name)
	if err == nil && at.Kind == filetree.Regular && filetree.IsInstructionsName(at.Name) {
		return at.Parent, nil
	}
	return at, err
}

// keptElsewhere says where a plugin is kept that is not in the repository, and how to get its skills.
func keptElsewhere(source any) string {
	fields, _ := source.(map[string]any)
	field := func(key string) string {
		value, _ := fields[key].(string)
		return value
	}
	address, _ := source.(string)
	if address = cmp.Or(address, field("url"), field("repo")); address == "" {
		return "is not kept in a git repository, so it is not fetched; to have its skills, import a copy of it"
	}
	if u, err := url.Parse(address); err == nil { // It may hold a credential.
		u.User, u.RawQuery = nil, ""
		address = u.String()
	} else {
		address = address[strings.LastIndex(address, "@")+1:]
	}
	if field("source") == "github" {
		address = "https://github.com/" + address
	}
	advice := "is kept in " + problem.Shown(address) + ", which is not fetched; to have its skills, import that or add it as a source"
	if path := field("path"); path != "" {
		advice += ", with its folder to search (--path " + text.ShellWord(problem.Shown(path)) + ")"
	}
	if ref := cmp.Or(field("sha"), field("ref")); ref != "" {
		advice += ", at its branch, tag or commit (--ref " + text.ShellWord(problem.Shown(ref)) + ")"
	}
	return advice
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
		d.noteUnusable(dir, file, err)
	}
	return err == nil
}

func (d *disk) manifestPath(dir *filetree.Node, file string) string {
	return problem.Shown(path.Join(d.pathOf(dir), manifestFolder, file))
}

func (d *disk) noteUnusable(dir *filetree.Node, file string, err error) {
	d.plugins.note(manifestNote{text: fmt.Sprintf("%s cannot be used, so its skills may not be known as a plugin's: %s",
		d.manifestPath(dir, file), problem.Shown(err.Error()))})
}

// noteMissing tells of a marketplace's path that leads nowhere. What is left out is reported as that.
func (d *disk) noteMissing(dir *filetree.Node, entry marketplaceEntry, name string, err error) {
	if _, leftOut := errors.AsType[filetree.OmittedError](err); !leftOut {
		d.noteAbsent(dir, entry, fmt.Sprintf("names %s, which %v", problem.Shown(name), err))
	}
}

func (d *disk) noteAbsent(dir *filetree.Node, entry marketplaceEntry, what string) {
	note := fmt.Sprintf("the plugin %s of %s %s", problem.Shown(entry.Name), d.manifestPath(dir, marketplaceFile), what)
	d.plugins.note(manifestNote{dir, note})
}
