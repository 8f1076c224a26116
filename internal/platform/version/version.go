// Package version says which build of skillreg is running.
package version

import "runtime/debug"

// release is set by the linker in the builds of "make dist".
var release string

// String returns the archive's version, or else the module's, which Go takes from
// the version installed or from a clone's tag or commit.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
