package safetytest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

// The namespace "team" requires review, follows a repository, and includes "secret",
// which most of its people cannot read.
const team, secret = "team", "secret"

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
}

// An edition is one skill's files. Its mark is in its description and its instructions,
// so the test can tell what it is from any text that it turns up in, under any name.
type edition struct{ mark, namespace, name string }

var marks = regexp.MustCompile(`edition\d+`)

func (e edition) skillMD() string {
	return fmt.Sprintf("---\nname: %s\ndescription: Brews %s.\n---\nThis is %[2]s.\n", e.name, e.mark)
}

// ledger is what people have decided, by mark. It is written from the test's own
// actions, and never from what the registry says of a revision's status.
type ledger struct{ released, quarantined, purged map[string]bool }

func (l ledger) clone() ledger {
	return ledger{maps.Clone(l.released), maps.Clone(l.quarantined), maps.Clone(l.purged)}
}

func (l ledger) withdrawn(mark string) bool { return l.quarantined[mark] || l.purged[mark] }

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

	editions map[string]edition
	ledger
	// everReleased outlasts a restore, as do the copies on laptops.
	everReleased map[string]bool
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
		editions: map[string]edition{}, ledger: ledger{map[string]bool{}, map[string]bool{}, map[string]bool{}},
		everReleased: map[string]bool{}, happened: map[string]int{},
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
	for who, roles := range grants {
		request := &pb.CreateTokenRequest{Principal: who}
		if who == "agent" {
			request.Principal = "proposer"
		}
		for namespace, role := range roles {
			request.Grants = append(request.Grants, &pb.Grant{Namespace: namespace, Role: role})
		}
		w.tokens[who] = rt.Call(w.api().CreateToken(admin, request)).OK(t).Secret
	}
	w.addSource()
	w.send("releaser", w.newEdition(secret, "vault"), "")
	for _, name := range []string{"prod", "staging"} {
		request := &pb.PutSetRequest{Namespace: team, Name: name, Rule: &pb.SetRule{All: true}, Follow: new(name == "staging")}
		rt.Call(w.api().PutSet(w.as("releaser"), request)).OK(t)
	}
	w.laptops = []*laptop{
		w.newLaptop("reader", "team.prod"), w.newLaptop("reader", "team.staging"),
		w.newLaptop("insider", "team.staging"), w.newLaptop("insider", ""),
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

func (w *world) api() pb.SkillRegistryClient { return w.server.Load().Client }

func (w *world) as(who string) context.Context { return rt.As(w.t.Context(), w.tokens[who]) }

func (w *world) newEdition(namespace, name string) edition {
	e := edition{fmt.Sprint("edition", len(w.editions)+1), namespace, name}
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
