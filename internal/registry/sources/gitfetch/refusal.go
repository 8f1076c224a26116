package gitfetch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
)

// This file turns a host's answer that is not git's into an error that says what the host said.
// go-git drops most explanations, and reads a web page as a broken list of refs.

const (
	// maxAnswerBytes is how much of an answer is read to explain it.
	maxAnswerBytes = 16 << 10
	checkToken     = "check the URL, and that the source has a token from the git host that may read the repository"
)

var errSHA256 = errors.New("the repository names its objects by SHA-256, and a source needs one that uses SHA-1, as git does by default")

// explainer is an HTTP transport that fails on any answer but git's own, or a redirect to another
// repository. It keeps that error, or the network's, which its callers would wrap in words of no use.
type explainer struct {
	next    http.RoundTripper
	refusal error
}

func (e *explainer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.next.RoundTrip(request)
	if e.refusal = err; err != nil {
		return nil, err
	}
	if e.refusal = refusalOf(response); e.refusal != nil {
		_ = response.Body.Close() // It has been read as far as it matters.
		return nil, e.refusal
	}
	return response, nil
}

// explain returns the host's refusal if that is what caused an error.
func (e *explainer) explain(err error) error {
	if err != nil && e.refusal != nil {
		return e.refusal
	}
	return err
}

func refusalOf(response *http.Response) error {
	status := response.StatusCode
	answered := strings.TrimSpace(fmt.Sprint("the host answered ", status, " ", http.StatusText(status)))
	to, err := response.Location()
	switch redirects := status/100 == 3 && err == nil; {
	case redirects && strings.HasSuffix(to.Path, "/info/refs"):
		return nil
	case redirects: // The query may hold a secret.
		page := text.Brief((&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String(), fault.MaxShortText)
		return fmt.Errorf("it redirects to %s, which is not a repository and may be a sign-in page; %s", page, checkToken)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound:
		return fmt.Errorf("%s%s; %s", answered, wordsOf(response), checkToken)
	case status/100 != 2:
		return errors.New(answered + wordsOf(response))
	case isPage(response):
		return fmt.Errorf("the host sent a web page%s, and no repository; %s", wordsOf(response), checkToken)
	case response.Request.Method == http.MethodGet && usesSHA256(response):
		return errSHA256
	}
	return nil
}

func isPage(response *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/html")
}

// usesSHA256 looks at the capabilities, which follow the first ref, and leaves the body unread.
func usesSHA256(response *http.Response) bool {
	body := bufio.NewReaderSize(response.Body, maxAnswerBytes)
	start, _ := body.Peek(maxAnswerBytes) // Whoever reads on meets the error.
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return bytes.Contains(start, []byte(" object-format=sha256"))
}

var pageTitle = regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`)

// wordsOf quotes a host's explanation, if it gives one: a page's title, or any other body.
func wordsOf(response *http.Response) string {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // A part explains too.
	words := string(body)
	if isPage(response) {
		words = ""
		if title := pageTitle.FindSubmatch(body); title != nil {
			words = html.UnescapeString(string(title[1]))
		}
	}
	// A host may quote what it was sent. That is hidden first, since a cut could leave a part of it.
	_, sent, _ := strings.Cut(response.Request.Header.Get("Authorization"), " ")
	user, password, _ := response.Request.BasicAuth()
	secrets := []string{sent, password}
	if len(user) > len(password) { // Some give the token as the user, as in TOKEN:x-oauth-basic.
		secrets = []string{sent, user, password}
	}
	for _, secret := range secrets {
		if secret != "" {
			words = strings.ReplaceAll(words, secret, "***")
		}
	}
	if words = text.Brief(text.Visible(text.Brief(words, fault.MaxShortText)), fault.MaxShortText); words == "" {
		return ""
	}
	return " (" + words + ")"
}
