// Package skill holds the registry's words: names, refs, packages, skills,
// revisions, sets and roles. It does no input or output, and every layer may import it.
//
// Start at [Skill] and [Revision], and then at [Ref] and [Scope], by which callers name them.
package skill
