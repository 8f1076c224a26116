package reliability

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// Each of these readies a server to lose what is written next. The function that
// it returns makes it do so, and returns the server that goes on.
var losses = map[string]func(primary *postgres) func() *postgres{
	"failover to a lagging standby": func(primary *postgres) func() *postgres {
		standby := primary.newStandby()
		standby.fallBehind(primary)
		return func() *postgres {
			standby.promote()
			return standby
		}
	},
	"restore in place": func(primary *postgres) func() *postgres {
		dump := filepath.Join(primary.t.TempDir(), "dump")
		primary.run("pg_dump", "--format=custom", "--file", dump)
		return func() *postgres {
			primary.run("pg_restore", "--clean", "--single-transaction", dump)
			return primary
		}
	},
}

// An idle replica sees none of the loss. When it looks again, the counters and the
// row IDs that it knew are back, and stand for other things.
func TestDatabaseLosesChanges(t *testing.T) {
	parallel(t)
	for name, prepareLoss := range losses {
		for _, furtherWrites := range []int{0, 3} {
			t.Run(fmt.Sprintf("%s, then %d more writes", name, furtherWrites), func(t *testing.T) {
				parallel(t)
				var recoveries []time.Duration
				for range rounds(1, 5) {
					t.Run("", func(t *testing.T) { recoveries = append(recoveries, loseChanges(t, prepareLoss, furtherWrites)) })
				}
				if !t.Failed() {
					t.Logf("the idle replica was ready again: %s", spread(recoveries))
				}
			})
		}
	}
}

func loseChanges(t *testing.T, prepareLoss func(*postgres) func() *postgres, furtherWrites int) time.Duration {
	primary, ctx := newPostgres(t), t.Context()
	busyLink, idleLink := newLink(t, primary.url), newLink(t, primary.url)
	busy, idle := newDaemon(t, "--database-url", busyLink.url), newDaemon(t, "--database-url", idleLink.url)
	idle.launch()
	busy.start()
	idle.awaitReady()
	publish := func(namespace, name, description string) {
		must(busy.PublishSkill(ctx, rt.Inline(namespace, name, description, "The text of "+name)))(t)
	}
	newToken := func() *pb.CreateTokenResponse {
		return must(busy.CreateToken(ctx, &pb.CreateTokenRequest{Grants: []*pb.Grant{{Namespace: "private", Role: "reader"}}}))(t)
	}
	finds := func(namespace, query, mode, name string) bool {
		found := must(idle.SearchSkills(ctx, &pb.SearchSkillsRequest{Namespace: namespace, Query: query, Mode: mode}))(t)
		return slices.ContainsFunc(found.GetResults(), func(r *pb.SearchResult) bool { return r.GetName() == name })
	}
	const index = "/n/default/.well-known/agent-skills/index.json"
	must(busy.CreateNamespace(ctx, &pb.CreateNamespaceRequest{Name: "private"}))(t)
	revoked := newToken()
	publish(namespace, "kept", "Schedules servicing for a car.")
	// As if the vector were still on its way to the standby.
	execute(t, primary.url, `CREATE TABLE late AS TABLE skill_vectors`, `DELETE FROM skill_vectors`)

	lose := prepareLoss(primary)
	execute(t, primary.url, `INSERT INTO skill_vectors TABLE late ON CONFLICT DO NOTHING`)
	publish(namespace, "notes", "Writes up the notes of a meeting.")
	lost := newToken()
	if !finds(namespace, "notes", "keyword", "notes") || !strings.Contains(idle.body(index), "notes") {
		t.Fatal("the idle replica never had the skill that is to be lost")
	}
	busyLink.set(linkCut)
	idleLink.set(linkCut)
	next := lose()
	// A standby skips some IDs, but one that lags further does not.
	execute(t, next.url, `SELECT setval(pg_get_serial_sequence(t, 'id'), 1) FROM unnest('{skills,revisions}'::text[]) t`)
	busyLink.moveTo(next.url)
	busy.awaitReady()
	publish("private", "salaries", "Lists what each employee is paid.")
	must(busy.RevokeToken(ctx, &pb.RevokeTokenRequest{Id: revoked.GetToken().GetId()}))(t)
	for i := range furtherWrites {
		publish("private", fmt.Sprint("more-", i), "Is one more.")
	}

	idleLink.moveTo(next.url)
	began := time.Now()
	eventually(t, "the idle replica answers a load", func() error {
		loaded, err := idle.dial("").LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: namespace, Ref: "notes"})
		if err == nil {
			t.Fatalf("an anonymous load of the lost skill gave %q", loaded.GetInstructions())
		} else if status.Code(err) == codes.NotFound {
			return nil
		}
		return err
	})
	idle.awaitReady()
	recovery := time.Since(began)
	for what, token := range map[string]*pb.CreateTokenResponse{"revoked": revoked, "lost": lost} {
		if _, err := idle.dial(token.GetSecret()).GetCaller(ctx, &pb.GetCallerRequest{}); status.Code(err) != codes.Unauthenticated {
			t.Errorf("the %s token got %v", what, err)
		}
	}
	if finds("-", "notes", "keyword", "notes") || strings.Contains(idle.body(index), "notes") ||
		!finds("private", "salaries", "keyword", "salaries") {
		t.Error("search or the install index still has the lost skill, or lacks the new one")
	}
	awaitVectors(t, next)
	if !finds(namespace, "my automobile needs a mechanic", "vector", "kept") {
		t.Error("a search by meaning does not find the skill that was kept")
	}
	return recovery
}

