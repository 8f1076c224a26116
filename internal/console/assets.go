package console

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"

	"github.com/skillreg/skillreg/internal/api/edge"
)

// assetVersion changes with any static file, so browsers can keep them for good.
var assetVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*") // The pattern is well formed.
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	content, err := files.ReadFile("static/" + r.PathValue("name"))
	if err != nil {
		edge.NotFound(w, r)
		return
	}
	// During an upgrade, an old replica may be asked for the new version of a file. Its own
	// version must not be cached under that URL.
	if r.URL.Query().Get("v") == assetVersion() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(r.PathValue("name"))])
	_, _ = w.Write(content) // It fails only if the caller has gone.
}
