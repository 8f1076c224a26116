// Package consoletest uses the console over plain HTTP, as a browser without scripts
// would. Start with [Visit] or [SignedIn].
package consoletest

import (
	"bytes"
	"crypto/rand"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

// Visitor is one person, with their cookies.
type Visitor struct {
	T      *testing.T
	Base   string
	Client *http.Client
	// CSRF is from the last page that had a form.
	CSRF string
}

// Page is the answer to a request, after any redirects.
type Page struct {
	t      *testing.T
	Status int
	URL    *url.URL
	Header http.Header
	HTML   string
}

// Visit returns a visitor who has not signed in.
func Visit(t *testing.T, s *registrytest.Server) *Visitor {
	jar, _ := cookiejar.New(nil)
	return &Visitor{T: t, Base: s.URL(), Client: &http.Client{Jar: jar}}
}

// SignedIn returns a visitor who has signed in with a token.
func SignedIn(t *testing.T, s *registrytest.Server, token string) *Visitor {
	t.Helper()
	v := Visit(t, s)
	v.Get("/ui/signin")
	v.Post("/ui/signin", "token", token).Is(200, "Sign out")
	return v
}

// Send makes a request to a path or a whole URL. headers alternate names and values.
func (v *Visitor) Send(method, path string, body io.Reader, headers ...string) Page {
	v.T.Helper()
	if strings.HasPrefix(path, "/") {
		path = v.Base + path
	}
	request := registrytest.Call(http.NewRequestWithContext(v.T.Context(), method, path, body)).OK(v.T)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.Client.Do(request)
	if err != nil {
		v.T.Fatal(err)
	}
	defer response.Body.Close()
	p := Page{v.T, response.StatusCode, response.Request.URL, response.Header, string(registrytest.Call(io.ReadAll(response.Body)).OK(v.T))}
	if csrf := p.Find(`name="csrf" value="(\w+)"`); csrf != "" {
		v.CSRF = csrf
	}
	return p
}

// Get opens a page.
func (v *Visitor) Get(path string) Page {
	v.T.Helper()
	return v.Send(http.MethodGet, path, nil)
}

// FormType is the content type of a form without files.
const FormType = "application/x-www-form-urlencoded"

// Post sends a form, whose fields alternate names and values.
func (v *Visitor) Post(path string, fields ...string) Page {
	v.T.Helper()
	form := url.Values{"csrf": {v.CSRF}, "once": {rand.Text()}}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.Send(http.MethodPost, path, strings.NewReader(form.Encode()), "Content-Type", FormType)
}

// Upload has a file checked.
func (v *Visitor) Upload(file []byte, fields ...string) Page {
	v.T.Helper()
	return v.SendFile("/ui/publish", file, fields...)
}

// Publish has a file checked, and confirms.
func (v *Visitor) Publish(file []byte, fields ...string) Page {
	v.T.Helper()
	plan := v.Upload(file, fields...).Find(`name="plan" value="(\w+)"`)
	return v.SendFile("/ui/publish/confirm", file, append(fields, "plan", plan, "once", rand.Text())...)
}

// SendFile sends a form that has a package in it.
func (v *Visitor) SendFile(path string, file []byte, fields ...string) Page {
	v.T.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	fields = append(fields, "csrf", v.CSRF)
	for i := 0; i < len(fields); i += 2 {
		_ = form.WriteField(fields[i], fields[i+1]) // A buffer takes any write.
	}
	_, _ = registrytest.Call(form.CreateFormFile("package", "upload")).OK(v.T).Write(file)
	form.Close()
	return v.Send(http.MethodPost, path, &body, "Content-Type", form.FormDataContentType())
}

// Stay stops the visitor following redirects.
func (v *Visitor) Stay() *Visitor {
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v
}

// Keep gives the visitor some cookies.
func (v *Visitor) Keep(cookies []*http.Cookie) *Visitor {
	v.Client.Jar.SetCookies(registrytest.Call(url.Parse(v.Base)).OK(v.T), cookies)
	return v
}

var tags = regexp.MustCompile(`<[^>]*>`)

// TextOf returns the words of some HTML, with single spaces between them.
func TextOf(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(markup, " "))), " ")
}

// Find returns the first group of a pattern's first match in the page's source.
func (p Page) Find(pattern string) string {
	if match := regexp.MustCompile(`(?s)` + pattern).FindStringSubmatch(p.HTML); match != nil {
		return match[1]
	}
	return ""
}

// Link returns the address of the link with a rel, if there is one.
func (p Page) Link(rel string) string {
	return html.UnescapeString(p.Find(`rel="` + rel + `" href="([^"]*)"`))
}

// Names returns the headings of a list's rows.
func (p Page) Names() (names []string) {
	for _, match := range regexp.MustCompile(`<h3>(.*?)</h3>`).FindAllStringSubmatch(p.HTML, -1) {
		names = append(names, TextOf(match[1]))
	}
	return names
}

// Is checks the status, and that the page shows each of the texts.
func (p Page) Is(status int, texts ...string) Page {
	p.t.Helper()
	text := TextOf(p.HTML)
	if p.Status != status {
		p.t.Fatalf("%s: status %d, want %d: %.1000s", p.URL, p.Status, status, text)
	}
	for _, want := range texts {
		if !strings.Contains(text, want) {
			p.t.Errorf("%s lacks %q: %.2000s", p.URL, want, text)
		}
	}
	return p
}

// Lacks checks that the page's source has none of the texts.
func (p Page) Lacks(texts ...string) Page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.HTML, text) {
			p.t.Errorf("%s has %q", p.URL, text)
		}
	}
	return p
}

// SkillMD returns a SKILL.md about refunds.
func SkillMD(name, instructions string) []byte {
	return []byte("---\nname: " + name + "\ndescription: Refunds an order. Use when a customer asks for their money back.\n---\n\n" +
		instructions + "\n")
}
