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
	cache   *folderCache
	// members are the lineage's, in the order of a git tree. omitting are those that lack
	// some of their files, in order of name.
	members, omitting []member
	commits           []commit
}

type member struct {
	*sets.Member
	*folder
	// line is its entry in the tree of skills, encoded once for all the versions that have it.
	line []byte
}

type commit struct {
	object
	version int
}

func newRepository(ctx context.Context, lineage *sets.Lineage, cache *folderCache) (*repository, error) {
	repo := &repository{lineage: lineage, cache: cache}
	err := lineage.InTurns(ctx, len(lineage.Members), func(i int) error {
		pinned := &lineage.Members[i]
		f, err := cache.folder(ctx, lineage, *pinned)
		if err != nil {
			return err
		}
		m := member{pinned, f, entry{pinned.Name, filemode.Dir, f.root}.appendTo(nil)}
		if repo.members = append(repo.members, m); len(f.omitted) > 0 {
			repo.omitting = append(repo.omitting, m)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(repo.members, func(a, b member) int { return strings.Compare(a.Name+"/", b.Name+"/") })
	parent := ""
	return repo, lineage.InTurns(ctx, len(lineage.Versions), func(i int) error {
		v := lineage.Versions[i]
		root, _ := repo.tree(v.Number)
		// Nothing here may differ between replicas or releases, or clones could not pull.
		signature := fmt.Sprintf("skillreg <skillreg@invalid> %d +0000", v.CreatedAt.Unix())
		c := newObject(plumbing.CommitObject, fmt.Appendf(nil, "tree %s\n%sauthor %s\ncommitter %[3]s\n\n%s@%d\n",
			root, parent, signature, lineage.Scope.Current(), v.Number))
		repo.commits, parent = append(repo.commits, commit{c, v.Number}), "parent "+c.id.String()+"\n"
		return nil
	})
}

// place returns where a commit is in the history, or -1.
func (r *repository) place(id string) int {
	hash := plumbing.NewHash(id)
	return slices.IndexFunc(r.commits, func(c commit) bool { return c.id == hash })
}

// membersOf returns the members of the commits from first to last.
func (r *repository) membersOf(first, last commit) []member {
	return slices.DeleteFunc(slices.Clone(r.members), func(m member) bool { return !m.IsIn(first.version, last.version) })
}

// list visits the listings of some members.
func (r *repository) list(ctx context.Context, members []member, visit func(*listing)) error {
	return r.lineage.InTurns(ctx, len(members), func(i int) error {
		f, err := r.cache.listing(ctx, r.lineage, members[i].archive)
		if err == nil {
			visit(f)
		}
		return err
	})
}

// objects returns a commit and all of its objects but those in its skills' folders.
func (r *repository) objects(c commit) []object {
	_, made := r.tree(c.version)
	return append(made, c.object)
}

// tree returns a version's root, and all of its objects but those in its skills' folders.
//
// The whole repository is one plugin, and each skill is a folder under skills/. Agents
// look for a plugin's hooks, agents and servers at its top, where no skill can put a file.
func (r *repository) tree(version int) (root plumbing.Hash, made []object) {
	var skills []byte
	for _, m := range r.members {
		if m.IsIn(version, version) {
			skills = append(skills, m.line...)
		}
	}
	var omitted, unsigned []string
	for _, m := range r.omitting {
		if !m.IsIn(version, version) {
			continue
		}
		for _, path := range m.omitted {
			omitted = append(omitted, "skills/"+m.Name+"/"+path+"\n")
		}
		if m.unsigns {
			unsigned = append(unsigned, "skills/"+m.Name+"\n")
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
		top = append(top, add(newObject(plumbing.TreeObject, skills), filemode.Dir, "skills"))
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
	return dir("", top...).id, made
}
