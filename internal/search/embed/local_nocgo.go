//go:build !cgo

package embed

import "context"

const hasCgo = false

func openLocal(context.Context, Config) (Embedder, error) { return nil, errNoCgo }
