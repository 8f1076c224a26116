package skill

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// Origin is where a revision's files came from, as its publisher reported it.
type Origin struct {
	Repository string
	Commit     string
	Path       string
	Plugins    Plugins
}

// ReasonPublicNamespace is the reason of the error that asks for confirmation before a
// source that has a token publishes into a public namespace.
const ReasonPublicNamespace = "PUBLIC_NAMESPACE"

// The codes of warnings about what an import changes of a revision whose files are the same.
const (
	// CodeRelicensed says that a served revision's repository now has a licence that is not allowed.
	CodeRelicensed = "relicensed"
	// CodeLeftPlugin says that a plugin no longer has the revision.
	CodeLeftPlugin = "left-plugin"
	// CodeNotRedescribed says that the import may not change the revision's plugins or licence.
	CodeNotRedescribed = "not-redescribed"
)

// RepositoryKey is the same for a repository's URLs over any protocol.
func RepositoryKey(url string) string {
	if _, rest, found := strings.Cut(url, "://"); found {
		url = rest
	}
	return path.Clean(strings.TrimSuffix(path.Clean(url), ".git"))
}

// SameFolder reports whether two origins are one folder of one repository, at any commit.
func (o Origin) SameFolder(other Origin) bool {
	return RepositoryKey(o.Repository) == RepositoryKey(other.Repository) && o.Path == other.Path
}

// Imported is false for a revision that says nothing of where it came from.
func (r *Revision) Imported() bool {
	return r.Origin.Repository != "" || r.Origin.Path != "" || r.ImportSource != ""
}

// SameOrigin reports whether one revision can be taken for an update of another,
// rather than another skill that has its name.
func (r *Revision) SameOrigin(other *Revision) bool {
	switch {
	case r.Imported() != other.Imported():
		return false
	case r.ImportSource != "" && r.ImportSource == other.ImportSource:
		return true
	case r.Imported():
		return r.Origin.SameFolder(other.Origin)
	}
	// Different names, such as Résumé and Resume, can tidy to one.
	written := func(r *Revision) string {
		name := strings.ToLower(cmp.Or(r.DisplayName, r.Frontmatter.Text("name")))
		return strings.NewReplacer(" ", "-", "_", "-").Replace(name)
	}
	return written(r) == written(other) || Tidy(written(r)) != Tidy(written(other))
}

// Provenance says in a few words where a revision came from.
func (r *Revision) Provenance() string {
	o := r.Origin
	switch {
	case r.Source != "":
		return fmt.Sprintf("source %q (%s in %s)", r.Source, o.Path, o.Repository)
	case o.Repository != "" && o.Path != "":
		return o.Path + " in " + o.Repository
	case o.Repository != "" || o.Path != "":
		return o.Repository + o.Path
	case r.DisplayName != "":
		return fmt.Sprintf("%q, as published by %s", r.DisplayName, r.Author)
	}
	return "a publish by " + r.Author
}
