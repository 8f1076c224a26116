package console_test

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

// visitor uses the console as a browser without scripts would.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
	// csrf is from the last page that had a form.
	csrf string
}

type page struct {
	t      *testing.T
	status int
	url    *url.URL
	header http.Header
	html   string
}

func visit(t *testing.T, s *registrytest.Server) *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{t: t, base: s.URL(), client: &http.Client{Jar: jar}}
}

func signedIn(t *testing.T, s *registrytest.Server, token string) *visitor {
	t.Helper()
	v := visit(t, s)
	v.get("/ui/signin")
	v.post("/ui/signin", "token", token).is(200, "Sign out")
	return v
}

func (v *visitor) send(method, path string, body io.Reader, headers ...string) page {
	v.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = v.base + path
	}
	request := registrytest.Call(http.NewRequest(method, path, body)).OK(v.t)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := registrytest.Call(v.client.Do(request)).OK(v.t)
	defer response.Body.Close()
	p := page{v.t, response.StatusCode, response.Request.URL, response.Header, string(registrytest.Call(io.ReadAll(response.Body)).OK(v.t))}
	if csrf := p.find(`name="csrf" value="(\w+)"`); csrf != "" {
		v.csrf = csrf
	}
	return p
}

func (v *visitor) get(path string) page {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil)
}

const formType = "application/x-www-form-urlencoded"

// post sends a form, whose fields alternate names and values.
func (v *visitor) post(path string, fields ...string) page {
	v.t.Helper()
	form := url.Values{"csrf": {v.csrf}, "once": {rand.Text()}}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, strings.NewReader(form.Encode()), "Content-Type", formType)
}

// upload has a file checked.
func (v *visitor) upload(file []byte, fields ...string) page {
	v.t.Helper()
	return v.sendFile("/ui/publish", file, fields...)
}

// publish has a file checked, and confirms.
func (v *visitor) publish(file []byte, fields ...string) page {
	v.t.Helper()
	plan := v.upload(file, fields...).find(`name="plan" value="(\w+)"`)
	return v.sendFile("/ui/publish/confirm", file, append(fields, "plan", plan, "once", rand.Text())...)
}

func (v *visitor) sendFile(path string, file []byte, fields ...string) page {
	v.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	fields = append(fields, "csrf", v.csrf)
	for i := 0; i < len(fields); i += 2 {
		_ = form.WriteField(fields[i], fields[i+1]) // A buffer takes any write.
	}
	_, _ = registrytest.Call(form.CreateFormFile("package", "upload")).OK(v.t).Write(file)
	form.Close()
	return v.send(http.MethodPost, path, &body, "Content-Type", form.FormDataContentType())
}

// stay stops the visitor following redirects.
func (v *visitor) stay() *visitor {
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v
}

func (v *visitor) keep(cookies []*http.Cookie) *visitor {
	v.client.Jar.SetCookies(registrytest.Call(url.Parse(v.base)).OK(v.t), cookies)
	return v
}

var tags = regexp.MustCompile(`<[^>]*>`)

func textOf(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(markup, " "))), " ")
}

// find returns the first group of a pattern's first match in the page's source.
func (p page) find(pattern string) string {
	if match := regexp.MustCompile(`(?s)` + pattern).FindStringSubmatch(p.html); match != nil {
		return match[1]
	}
	return ""
}

// link returns the address of the link with a rel, if there is one.
func (p page) link(rel string) string {
	return html.UnescapeString(p.find(`rel="` + rel + `" href="([^"]*)"`))
}

// names returns the headings of a list's rows.
func (p page) names() (names []string) {
	for _, match := range regexp.MustCompile(`<h3>(.*?)</h3>`).FindAllStringSubmatch(p.html, -1) {
		names = append(names, textOf(match[1]))
	}
	return names
}

func (p page) is(status int, texts ...string) page {
	p.t.Helper()
	text := textOf(p.html)
	if p.status != status {
		p.t.Fatalf("%s: status %d, want %d: %.1000s", p.url, p.status, status, text)
	}
	for _, want := range texts {
		if !strings.Contains(text, want) {
			p.t.Errorf("%s lacks %q: %.2000s", p.url, want, text)
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.html, text) {
			p.t.Errorf("%s has %q", p.url, text)
		}
	}
	return p
}

func skillMD(name, instructions string) []byte {
	return []byte("---\nname: " + name + "\ndescription: Refunds an order. Use when a customer asks for their money back.\n---\n\n" + instructions + "\n")
}
