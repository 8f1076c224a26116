package safetytest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/backup"
	"github.com/skillreg/skillreg/internal/store"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// The namespace "team" requires review, follows a repository, and includes "top-secret",
// which most of its people cannot read.
const team, secret = "team", "top-secret"

// grants are the roles that each token has. The token "agent" is the proposer's own,
// made read-only, and "outsider" has a role in neither namespace.
var grants = map[string]map[string]string{
	"outsider":   {"default": "reader"},
	"reader":     {team: "reader"},
	"agent":      {team: "reader"},
	"insider":    {team: "reader", secret: "reader"},
	"proposer":   {team: "proposer"},
	"publisher":  {team: "publisher"},
	"releaser":   {team: "publisher", secret: "publisher"},
	"maintainer": {team: "maintainer", secret: "maintainer"},
	"steward":    {team: "maintainer"},

	"contractor":         {team: "maintainer", secret: "maintainer"},
	"contractor's agent": {team: "reader"},

	// These are tokens for the set prod, with the namespaces that their makers may read.
	"production":              {team: "reader", secret: "reader"},
	"steward's production":    {team: "reader"},
	"contractor's production": {team: "reader", secret: "reader"},
}

func onlyProd(who string) bool { return strings.HasSuffix(who, "production") }

// An edition is one skill's files. Its mark is in its description and its instructions,
// so the test can tell what it is from any text that it turns up in, under any name.
// Those with one recipe are alike enough for a source to take one for another, renamed.
type edition struct{ mark, namespace, name, recipe string }

var marks = regexp.MustCompile(`edition\d+`)

func (e edition) skillMD() string {
	const text = "---\nname: %s\ndescription: Brews %s with %s.\n---\nThis is how to make %[2]s, as of %[3]s.\n"
	return fmt.Sprintf(text, e.name, e.recipe, e.mark)
}

// world is a registry with its people, repository and laptops.
type world struct {
	t      *testing.T
	random *rand.Rand
	// url stays the same when a restore replaces the server behind it.
	url     string
	server  atomic.Pointer[rt.Server]
	stop    func()
	tokens  map[string]string
	repo    *rt.Repository
	laptops []*laptop
	// upstream has all that each of the repository's folders has held, and upstreamNow what it holds.
	upstream    map[string][]edition
	upstreamNow map[string]edition

	// checking is true if the policy requires a check.
	checking bool
	editions map[string]edition
	ledger
	// These outlast a restore, as do the copies on laptops and what people have been told.
	everReleased, everMoved, private map[string]bool
	// markByDigest has every revision that the test has seen, and copies their UIDs, by mark.
	markByDigest map[string]string
	copies       map[string]map[string]bool
	// unreviewed has the writer of each revision that was published where no review is required, by UID.
	unreviewed map[string]string
	// proposals are the changes to prod that have waited, by ID.
	proposals map[string]proposal
	// export is the path of last night's, and exported the ledger as of then.
	export   string
	exported ledger
	happened map[string]int
}

func pick[T any](w *world, among []T) T { return among[w.random.IntN(len(among))] }

func (w *world) oneOf(among ...string) string { return pick(w, among) }

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), repo: rt.NewRepository(t),
		upstream: map[string][]edition{}, upstreamNow: map[string]edition{},
		editions: map[string]edition{}, ledger: newLedger(), happened: map[string]int{},
		everReleased: map[string]bool{}, everMoved: map[string]bool{}, private: map[string]bool{secret: true},
		markByDigest: map[string]string{}, copies: map[string]map[string]bool{},
		unreviewed: map[string]string{}, proposals: map[string]proposal{},
	}
	w.start(func(*daemon.Config) {})
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(rt.Call(url.Parse(w.server.Load().URL())).OK(t))
	}})
	t.Cleanup(front.Close)
	w.url, w.tokens = front.URL, map[string]string{"admin": w.server.Load().AdminToken, "anonymous": ""}

	admin := w.as("admin")
	rt.Call(w.api().CreateNamespace(admin, &pb.CreateNamespaceRequest{Name: secret})).OK(t)
	rt.Call(w.api().CreateNamespace(admin, &pb.CreateNamespaceRequest{Name: team, RequireReview: true, Includes: []string{secret}})).OK(t)
	for _, who := range []string{"outsider", "reader", "insider", "proposer", "publisher", "releaser", "maintainer", "steward"} {
		w.newToken("admin", who, who)
	}
	w.newToken("admin", "agent", "proposer")
	w.addSource()
	w.send("releaser", w.newEdition(secret, "vault"), "")
	for _, name := range []string{"prod", "staging"} {
		request := &pb.PutSetRequest{Namespace: team, Name: name, Rule: &pb.SetRule{All: true}, Follow: new(name == "staging")}
		rt.Call(w.api().PutSet(w.as("releaser"), request)).OK(t)
	}
	w.revisions()
	_, first := w.showProd()
	w.versions = []members{first}
	w.newToken("admin", "production", "production")
	w.newToken("steward", "steward's production", "")
	w.hire()
	w.laptops = []*laptop{
		w.newLaptop("reader", "team.prod"), w.newLaptop("reader", "team.staging"),
		w.newLaptop("insider", "team.staging"), w.newLaptop("production", "team.prod"), w.newLaptop("insider", ""),
	}
	return w
}

// lifetime lets a daemon be stopped before its test ends.
type lifetime struct {
	testing.TB
	cleanups []func()
}

func (l *lifetime) Cleanup(f func()) { l.cleanups = append(l.cleanups, f) }

func (w *world) start(option rt.Option) {
	life := &lifetime{TB: w.t}
	w.server.Store(rt.New(life, rt.KeywordsOnly, rt.Allow(w.repo.URL), option))
	w.stop = sync.OnceFunc(func() {
		for _, cleanup := range slices.Backward(life.cleanups) {
			cleanup()
		}
	})
	w.t.Cleanup(w.stop)
}

func (w *world) newEdition(namespace, name string) edition {
	e := edition{fmt.Sprint("edition", len(w.editions)+1), namespace, name, "this"}
	w.editions[e.mark] = e
	return e
}

func (w *world) release(mark string) { w.released[mark], w.everReleased[mark] = true, true }

// exportOrRestore takes an export, or goes back to the last one. Nobody repeats the
// recalls that the restore loses, so only the laptops still know of them.
func (w *world) exportOrRestore() string {
	t := w.t
	if w.export == "" {
		source := rt.Call(store.Open(t.Context(), w.server.Load().Config.DatabaseURL)).OK(t)
		defer source.Close()
		var file bytes.Buffer
		rt.Call(backup.Export(t.Context(), source, &file)).OK(t)
		w.export, w.exported = filepath.Join(t.TempDir(), "export.zip"), w.clone()
		rt.Call(0, os.WriteFile(w.export, file.Bytes(), 0o600)).OK(t)
		return "export"
	}
	database := testdb.Empty(t)
	target := rt.Call(store.Open(t.Context(), database)).OK(t)
	defer target.Close()
	file := rt.Call(backup.Open(w.export)).OK(t)
	defer file.Close()
	rt.Call(0, file.Restore(t.Context(), target)).OK(t)
	w.stop()
	w.start(func(c *daemon.Config) { c.DatabaseURL, c.AdminToken = database, "" })
	w.ledger, w.export = w.exported, ""
	w.happened["restored"]++
	return "restore"
}
