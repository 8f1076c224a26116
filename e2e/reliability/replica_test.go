package reliability

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// startReplicas starts three daemons together on one empty database.
func startReplicas(t *testing.T) (replicas []*daemon, database string) {
	database = testdb.Empty(t)
	for range 3 {
		d := newDaemon(t, "--database-url", database)
		d.launch()
		replicas = append(replicas, d)
	}
	for _, d := range replicas {
		d.awaitReady()
	}
	return replicas, database
}

func TestReplicasMigrateOnce(t *testing.T) {
	parallel(t)
	for range rounds(1, 10) {
		replicas, database := startReplicas(t)
		conn := must(pgx.Connect(t.Context(), database))(t)
		var applied, distinct int
		err := conn.QueryRow(t.Context(),
			`SELECT count(*), count(DISTINCT version_id) FROM schema_versions WHERE version_id > 0`).Scan(&applied, &distinct)
		if err != nil || applied == 0 || applied != distinct {
			t.Errorf("%d migrations were applied %d times (%v)", distinct, applied, err)
		}
		conn.Close(t.Context())
		for _, d := range replicas {
			d.stop()
		}
	}
}

func TestRevocationHoldsOnEveryReplica(t *testing.T) {
	parallel(t)
	replicas, _ := startReplicas(t)
	ctx := t.Context()
	must(replicas[0].CreateNamespace(ctx, &pb.CreateNamespaceRequest{Name: "private"}))(t)
	for round := range rounds(6, 100) {
		made := must(replicas[round%3].CreateToken(ctx, &pb.CreateTokenRequest{
			Grants: []*pb.Grant{{Namespace: "private", Role: "reader"}},
		}))(t)
		var readers []pb.SkillRegistryClient
		for _, d := range replicas {
			readers = append(readers, d.dial(made.GetSecret()))
		}
		expect := func(want codes.Code) {
			t.Helper()
			for i, reader := range readers {
				if _, err := reader.SearchSkills(ctx,
					&pb.SearchSkillsRequest{Namespace: "private", Query: "anything"}); status.Code(err) != want {
					t.Fatalf("round %d, replica %d: got %v, want %s", round, i, err, want)
				}
			}
		}
		expect(codes.OK)
		must(replicas[(round+1)%3].RevokeToken(ctx, &pb.RevokeTokenRequest{Id: made.GetToken().GetId()}))(t)
		expect(codes.Unauthenticated)
	}
}

func TestRacingPublishers(t *testing.T) {
	parallel(t)
	replicas, _ := startReplicas(t)
	book := newLedger(t)
	const publishers = 6
	each := rounds(5, 100)
	var highest atomic.Int32 // acknowledged to anyone
	var racers sync.WaitGroup
	for i := range publishers {
		racers.Go(func() {
			for turn := range each {
				here, there := replicas[(i+turn)%3], replicas[(i+turn+1)%3]
				before := highest.Load()
				number, err := book.publish(here, book.next("contested"))
				if err != nil || number <= before {
					t.Errorf("got revision %d (%v) after %d was acknowledged", number, err, before)
					return
				}
				for seen := highest.Load(); seen < number && !highest.CompareAndSwap(seen, number); {
					seen = highest.Load()
				}
				// Commits to different skills overlap, which is where a change log can skip one.
				own := book.next(fmt.Sprintf("own-%d", i))
				if _, err = book.publish(here, own); err == nil {
					err = findable(t.Context(), there, own, "keyword")
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	racers.Wait()
	if got := int(highest.Load()); got != publishers*each {
		t.Errorf("%d publishes ended at revision %d", publishers*each, got)
	}
	for _, d := range replicas {
		book.finalAudit(d)
	}
}

func TestRollingRestart(t *testing.T) {
	parallel(t)
	replicas, _ := startReplicas(t)
	book := newLedger(t)
	var requests, retries atomic.Int64
	// retry is what a client behind a load balancer does: UNAVAILABLE means ask another.
	retry := func(at int, call func(d *daemon) error) bool {
		requests.Add(1)
		err := call(replicas[at%3])
		for tries := 1; status.Code(err) == codes.Unavailable && tries < 6; tries++ {
			retries.Add(1)
			err = call(replicas[(at+tries)%3])
		}
		if err != nil {
			t.Errorf("a request was lost: %v", err)
		}
		return err == nil
	}
	var over atomic.Bool
	var clients sync.WaitGroup
	for i := range 4 {
		clients.Go(func() {
			for turn := i; !over.Load(); turn++ {
				e := book.next(fmt.Sprintf("client-%d", i))
				if !retry(turn, func(d *daemon) error { _, err := book.publish(d, e); return err }) ||
					!retry(turn+1, func(d *daemon) error { return findable(t.Context(), d, e, "") }) ||
					!retry(turn+2, func(d *daemon) error {
						got, _, err := load(t.Context(), d, e.name)
						if err == nil && got != e {
							return fmt.Errorf("loaded %v after publishing %v", got, e)
						}
						return err
					}) {
					return
				}
				time.Sleep(50 * time.Millisecond) // leaves a small machine the time to start a daemon
			}
		})
	}
	restarts := rounds(3, 30)
	func() {
		defer clients.Wait()
		defer over.Store(true)
		for round := range restarts {
			replicas[round%3].stop()
			replicas[round%3].start()
		}
	}()
	book.finalAudit(replicas[0])
	if len(book.seen) != len(book.acked) {
		t.Errorf("retries made %d extra revisions", len(book.seen)-len(book.acked))
	}
	if retries.Load() == 0 {
		t.Error("no request met a restart")
	}
	t.Logf("%d restarts; %d requests needed %d retries", restarts, requests.Load(), retries.Load())
}
