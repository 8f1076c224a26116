package browser

import (
	"regexp"
	"slices"

	"github.com/chromedp/chromedp"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
)

// stop is one page of the console, in one state.
type stop struct {
	// name names the subtest and its screenshots.
	name string
	// as is the principal who looks, or empty for a visitor who has not signed in.
	as, path string
	// template is the page that must be on show in the end.
	template string
	// then, if set, leads on from path to the page, and changes nothing in the registry that later stops need.
	then func(*browser)
}

// send fills in fields, which alternate names and values, and presses a button.
func send(button string, fields ...string) func(*browser) {
	return func(b *browser) {
		for i := 0; i < len(fields); i += 2 {
			b.set(fields[i], fields[i+1])
		}
		b.click(button)
	}
}

// upload has a file checked, and waits for the report to say something.
func upload(content []byte, report string) func(*browser) {
	return func(b *browser) {
		b.set("namespace", "payments")
		b.choose("SKILL.md", content)
		b.sees(report, " ")
	}
}

func (sc *showcase) tour() []stop {
	const (
		skills   = "/ui/skills/payments/"
		refunds  = skills + "refunds"
		payments = "/ui/namespaces/payments"
		staging  = payments + "/sets/staging"
		insight  = "?namespace=payments"
	)
	return append(sc.apiTopics(), []stop{
		{"welcome", "", "/", "welcome", func(b *browser) { b.do("open an empty registry", chromedp.Navigate(sc.empty.URL())) }},
		{"home-anonymous", "", "/", "browse", nil},
		{"install-public", "", "/ui/skills/default/commit-messages/install", "install", nil},
		{"signin", "", "/ui/signin", "signin", nil},
		{"signin-refused", "", "/ui/signin", "signin", send("main button", "token", "wrong")},
		{"not-found", "", "/ui/nothing", "error", nil},
		{"api", "", "/ui/api", "reference", nil},
		{"api-message", "", "/ui/api/messages/SetMember", "reference-message", nil},

		{"home", "admin", "/", "browse", nil},
		{"home-second-page", "admin", "/", "browse", send("[rel=next]")},
		{"home-decommissioned", "admin", "/?state=decommissioned", "browse", nil},
		{"search", "admin", "/?q=refnud+an+order&namespace=payments&label=team", "browse", nil},
		{"search-missed", "admin", "/?q=tune+a+xylophone", "browse", nil},
		{"search-mistake", "admin", "/?label=%3D", "browse", nil},
		{"deleted", "admin", "/?state=deleted", "browse", nil},

		{"skill", "admin", refunds, "skill", nil},
		{"skill-yanked", "admin", refunds + "@2", "skill", nil},
		{"skill-quarantined", "admin", refunds + "@3", "skill", nil},
		{"skill-deprecated", "admin", skills + "invoice-drafts", "skill", nil},
		{"skill-disabled", "admin", skills + "gift-cards", "skill", nil},
		{"skill-draft", "admin", skills + "dunning", "skill", nil},
		{"skill-decommissioned", "admin", skills + "cheques", "skill", nil},
		{"skill-unreleased", "admin", skills + "payouts", "skill", nil},
		{"skill-long-name", "admin", skills + longName, "skill", nil},
		{"install", "admin", refunds + "/install", "install", nil},
		{"install-pinned", "admin", refunds + "@stable/install", "install", nil},
		{"install-disabled", "admin", skills + "gift-cards/install", "install", nil},
		{"files", "admin", refunds + "/files", "files", nil},
		{"file-markdown", "admin", refunds + "/files/references/limits.md", "file", nil},
		{"file-script", "admin", refunds + "/files/scripts/refund.sh", "file", nil},
		{"file-picture", "admin", refunds + "/files/assets/flow.png", "file", nil},
		{"revisions", "admin", refunds + "/revisions", "revisions", nil},
		{"diff", "admin", refunds + "@4/diff?from=1", "diff", nil},
		{"diff-pending", "admin", refunds + "@6/diff", "diff", nil},
		{"diff-rejected", "admin", refunds + "@5/diff", "diff", nil},
		{"diff-held", "admin", skills + "payouts@1/diff", "diff", nil},
		{"checks", "admin", skills + "payouts@1/checks", "checks", nil},
		{"examples", "admin", refunds + "/examples", "examples", nil},
		{"skill-usage", "admin", refunds + "/usage", "skill-usage", nil},
		{"holders", "admin", refunds + "/holders", "holders", nil},
		{"manage", "admin", refunds + "/manage", "manage", nil},
		{"manage-mistake", "admin", refunds + "@1/manage", "manage", send("form[action$=edit] button", "labels", "Not A Key!=1")},
		{"ask-recall", "admin", refunds + "@1/manage", "confirm", send("[formaction$=recall]")},
		{"ask-delete", "admin", refunds + "/manage", "confirm", send("form[action$=delete] button")},

		{"publish", "admin", "/ui/publish", "publish", nil},
		{"publish-checked", "admin", "/ui/publish", "publish",
			upload(consoletest.SkillMD("refunds", refundsText("250")), "#report .primary")},
		{"publish-refused", "admin", "/ui/publish", "publish", upload([]byte("---\nname: refunds\n---\n"), "#report [role=alert]")},
		{"reviews", "admin", "/ui/reviews", "reviews", nil},

		{"insight", "admin", "/ui/insight" + insight, "usage", nil},
		{"insight-missed", "admin", "/ui/insight/missed" + insight, "missed", nil},
		{"insight-unused", "admin", "/ui/insight/unused" + insight, "unused", nil},
		{"insight-similar", "admin", "/ui/insight/similar" + insight, "similar", nil},

		{"namespaces", "admin", "/ui/namespaces", "namespaces", nil},
		{"namespace", "admin", payments, "namespace", nil},
		{"namespace-conflict", "admin", payments, "namespace", func(b *browser) {
			call(sc, "morgan", sc.Client.UpdateNamespace, &pb.UpdateNamespaceRequest{Namespace: "payments", Description: new("Money.")})
			send("main .primary", "description", "All that moves money.")(b)
			b.sees("#conflict", "morgan")
		}},
		{"policy", "admin", "/ui/policy", "policy", nil},
		{"policy-preview", "admin", "/ui/policy", "policy-change", send("main .primary", "checks", "security-scanner")},
		{"rescan", "admin", payments + "/rescan", "rescan", nil},
		{"signers", "admin", payments + "/signers", "signers", nil},
		{"sets", "admin", payments + "/sets", "sets", nil},
		{"set", "admin", staging, "set", nil},
		{"set-old-version", "admin", staging + "@1", "set", nil},
		{"set-protected", "admin", payments + "/sets/prod", "set", nil},
		{"set-preview", "admin", staging, "set-change", send("form[action$=promote] button", "to", "prdo")},
		{"set-report", "admin", payments + "/sets/prod/report", "set-report", nil},
		{"sources", "admin", payments + "/sources", "sources", nil},
		{"source", "admin", payments + "/sources/finance", "source", nil},
		{"webhooks", "admin", payments + "/webhooks", "webhooks", nil},
		{"webhook", "admin", payments + "/webhooks/" + sc.webhook, "webhook", nil},
		{"webhook-failing", "admin", payments + "/webhooks/" + sc.failing, "webhook", nil},
		{"tokens", "admin", "/ui/tokens", "tokens", nil},
		{"leaver", "admin", "/ui/tokens/principal?principal=pat", "leaver", nil},
		{"audit", "admin", "/ui/audit", "audit", nil},
		{"audit-mistake", "admin", "/ui/audit?action=pubish", "audit", nil},

		{"device", "morgan", "/ui/device", "device", nil},
		{"device-waiting", "morgan", "/ui/device?code=" + sc.loginCode, "device", nil},
		{"token-made", "morgan", "/ui/tokens", "tokens", send("#new-token .primary", "description", "The support agent")},
		{"decided", "pat", "/ui/reviews/decided", "decided", nil},
		{"skill-through-set", "checkout-agent", refunds + "@1", "skill", nil},
	}...)
}

// apiTopics returns a stop for each topic that the API reference links to.
func (sc *showcase) apiTopics() (stops []stop) {
	index := sc.HTTP(sc.t, "GET", "/ui/api", "", "").Body
	for _, link := range regexp.MustCompile(`href="(/ui/api/([\w-]+))"`).FindAllStringSubmatch(index, -1) {
		if !slices.ContainsFunc(stops, func(s stop) bool { return s.path == link[1] }) {
			stops = append(stops, stop{"api-" + link[2], "", link[1], "reference-topic", nil})
		}
	}
	return stops
}
