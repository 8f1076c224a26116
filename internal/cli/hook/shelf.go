package hook

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/skill"
)

// shelf is the skills that an agent has on disk: those in its folders, and those in the registry's sets that it has as plugins.
type shelf struct {
	install.Shelf
	plugins []plugin
}

// plugin is a version of a set that the agent has installed from the set's git repository.
type plugin struct {
	name, folder string
	scope        skill.Scope
	skills       []string
}

// held is a skill on the shelf that came from the registry.
type held struct {
	// name is the registry's for it, and known the agent's.
	name, known, folder string
	// scope is where it came from. copy is nil for a plugin's skill.
	scope string
	copy  *install.Copy
}

func (r *run) shelf() *shelf {
	if r.onDisk == nil {
		r.onDisk = &shelf{install.ReadShelf(r.dir, r.Home, r.agent.name, r.target.URL), r.readPlugins()}
	}
	return r.onDisk
}

// scope returns where suggestions come from.
func (r *run) scope() string {
	switch {
	case r.target.Scope != "":
		return r.target.Scope
	case len(r.shelf().Sets) > 0:
		return r.shelf().Sets[0]
	case len(r.shelf().plugins) > 0:
		return r.shelf().plugins[0].scope.Current().String()
	}
	return skill.DefaultNamespace
}

// find returns the registry's skill that the agent means by a name.
func (r *run) find(known string) (held, bool) {
	s := r.shelf()
	if c, found := s.Copies[known]; found {
		return held{known, known, c.Folder, c.Namespace, &c}, true
	}
	for _, p := range s.plugins {
		name, qualified := strings.CutPrefix(known, p.name+":")
		if !slices.Contains(p.skills, name) || !qualified && s.Own[name] {
			continue
		}
		if r.agent.qualifies {
			known = p.name + ":" + name
		}
		return held{name, known, filepath.Join(p.folder, skill.SkillsFolder, name), p.scope.String(), nil}, true
	}
	return held{}, false
}

// localNames returns the skills that must not be suggested from a scope, since the agent has others by
// those names. A copy from another namespace is one. The scope's own copies need not be sent, because
// the hook writes its own context.
func (s *shelf) localNames(scope string) []string {
	namespace, _, _ := strings.Cut(scope, ".")
	names := slices.Collect(maps.Keys(s.Own))
	for name, c := range s.Copies {
		if asked, _, _ := strings.Cut(c.Namespace, "."); asked != namespace && c.Holder() != namespace {
			names = append(names, name)
		}
	}
	for _, p := range s.plugins {
		if p.scope.Namespace != namespace {
			names = append(names, p.skills...)
		}
	}
	return names[:min(len(names), skill.MaxLocalSkills)]
}

// readPlugins finds the sets' repositories in the agent's record of where its plugins came from.
// Each agent has a format of its own for that, so it is searched as text.
func (r *run) readPlugins() (plugins []plugin) {
	if r.agent.plugins == "" {
		return nil
	}
	folder := r.agent.userFolder(r.Home)
	origins := readAll(glob(folder, r.agent.pluginOrigins)...)
	_, address, _ := strings.Cut(r.target.URL, "://")
	if !bytes.Contains(origins, []byte(address+"/git/")) {
		return nil
	}
	repository := regexp.MustCompile(`(?://|@)` + regexp.QuoteMeta(address) + `/git/([a-z0-9-]+)\.([a-z0-9-]+)\.git`)
	for _, match := range repository.FindAllStringSubmatch(string(origins), -1) {
		p := plugin{name: match[1] + "-" + match[2], scope: skill.Scope{Namespace: match[1], Set: match[2]}}
		for _, candidate := range glob(folder, strings.ReplaceAll(r.agent.plugins, "NAME", p.name)) { // Old versions may linger.
			manifest := recall[struct{ Version string }](filepath.Join(candidate, "gemini-extension.json"))
			if version, _ := strconv.Atoi(strings.TrimSuffix(manifest.Version, ".0.0")); version > p.scope.Version {
				p.folder, p.scope.Version = candidate, version
			}
		}
		if p.folder != "" && r.isEnabled(p.name, origins) {
			p.skills = install.FolderNames(filepath.Join(p.folder, skill.SkillsFolder))
			plugins = append(plugins, p)
		}
	}
	return plugins
}

// isEnabled reports whether the agent's settings switch a plugin on. Gemini CLI's are on once installed.
func (r *run) isEnabled(plugin string, settings []byte) bool {
	if r.agent.name == claudeCode {
		settings = readAll(r.settingsFiles()...)
	}
	switches := regexp.MustCompile(`"`+plugin+`@`+plugin+`"(?:\s*:|\]\s*enabled\s*=)\s*(\w+)`).FindAllSubmatch(settings, -1)
	return r.agent.name == geminiCLI || len(switches) > 0 && string(switches[len(switches)-1][1]) == "true"
}

// settingsFiles returns the files that the agent may take hooks from, the weakest first.
func (r *run) settingsFiles() []string {
	project := r.dir
	if scope, err := install.Project(r.dir, r.Home); err == nil {
		project = cmp.Or(scope.Folder(), project)
	}
	if r.choice != nil {
		project = cmp.Or(r.choice.Project, project)
	}
	files := []string{r.agent.settingsFile(r.Home, ""), r.agent.settingsFile(r.Home, project)}
	if r.agent.name == claudeCode {
		files = append(files, filepath.Join(project, ".claude", "settings.local.json"))
	}
	return files
}

// glob returns the paths in a folder that match a pattern, whatever characters the folder's own path has.
func glob(folder, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(folder), pattern) // Our patterns are well formed.
	for i, path := range paths {
		paths[i] = filepath.Join(folder, path)
	}
	return paths
}

func readAll(paths ...string) (all []byte) {
	for _, path := range paths {
		content, _ := install.ReadBounded(path, maxSettings) // What we cannot read, the agent cannot either.
		all = append(all, content...)
	}
	return all
}
