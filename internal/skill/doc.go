// Package skill holds the registry's words: names, refs, packages, skills,
// revisions, roles and errors. It imports nothing else of this module.
package skill
