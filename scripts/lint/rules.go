//go:build ruleguard

// Package gorules holds this project's own lint rules. golangci-lint runs them through
// gocritic's ruleguard check, and nothing else builds this file.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

// errorChain finds cmp.Or used to pick the first of several errors.
func errorChain(m dsl.Matcher) {
	m.Match(`cmp.Or($*_)`).
		Where(m["$$"].Type.Implements("error")).
		Report("check each error with its own if: cmp.Or runs the later steps after an earlier one has failed")
}