func awaitVectors(t *testing.T, server *postgres) {
	eventually(t, "the lost vector is made again", func() error {
		const lacking = `SELECT count(*) FROM skills s WHERE NOT EXISTS (SELECT FROM skill_vectors WHERE skill_id = s.id)`
		if value[int](t, server.url, lacking) > 0 {
			return fmt.Errorf("a skill has none")
		}
		return nil
	})
}

// The catalogue's history is whole here, so its stamps show nothing amiss.
func TestDatabaseLosesOnlyAVector(t *testing.T) {
	parallel(t)
	for name, prepareLoss := range losses {
		t.Run(name, func(t *testing.T) {
			parallel(t)
			primary := newPostgres(t)
			link := newLink(t, primary.url)
			d := newDaemon(t, "--database-url", link.url)
			d.start()
			must(d.PublishSkill(t.Context(), rt.Inline(namespace, "kept", "Schedules servicing for a car.", "Keep a log.")))(t)
			time.Sleep(3 * time.Second) // The backfill, which looks each second, finds the skill's vector in place.
			execute(t, primary.url, `DELETE FROM skill_vectors`)
			lose := prepareLoss(primary)
			link.set(linkCut)
			next := lose()
			link.moveTo(next.url)
			awaitVectors(t, next)
		})
	}
}

func TestAddressMeansAStandbyForAWhile(t *testing.T) {
	parallel(t)
	primary := newPostgres(t)
	proxy := newLink(t, primary.url)
	d, book := newDaemon(t, "--database-url", proxy.url, "--embedding-model", "none"), newLedger(t)
	d.start()
	standby := primary.newStandby()
	var recoveries []time.Duration
	for range rounds(1, 10) {
		proxy.set(linkCut)
		proxy.moveTo(standby.url)
		eventually(t, "/readyz names the standby", func() error {
			if _, err := book.publish(d, book.next("a")); status.Code(err) != codes.Unavailable {
				t.Fatalf("a publish to a standby got %v", err)
			}
			if code, body := d.get("/readyz"), d.body("/readyz"); code == http.StatusOK {
				t.Fatal("/readyz answers 200 on a standby")
			} else if !strings.Contains(body, "standby") {
				return fmt.Errorf("it says %q", body)
			}
			return nil
		})
		// As after a change of DNS, connections that are open stay where they are.
		proxy.moveTo(primary.url)
		began := time.Now()
		must(book.publish(d, book.next("a")))(t)
		recoveries = append(recoveries, time.Since(began))
	}
	t.Logf("the next publish was stored: %s", spread(recoveries))
}

func TestDatabaseIsReadOnlyForAWhile(t *testing.T) {
	parallel(t)
	server := newPostgres(t)
	proxy := newLink(t, server.url)
	d, book := newDaemon(t, "--database-url", proxy.url, "--embedding-model", "none"), newLedger(t)
	d.start()
	must(book.publish(d, book.next("a")))(t)
	execute(t, server.url, `ALTER DATABASE postgres SET default_transaction_read_only = on`)
	proxy.set(linkCut)
	proxy.set(linkUp)
	eventually(t, "a publish names the cause", func() error {
		if _, err := book.publish(d, book.next("a")); !strings.Contains(fmt.Sprint(err), "read-only") {
			return fmt.Errorf("it got %w", err)
		}
		_, _, err := load(t.Context(), d, "a")
		return err
	})
	execute(t, server.url, `SET default_transaction_read_only = off`, `ALTER DATABASE postgres RESET ALL`)
	eventually(t, "publishes work again", func() error {
		_, err := book.publish(d, book.next("a"))
		return err
	})
}
