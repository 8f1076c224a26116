package edge

import (
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
)

// inertTypes are the types, by extension, that no browser runs. HTML, SVG, XML
// and scripts are not among them, so those go out as plain text.
var inertTypes = map[string]string{
	".gif":  "image/gif",
	".jpeg": "image/jpeg",
	".jpg":  "image/jpeg",
	".json": "application/json",
	".md":   "text/markdown; charset=utf-8",
	".png":  "image/png",
	".webp": "image/webp",
	".zip":  "application/zip",
}

// ContentType returns a content type for a skill's file, under which no browser will run it.
func ContentType(name string, content []byte) string {
	inert, isText := inertTypes[strings.ToLower(path.Ext(name))], text.IsPlain(content)
	switch {
	case inert != "" && (isText || !strings.HasPrefix(inert, "text/")):
		return inert
	case isText:
		return "text/plain; charset=utf-8"
	}
	return "application/octet-stream"
}

// WriteFile answers with a skill's file or archive, or says that the caller's
// copy is current.
func WriteFile(w http.ResponseWriter, name string, content []byte, etag string, notModified bool) {
	header := w.Header()
	header.Set("ETag", etag)
	if notModified {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	contentType, disposition := ContentType(name, content), "inline"
	if contentType == "application/zip" || contentType == "application/octet-stream" {
		disposition = "attachment"
	}
	header.Set("Content-Type", contentType)
	header.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(name)}))
	header.Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content) // It fails only if the caller has gone.
}
