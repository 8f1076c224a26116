// Package version says which build of skillreg is running.
package version

import "runtime/debug"

// String returns the module's version, which Go takes from a clone's tag or commit.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
