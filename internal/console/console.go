// Package console is the door for people: server-rendered pages over the same
// use cases, and so the same access rules, as every other door.
//
// Start at [Mount], which lists every page and form. request.go serves a page, and action.go
// serves a form that changes something. The pages' HTML is in templates/.
package console

import (
	"crypto/cipher"
	"html/template"
	"net/http"
	"regexp"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/seal"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/rescan"
	"github.com/skillreg/skillreg/internal/registry/review"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/registry/sources"
	"github.com/skillreg/skillreg/internal/registry/trial"
	"github.com/skillreg/skillreg/internal/registry/webhooks"
)

// Config is what a console is made from.
type Config struct {
	Access    *access.Service
	Catalog   *catalog.Service
	Publisher *publish.Service
	Reviews   *review.Service
	Curator   *curate.Service
	Trials    *trial.Service
	Audit     *audit.Service
	Insight   *insight.Service
	Rescans   *rescan.Service
	Sets      *sets.Service
	Sources   *sources.Service
	Webhooks  *webhooks.Service
	Forms     Forms
	Keys      seal.Keys
	// PublicURL is how users reach the console, if not by the Host they send.
	PublicURL string
	// SignOn is nil if people sign in only with tokens.
	SignOn *SignOn
}

type console struct {
	Config
	// prefix is the path of PublicURL. Paths in this package are without it.
	prefix    string
	sealer    cipher.AEAD
	origins   *http.CrossOriginProtection
	templates map[string]func() (*template.Template, error)
	reference *reference
	// drawing limits how many pages are being rendered at once.
	drawing *budget.Pool
	// api is the native API in process, for a download that is made from its replies.
	api pb.SkillRegistryClient
}

// Mount serves the console at / and under /ui/.
func Mount(e *edge.Edge, config Config) (err error) {
	c := &console{Config: config, prefix: e.PathPrefix(), origins: http.NewCrossOriginProtection(), api: pb.NewSkillRegistryClient(e)}
	c.drawing = budget.NewPool(budget.Limits{Size: 8, Share: 2, Queue: 256, What: "pages", Reason: "PAGES_BUSY"})
	if config.PublicURL != "" { // A proxy may have rewritten the Host.
		if err := c.origins.AddTrustedOrigin(strings.TrimSuffix(config.PublicURL, c.prefix)); err != nil {
			return err
		}
	}
	if c.sealer, err = newSealer(config.Keys.For(cookiePurpose)); err != nil {
		return err
	}
	if c.templates, err = parseTemplates(c.prefix); err != nil {
		return err
	}
	if c.reference, err = readReference(); err != nil {
		return err
	}
	for pattern, handler := range c.routes() {
		e.Handle(pattern, handler)
	}
	return nil
}

