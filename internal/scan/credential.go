package scan

import (
	"iter"
	"math"
	"regexp"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

var credentialRule = rule{
	name:     skill.CredentialRule,
	severity: skill.High,
	fix:      "Revoke the credential, remove it from the file, and have the skill read it from the environment.",
	maxTries: 50_000,
}

// credentialKind is a format that its issuer made recognisable. A bare
// "password = ..." is left alone: in skills it is nearly always an example.
type credentialKind struct {
	name    string
	markers []string
	// pattern matches from a marker, and captures the random part.
	pattern *regexp.Regexp
}

func credential(name, pattern string, markers ...string) credentialKind {
	return credentialKind{name: name, markers: markers, pattern: regexp.MustCompile("^" + pattern)}
}

// credentialKinds is our own short list, and not gitleaks' rules, because a finding here holds
// a publish for review. docs/reference/benchmarks.md compares the two.
var credentialKinds = []credentialKind{
	credential("a skillreg token", `skr_([A-Z2-7]{40})\b`, "skr_"),
	credential("an AWS access key ID", `A[KS]IA([A-Z2-7]{16})\b`, "AKIA", "ASIA"),
	credential("an AWS secret access key", `(?i:secret_access_key)["']?\s*[:=]\s*["']?([A-Za-z0-9/+]{40})(?:[^A-Za-z0-9/+]|$)`,
		"secret_access_key", "SECRET_ACCESS_KEY"),
	credential("an Alibaba Cloud access key ID", `LTAI([A-Za-z0-9]{20})\b`, "LTAI"),
	credential("an Azure storage key", `AccountKey=([A-Za-z0-9/+]{86})==`, "AccountKey="),
	credential("a Google API key", `AIza([\w-]{35})(?:[^\w-]|$)`, "AIza"),
	credential("a Google OAuth client secret", `GOCSPX-([\w-]{28})`, "GOCSPX-"),
	credential("a GitHub token", `gh[pousr]_([A-Za-z0-9]{36,})`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
	credential("a GitHub token", `github_pat_(\w{60,})`, "github_pat_"),
	credential("a GitLab token", `gl(?:pat|dt|rt|ptt)-([\w-]{20,})`, "glpat-", "gldt-", "glrt-", "glptt-"),
	credential("a Slack token", `xox[abeprs]-(?:\d{8,}-){1,3}([A-Za-z0-9]{24,})`, "xox"),
	credential("a Slack token", `xapp-\d-[A-Z0-9]{8,}-\d{8,}-([0-9a-f]{64})`, "xapp-"),
	credential("a Slack webhook", `hooks\.slack\.com/services/T\w{8,}/B\w{8,}/([A-Za-z0-9]{24})`, "hooks.slack.com/"),
	credential("a Stripe live key", `[sr]k_live_([A-Za-z0-9]{24,})`, "sk_live_", "rk_live_"),
	credential("an Anthropic API key", `sk-ant-[a-z]+\d\d-([\w-]{80,})`, "sk-ant-"),
	credential("an OpenAI API key", `sk-(?:(?:proj|svcacct|admin)-([\w-]{40,})|([A-Za-z0-9]{48})\b)`, "sk-"),
	credential("an OpenRouter API key", `sk-or-v1-([0-9a-f]{64})\b`, "sk-or-v1-"),
	credential("a Groq API key", `gsk_([A-Za-z0-9]{52})\b`, "gsk_"),
	credential("a Perplexity API key", `pplx-([A-Za-z0-9]{48})\b`, "pplx-"),
	credential("a Hugging Face token", `hf_([A-Za-z0-9]{34})\b`, "hf_"),
	credential("an npm token", `npm_([A-Za-z0-9]{36})\b`, "npm_"),
	credential("a PyPI token", `pypi-AgEIcHlwaS5vcmc([\w-]{50,})`, "pypi-AgE"),
	credential("a SendGrid API key", `SG\.[\w-]{22}\.([\w-]{43})`, "SG."),
	credential("an Atlassian API token", `ATATT3([\w=-]{150,})`, "ATATT3"),
	credential("a Databricks token", `dapi([0-9a-f]{32})\b`, "dapi"),
	credential("a DigitalOcean token", `do[opr]_v1_([0-9a-f]{64})\b`, "doo_v1_", "dop_v1_", "dor_v1_"),
	credential("a Linear API key", `lin_api_([A-Za-z0-9]{40})\b`, "lin_api_"),
	credential("a Notion token", `ntn_([A-Za-z0-9]{46})\b`, "ntn_"),
	credential("a Shopify token", `shp(?:at|ca|pa|ss)_([0-9a-f]{32})\b`, "shp"),
	credential("a Vault token", `hv[sb]\.([\w-]{90,})`, "hvs.", "hvb."),
	credential("an age secret key", `AGE-SECRET-KEY-1([A-Z0-9]{58})\b`, "AGE-SECRET-KEY-"),
	credential("a private key",
		`PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[A-Z][\w-]+: [^\n]*\n)*((?:[A-Za-z0-9+/]{40,}(?:\s|\\[rn])*){1,8})`, "PRIVATE KEY"),
}

// longestCredential is as much text as a pattern needs to see.
const longestCredential = 600

// sighting is one credential in a text.
type sighting struct {
	kind   string
	marker string
	// at is the marker's offset, and secret the random part.
	at     int
	secret string
}

// sightings yields the credentials in text. It asks mayTry before each run of a pattern.
func sightings(text string, mayTry func() bool) iter.Seq[sighting] {
	return func(yield func(sighting) bool) {
		for _, kind := range credentialKinds {
			for _, marker := range kind.markers {
				for at := range occurrences(text, marker) {
					if !startsWord(text, at) {
						continue
					}
					if !mayTry() {
						return
					}
					match := kind.pattern.FindStringSubmatch(window(text, at, longestCredential))
					if match == nil {
						continue
					}
					if secret := strings.Join(match[1:], ""); looksRandom(secret) && !yield(sighting{kind.name, marker, at, secret}) {
						return
					}
				}
			}
		}
	}
}

func (r *report) credentials(text string, binary bool) {
	for s := range sightings(text, func() bool { return r.mayTry(credentialRule) }) {
		line := 0
		if !binary {
			line = lineAt(text, s.at)
		}
		// The marker is common to all of its kind, so it gives nothing away.
		r.add(credentialRule, line, "looks like %s: %s********", s.kind, s.marker)
	}
}

// Masked returns the start of another program's words, up to the first credential that they quote.
func Masked(words string) string {
	words = window(words, 0, 2*longestCredential)
	masked := words
	for s := range sightings(words, func() bool { return true }) {
		if upTo := words[:s.at] + s.marker + "********"; masked == words || len(upTo) < len(masked) {
			masked = upTo
		}
	}
	return masked
}

// keyLayout removes the line breaks and indents that one private key can be written with.
var keyLayout = strings.NewReplacer(`\n`, "", `\r`, "", "\n", "", " ", "", "\t", "")

// Credentials returns the secret part of each credential in a file, for comparing with
// another file's. They must never be stored or shown.
func Credentials(content []byte) (secrets []string) {
	// A pattern sees only the start of a private key, and how much depends on its layout.
	const compared = 256
	decoded, _ := readable(content)
	tries := 0
	for s := range sightings(decoded, func() bool { tries++; return tries <= credentialRule.maxTries }) {
		secrets = append(secrets, window(keyLayout.Replace(s.secret), 0, compared))
	}
	return secrets
}

// placeholders are what people type into an example credential. Each is long
// enough to be rare in a real one. The last starts Azurite's published key.
var placeholders = []string{
	"example", "sample", "placeholder", "redacted", "dummy", "secret", "token", "your", "fake", "xxxx", "changeme",
	"eby8vdm02xnocqflquwj",
}

// looksRandom tells an issued secret from one made up for documentation.
func looksRandom(secret string) bool {
	// In a key of hundreds of characters, words and runs turn up by chance, and
	// its fixed preamble is full of repeats.
	const long = 128
	if len(secret) < long {
		lower := strings.ToLower(secret)
		for _, word := range placeholders {
			if strings.Contains(lower, word) {
				return false
			}
		}
		if counted(lower) || repeated(lower) {
			return false
		}
	}
	// Random text of 16 characters has about 3.5 bits in each; longer has more.
	const leastBitsPerCharacter = 2.7
	return entropy(secret) >= leastBitsPerCharacter
}

// counted reports whether text is largely runs such as abcd, 1234 or a1b2c3.
func counted(text string) bool {
	steps := 0
	for i := 1; i < len(text); i++ {
		if text[i] == text[i-1]+1 || i > 1 && text[i] == text[i-2]+1 {
			steps++
		}
	}
	return steps*5 >= len(text)*2
}

// repeated reports whether text is largely runs such as aaaa_bbbb.
func repeated(text string) bool {
	repeats := 0
	for i := 1; i < len(text); i++ {
		if text[i] == text[i-1] {
			repeats++
		}
	}
	return repeats*5 >= len(text)*2
}

// entropy is Shannon's, in bits for each byte.
func entropy(text string) float64 {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	bits := 0.0
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
