//go:build ruleguard

package adk

// The linter compiles scripts/lint/rules.go inside whichever module it checks. This
// import keeps what that file needs in go.mod, and is in no build.
import _ "github.com/quasilyte/go-ruleguard/dsl"
