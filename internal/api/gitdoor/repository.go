package gitdoor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/skillreg/skillreg/internal/registry/sets"
)

// repository is a set's history as a git repository, with one commit for each version.
type repository struct {
	lineage *sets.Lineage
	// folders has one entry for each of the lineage's members, in the same order.
	folders []*folder
	commits []commit
}

type commit struct {
	object
	version int
}

func newRepository(ctx context.Context, lineage *sets.Lineage, cache *folderCache) (*repository, error) {
	repo := &repository{lineage: lineage}
	return repo, lineage.InTurn(ctx, func() error {
		for _, m := range lineage.Members {
			f, err := cache.get(ctx, lineage, m)
			if err != nil {
				return err
			}
			repo.folders = append(repo.folders, f)
		}
		parent := ""
		for _, v := range lineage.Versions {
			root, _, _ := repo.tree(v.Number)
			// Nothing here may differ between replicas or releases, or clones could not pull.
			signature := fmt.Sprintf("skillreg <skillreg@invalid> %d +0000", v.CreatedAt.Unix())
			c := newObject(plumbing.CommitObject, fmt.Appendf(nil, "tree %s\n%sauthor %s\ncommitter %[3]s\n\n%s@%d\n",
				root, parent, signature, lineage.Scope.Current(), v.Number))
			repo.commits, parent = append(repo.commits, commit{c, v.Number}), "parent "+c.id.String()+"\n"
		}
		return nil
	})
}

// place returns where a commit is in the history, or -1.
func (r *repository) place(id string) int {
	hash := plumbing.NewHash(id)
	return slices.IndexFunc(r.commits, func(c commit) bool { return c.id == hash })
}

// tree returns a version's root, the objects that are made for it, and its skills' folders.
//
// The whole repository is one plugin, and each skill is a folder under skills/. Agents
// look for a plugin's hooks, agents and servers at its top, where no skill can put a file.
func (r *repository) tree(version int) (root plumbing.Hash, made []object, folders []*folder) {
	var skills []entry
	var omitted, unsigned []string
	for i, m := range r.lineage.Members {
		if f := r.folders[i]; m.Since <= version && version < m.Until {
			skills, folders = append(skills, entry{m.Name, filemode.Dir, f.root}), append(folders, f)
			for _, path := range f.omitted {
				omitted = append(omitted, "skills/"+m.Name+"/"+path+"\n")
			}
			if f.unsigns {
				unsigned = append(unsigned, "skills/"+m.Name+"\n")
			}
		}
	}
	add := func(o object, mode filemode.FileMode, name string) entry {
		made = append(made, o)
		return entry{name, mode, o.id}
	}
	file := func(name string, content []byte) entry {
		return add(newObject(plumbing.BlobObject, content), filemode.Regular, name)
	}
	dir := func(name string, entries ...entry) entry { return add(newTree(entries), filemode.Dir, name) }
	asJSON := func(value any) []byte {
		content, _ := json.MarshalIndent(value, "", "  ") // Strings always marshal.
		return append(content, '\n')
	}

	scope := r.lineage.Scope
	name, description := scope.Namespace+"-"+scope.Set, "The skills of the set "+scope.Current().String()
	top := []entry{
		// This keeps a checkout from changing a skill's line ends.
		file(".gitattributes", []byte("* -text\n")),
		dir(".claude-plugin",
			file("marketplace.json", asJSON(map[string]any{
				"name": name, "owner": map[string]string{"name": scope.Namespace},
				"plugins": []map[string]string{{"name": name, "description": description, "source": "./"}},
			})),
			file("plugin.json", asJSON(map[string]string{"name": name, "description": description}))),
	}
	if len(skills) > 0 {
		top = append(top, dir("skills", skills...))
	}
	extension := map[string]string{"name": name, "version": fmt.Sprint(version, ".0.0"), "description": description}
	top = append(top, file("gemini-extension.json", asJSON(extension)))
	if len(omitted) > 0 {
		notice := "Git or an agent would obey these files, so they are left out:\n\n" + strings.Join(omitted, "")
		if len(unsigned) > 0 {
			notice += "\nThese skills are signed, and a signature that lists such a file does not verify here.\n" +
				"skillctl sync installs them byte for byte:\n\n" + strings.Join(unsigned, "")
		}
		top = append(top, file("OMITTED.txt", []byte(notice)))
	}
	return dir("", top...).id, made, folders
}
