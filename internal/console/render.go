package console

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

//go:embed templates static
var files embed.FS

// parseTemplates gives each page its own copy of the shared templates, whose
// files' names start with "shared-". They put {{prefix}} before every link. The copies
// take megabytes, so each is made when it is first drawn.
func parseTemplates(prefix string) (map[string]func() (*template.Template, error), error) {
	prefixFunction := template.FuncMap{"prefix": func() string { return prefix }}
	shared, err := template.New("").Funcs(functions).Funcs(prefixFunction).ParseFS(files, "templates/shared-*.html")
	if err != nil {
		return nil, err
	}
	entries, err := files.ReadDir("templates")
	pages := map[string]func() (*template.Template, error){}
	for _, entry := range entries {
		pages[strings.TrimSuffix(entry.Name(), ".html")] = sync.OnceValues(func() (*template.Template, error) {
			return template.Must(shared.Clone()).ParseFS(files, "templates/"+entry.Name())
		})
	}
	return pages, err
}

// view is what a template is given.
type view struct {
	*request
	// Template is the name of the page's file in templates/.
	Template string
	Title    string
	Notice   string
	Page     any
}

// CSRF returns the token that a form must send back.
func (r *request) CSRF() string { return r.session.CSRF }

// Once returns a random value for a form's "once" field, which tells the form from others that
// are filled in alike.
func (r *request) Once() string { return rand.Text() }

// Section names the part of the console that the page is in.
func (r *request) Section() string {
	section, _, _ := strings.Cut(strings.TrimPrefix(r.http.URL.Path, "/ui/"), "/")
	if section == "policy" {
		return "namespaces"
	}
	return cmp.Or(section, "skills")
}

// fetched reports whether the page's own script sent the request.
func (r *request) fetched() bool { return r.http.Header.Get("X-Requested-With") == "console" }

// changedUser reports whether the request comes from the script of a page that was rendered
// for another user, as after signing out in another tab.
func (r *request) changedUser() bool {
	drawnFor, _ := url.PathUnescape(r.http.Header.Get("X-Console-User")) // A malformed one is nobody's.
	return r.fetched() && drawnFor != r.User.Principal
}

func (r *request) render(name, title string, page any) error {
	if r.walking {
		return nil
	}
	// A proxy can sign a user in by header, and their forms need a token too.
	if r.User.Principal != "" && r.session.CSRF == "" {
		if err := r.startSession(session{}); err != nil {
			return err
		}
	}
	v := view{request: r, Template: name, Title: title, Page: page}
	r.take(noticeCookie, &v.Notice)
	return r.execute(name, "layout", v)
}

// renderPart answers with one template of a page, for the script to swap in.
func (r *request) renderPart(name, part string, page any) error {
	return r.execute(name, part, view{request: r, Page: page})
}

func (r *request) execute(name, part string, v view) error {
	var html bytes.Buffer
	page, err := r.console.templates[name]()
	if err == nil {
		err = page.ExecuteTemplate(&html, part, v)
	}
	if err != nil {
		return fmt.Errorf("render the %s page: %w", name, err)
	}
	if turn := r.turn; turn != nil {
		r.turn = nil // A refusal's own page needs no room.
		err := budget.HoldFile(r.http.Context(), r.User.ShareKey, html.Len(), false)
		if turn.Release(); err != nil {
			return err
		}
	}
	header := r.w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cache-Control", "private, no-store")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("X-DNS-Prefetch-Control", "off")
	r.w.WriteHeader(r.status)
	_, _ = html.WriteTo(r.w) // It fails only if the caller has gone.
	return nil
}

var failureTitles = map[int]string{
	http.StatusBadRequest:            "That cannot be done",
	http.StatusForbidden:             "Not allowed",
	http.StatusNotFound:              "Nothing here",
	http.StatusConflict:              "That has changed",
	http.StatusRequestEntityTooLarge: "Too large",
	http.StatusTooManyRequests:       "Too many requests",
	http.StatusServiceUnavailable:    "The registry is unavailable",
}

func (c *console) fail(r *request, err error) {
	unauthenticated := errors.Is(err, fault.ErrUnauthenticated)
	if unauthenticated && r.renewable() && c.sendToProvider(r, r.Here()) == nil {
		return
	}
	// A request from the page's script leaves an ended session in place, so that the page
	// which the script then loads can tell the user.
	if r.refuse(err); unauthenticated && !r.fetched() {
		err = c.askToSignIn(r)
	} else {
		page := struct {
			Status  int
			Message string
		}{r.status, r.Problem}
		r.Problem, r.Conflict, r.walking = "", nil, false
		err = r.render("error", cmp.Or(failureTitles[r.status], "Something went wrong"), page)
	}
	if err != nil {
		edge.WriteError(r.w, r.http, err)
	}
}

func (c *console) notFound(r *request) error {
	if r.http.URL.Path == "/ui/" {
		return r.redirect("/", "")
	}
	if page, isAction := pageOfAction(r.http.URL.EscapedPath()); isAction {
		return r.redirect(r.Stay(page), "")
	}
	return fault.Errorf(fault.ErrNotFound, "the console has no page at this address")
}
