package provision

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
)

// release is a published set of micromamba binaries.
type release struct {
	url, tag string
	builds   map[string]build // by GOOS/GOARCH
}

type build struct{ platform, sha256 string }

// micromamba's makers publish bin/micromamba of the conda-forge package,
// unchanged, as their release. These are the checksums that the conda-forge
// packages record for that file.
var micromamba = release{
	url: "https://github.com/mamba-org/micromamba-releases/releases/download",
	tag: "2.9.0-0",
	builds: map[string]build{
		"linux/amd64": {"linux-64", "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3"},
		"linux/arm64": {"linux-aarch64", "9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7"},
	},
}

// installer returns a program that installs conda packages.
func (c Cache) installer(ctx context.Context) (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	path, err := c.fetchMicromamba(ctx, micromamba, runtime.GOOS+"/"+runtime.GOARCH)
	if err != nil {
		return "", fmt.Errorf("none of micromamba, mamba and conda is on the PATH: %w", err)
	}
	return path, nil
}

func (c Cache) fetchMicromamba(ctx context.Context, r release, system string) (string, error) {
	b, ok := r.builds[system]
	if !ok {
		return "", fmt.Errorf("no micromamba download is pinned for %s; install it with your package manager", system)
	}
	return c.download(ctx, remoteFile{
		label:  "micromamba " + r.tag,
		url:    fmt.Sprintf("%s/%s/micromamba-%s", r.url, r.tag, b.platform),
		name:   "programs/micromamba-" + r.tag + "/micromamba",
		sha256: b.sha256,
		mode:   0o755,
	})
}