func (c *console) routes() map[string]http.Handler {
	const (
		skill    = "/ui/skills/{namespace}/{ref}"
		sources  = "/ui/namespaces/{namespace}/sources"
		signers  = "/ui/namespaces/{namespace}/signers"
		webhooks = "/ui/namespaces/{namespace}/webhooks"
	)
	const set = "/ui/namespaces/{namespace}/sets/{name}"
	return map[string]http.Handler{
		"GET /ui/static/{name}": http.HandlerFunc(serveAsset),
		"GET /ui/":              c.open(c.notFound),
		"GET /ui/signin":        c.open(c.signInPage),
		"POST /ui/signin":       c.open(c.signInForm),
		"POST /ui/signout":      c.open(c.signOutForm),
		"GET /ui/oidc/start":    c.open(c.startSignOn),
		"GET /ui/oidc/callback": c.open(c.finishSignOn),

		"GET /ui/api":                 c.open(c.referencePage),
		"GET /ui/api/{topic}":         c.open(c.topicPage),
		"GET /ui/api/messages/{name}": c.open(c.messagePage),

		"GET /ui/device":  c.page(c.devicePage),
		"POST /ui/device": c.action(c.decideLogin, c.devicePage),

		"GET /{$}":        c.page(c.browsePage),
		"GET /ui/results": c.page(c.resultsFragment),

		"GET " + skill:                      c.page(c.instructionsPage),
		"GET " + skill + "/install":         c.page(c.installPage),
		"GET " + skill + "/files":           c.page(c.filesPage),
		"GET " + skill + "/files/{path...}": c.page(c.filePage),
		"GET " + skill + "/raw/{path...}":   c.download(c.rawFile),
		"GET " + skill + "/archive":         c.download(c.archive),
		"GET " + skill + "/revisions":       c.page(c.revisionsPage),
		"GET " + skill + "/diff":            c.page(c.diffPage),
		"GET " + skill + "/checks":          c.page(c.checksPage),
		"GET " + skill + "/usage":           c.page(c.skillUsagePage),
		"GET " + skill + "/examples":        c.page(c.examplesPage),
		"POST " + skill + "/examples":       c.action(c.setExamples, c.examplesPage),
		"GET " + skill + "/manage":          c.page(c.managePage),
		"POST " + skill + "/review":         c.action(c.review, c.diffPage),
		"POST " + skill + "/waive":          c.action(c.waive, c.checksPage),
		"POST " + skill + "/default":        c.action(c.makeDefault, c.managePage),
		"POST " + skill + "/tag":            c.action(c.tag, c.managePage),
		"POST " + skill + "/untag":          c.action(c.untag, c.managePage),
		"POST " + skill + "/status":         c.action(c.setStatus, c.managePage),
		"POST " + skill + "/recall":         c.action(c.recall, c.managePage),
		"GET " + skill + "/holders":         c.page(c.holdersPage),
		"POST " + skill + "/edit":           c.action(c.editSkill, c.managePage),
		"POST " + skill + "/rename":         c.action(c.renameSkill, c.managePage),
		"POST " + skill + "/free-name":      c.action(c.freeName, c.managePage),
		"POST " + skill + "/delete":         c.action(c.deleteSkill, c.managePage),
		"POST " + skill + "/undelete":       c.action(c.undeleteSkill, c.browsePage),

		"GET /ui/publish":          c.page(c.publishPage),
		"POST /ui/publish":         c.page(form(c.checkUpload, c.publishPage)),
		"POST /ui/publish/confirm": c.action(c.publish, c.checkUploadAgain),
		"GET /ui/reviews":          c.page(c.reviewsPage),
		"GET /ui/reviews/decided":  c.page(c.decidedPage),
		"POST /ui/reviews":         c.action(c.reviewBatch, c.reviewsPage),

		"GET /ui/namespaces/{namespace}/sets":  c.page(c.previewOr(c.setsPage)),
		"POST /ui/namespaces/{namespace}/sets": c.action(c.changeSet("put"), c.setsPage),
		"GET " + set:                           c.page(c.previewOr(c.setPage)),
		"GET " + set + "/report":               c.page(c.setReportPage),
		"GET " + set + "/report/cyclonedx":     c.download(c.downloadSetReport),
		"POST " + set:                          c.action(c.changeSet("put"), c.setPage),
		"POST " + set + "/refresh":             c.action(c.changeSet("refresh"), c.setPage),
		"POST " + set + "/members":             c.action(c.changeSet("members"), c.setPage),
		"POST " + set + "/promote":             c.action(c.changeSet("promote"), c.setPage),
		"POST " + set + "/rollback":            c.action(c.changeSet("rollback"), c.setPage),
		"POST " + set + "/protect":             c.action(c.protectSet, c.setPage),
		"POST " + set + "/review":              c.action(c.reviewSet, c.setPage),
		"POST " + set + "/delete":              c.action(c.deleteSet, c.setPage),

		"GET " + sources:                       c.page(c.sourcesPage),
		"POST " + sources:                      c.action(c.createSource, c.sourcesPage),
		"GET " + sources + "/{name}":           c.page(c.sourcePage),
		"POST " + sources + "/{name}":          c.action(c.updateSource, c.sourcePage),
		"POST " + sources + "/{name}/sync":     c.action(c.syncSource, c.sourcePage),
		"POST " + sources + "/{name}/hook":     c.action(c.setHookSecret, c.sourcePage),
		"POST " + sources + "/{name}/delete":   c.action(c.deleteSource, c.sourcePage),
		"GET " + signers:                       c.page(c.signersPage),
		"POST " + signers:                      c.action(c.addSigner, c.signersPage),
		"POST " + signers + "/{name}/remove":   c.action(c.removeSigner, c.signersPage),
		"GET " + webhooks:                      c.page(c.webhooksPage),
		"POST " + webhooks:                     c.action(c.createWebhook, c.webhooksPage),
		"GET " + webhooks + "/{id}":            c.page(c.webhookPage),
		"POST " + webhooks + "/{id}/redeliver": c.action(c.redeliver, c.webhookPage),
		"POST " + webhooks + "/{id}/enable":    c.action(c.enableWebhook, c.webhookPage),
		"POST " + webhooks + "/{id}/delete":    c.action(c.deleteWebhook, c.webhookPage),

		"GET /ui/insight":         c.page(c.usagePage),
		"GET /ui/insight/missed":  c.page(c.missedPage),
		"POST /ui/insight/missed": c.action(c.assignMissed, c.missedPage),
		"GET /ui/insight/unused":  c.page(c.unusedPage),
		"GET /ui/insight/similar": c.page(c.similarPage),

		"GET /ui/namespaces":                     c.page(c.namespacesPage),
		"POST /ui/namespaces":                    c.action(c.createNamespace, c.namespacesPage),
		"GET /ui/namespaces/{namespace}":         c.page(c.namespacePage),
		"POST /ui/namespaces/{namespace}":        c.action(c.updateNamespace, c.namespacePage),
		"POST /ui/namespaces/{namespace}/delete": c.action(c.deleteNamespace, c.namespacePage),
		"GET /ui/namespaces/{namespace}/rescan":  c.page(c.rescanPage),
		"POST /ui/namespaces/{namespace}/rescan": c.action(c.startRescan, c.rescanPage),
		"GET /ui/policy":                         c.page(c.policyPage),
		"POST /ui/policy":                        c.action(c.setPolicy, c.policyPage),
		"GET /ui/tokens":                         c.page(c.tokensPage),
		"POST /ui/tokens":                        c.action(c.createToken, c.tokensPage),
		"GET /ui/tokens/principal":               c.page(c.leaverPage),
		"POST /ui/tokens/revoke":                 c.action(c.revokePrincipal, c.tokensPage),
		"POST /ui/tokens/{id}/revoke":            c.action(c.revokeToken, c.tokensPage),
		"GET /ui/audit":                          c.page(c.auditPage),
	}
}

