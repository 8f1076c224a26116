// Package doctor checks what a daemon with given settings would need, and says how to mend
// what is missing. It runs beside a live daemon, and migrates nothing. Start at [Examine].
package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/skillreg/skillreg/internal/daemon"
)

// Finding is the result of one check.
type Finding struct {
	Subject, Detail string
	// Remedy is empty when all is well.
	Remedy string
}

// Examine runs every check. It downloads the model if the cache lacks it.
func Examine(ctx context.Context, config daemon.Config) []Finding {
	running := daemonRuns(ctx, config) // Asked first, because examining the database can start it.
	findings := []Finding{dataFolder(config.DataDir)}
	findings = append(findings, database(ctx, config)...)
	findings = append(findings,
		model(ctx, config),
		port(ctx, "http port", "--listen", config.Listen, running),
		port(ctx, "grpc port", "--grpc-listen", config.GRPCListen, running))
	if config.TLSCert != "" {
		findings = append(findings, certificate(config))
	}
	return findings
}

func dataFolder(dir string) Finding {
	f := Finding{Subject: "data folder", Detail: dir}
	// A folder that does not exist yet is as writable as the nearest that does.
	nearest := dir
	err := unix.Access(nearest+"/.", unix.W_OK)
	for errors.Is(err, fs.ErrNotExist) && filepath.Dir(nearest) != nearest {
		nearest = filepath.Dir(nearest)
		err = unix.Access(nearest+"/.", unix.W_OK)
	}
	if err != nil {
		f.Detail = fmt.Sprintf("cannot write in %s: %v", nearest, err)
		f.Remedy = fmt.Sprintf("Give user %d a folder there, or choose another with --data-dir.", os.Geteuid())
	}
	return f
}

func model(ctx context.Context, config daemon.Config) Finding {
	f := Finding{Subject: "model", Detail: "none, so search goes by keywords alone"}
	open := config.Embedder()
	if open == nil {
		return f
	}
	embedder, err := open(ctx)
	if err == nil {
		defer embedder.Close()
		f.Detail = fmt.Sprintf("%s, %d dimensions", embedder.Model().Name, embedder.Model().Dimensions)
		return f
	}
	f.Detail = err.Error()
	f.Remedy = `Check --embedding-model. Without a route to huggingface.co and conda-forge, set HF_ENDPOINT to a mirror, ` +
		`or copy in a cache that "registryd download" filled.`
	if config.Embedding.URL != "" {
		f.Remedy = "Check --embedding-url, --embedding-model and REGISTRYD_EMBEDDING_API_KEY, and that the endpoint is up."
	}
	f.Remedy += " Until then, search goes by keywords alone."
	return f
}

func certificate(config daemon.Config) Finding {
	f := Finding{Subject: "certificate"}
	pair, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
	if err != nil {
		f.Detail, f.Remedy = err.Error(), "Point --tls-cert and --tls-key at a matching pair of PEM files that this user can read."
		return f
	}
	f.Detail = "valid until " + pair.Leaf.NotAfter.Format(time.DateOnly)
	if time.Now().After(pair.Leaf.NotAfter) {
		f.Remedy = "Renew it. A running daemon picks up the new files by itself."
	}
	return f
}