// actionPages map an address that only takes a POST to the page that has its form. A question
// or a refusal leaves the browser at such an address, and it asks for it with a GET after
// signing in.
var actionPages = []struct {
	action *regexp.Regexp
	page   string
}{
	{regexp.MustCompile(`^(/ui/skills/[^/]+/[^/]+)/review$`), "$1/diff"},
	{regexp.MustCompile(`^(/ui/skills/[^/]+/[^/]+)/waive$`), "$1/checks"},
	{regexp.MustCompile(`^/ui/skills/[^/]+/[^/]+/undelete$`), "/"},
	{regexp.MustCompile(`^(/ui/skills/[^/]+/[^/]+)/(default|tag|untag|status|recall|edit|rename|free-name|delete)$`), "$1/manage"},
	{regexp.MustCompile(`^(/ui/namespaces/.+)/(refresh|members|promote|rollback|protect|review|sync|hook|redeliver|enable|delete)$`), "$1"},
	{regexp.MustCompile(`^(/ui/namespaces/[^/]+/signers)/[^/]+/remove$`), "$1"},
	{regexp.MustCompile(`^(/ui/tokens)(/[^/]+)?/revoke$`), "$1"},
	{regexp.MustCompile(`^(/ui/publish)/confirm$`), "$1"},
	{regexp.MustCompile(`^/ui/signout$`), "/"},
}

func pageOfAction(path string) (page string, isAction bool) {
	for _, a := range actionPages {
		if a.action.MatchString(path) {
			return a.action.ReplaceAllString(path, a.page), true
		}
	}
	return "", false
}
