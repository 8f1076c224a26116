package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/skill"
)

func team(n int) string { return fmt.Sprint("team-", n) }

// addTeams makes namespaces that each include the one before. Each has a skill of its
// own, and every other one a copy of the same skill too.
func (b *bench) addTeams(ctx context.Context, d *daemon, from, to int) error {
	for n := from; n < to; n++ {
		request := &skillregv1.CreateNamespaceRequest{Name: team(n)}
		if n > 0 {
			request.Includes = []string{team(n - 1)}
		}
		if _, err := d.CreateNamespace(ctx, request); err != nil {
			return err
		}
	}
	docs := shuffled(b.corpus, 1)
	_, err := concurrently(ctx, 4, to-from, func(ctx context.Context, i int) error {
		_, err := d.publish(ctx, team(from+i), []document{docs[(from+i+1)%len(docs)], docs[0]}[:1+i%2])
		return err
	})
	return err
}

func (b *bench) manyNamespaces(ctx context.Context, g *growthReport, s sizes) error {
	grow := func(from, to int) error {
		progress("making %d and %d namespaces", to, 10*to)
		if err := b.addTeams(ctx, s[0], from, to); err != nil {
			return err
		}
		if err := b.addTeams(ctx, s[1], 10*from, 10*to); err != nil {
			return err
		}
		return s.analyze(ctx)
	}
	if err := grow(0, 200); err != nil {
		return err
	}
	_, queries, _ := b.workloads()
	title := "Namespaces (200 to 2,000): a search of `-`"
	err := g.compare(ctx, title, s, min(200, len(queries)), func(ctx context.Context, d *daemon, i int) error {
		return system{ours, d, within(skill.AllNamespaces)}.searching(queries)(ctx, i)
	})
	if err != nil {
		return err
	}
	if err := grow(200, 300); err != nil {
		return err
	}
	last := map[*daemon]string{s[0]: team(299), s[1]: team(2999)}
	title = "Included namespaces (300 to 3,000 in a chain): a page of a list"
	return g.compare(ctx, title, s, 50, func(ctx context.Context, d *daemon, _ int) error {
		reply, err := d.ListSkills(ctx, &skillregv1.ListSkillsRequest{Namespace: last[d]})
		return expect(len(reply.GetSkills()), page.DefaultSize, err)
	})
}

func (d *daemon) newToken(ctx context.Context, namespace string, role skill.Role) (string, error) {
	grants := []*skillregv1.Grant{{Namespace: namespace, Role: string(role)}}
	reply, err := d.CreateToken(ctx, &skillregv1.CreateTokenRequest{Principal: "ci", Grants: grants})
	return reply.GetSecret(), err
}

// manyTokens gives one token in twenty to the namespace whose maintainer lists them.
func (b *bench) manyTokens(ctx context.Context, g *growthReport, s sizes) error {
	const theirs = "listed"
	maintainers := map[*daemon]skillregv1.SkillRegistryClient{}
	for i, d := range s {
		n := []int{2_000, 20_000}[i]
		progress("making %d tokens", n)
		if _, err := d.CreateNamespace(ctx, &skillregv1.CreateNamespaceRequest{Name: theirs}); err != nil {
			return err
		}
		_, err := concurrently(ctx, 4, n, func(ctx context.Context, i int) error {
			namespace := skill.DefaultNamespace
			if i%20 == 0 {
				namespace = theirs
			}
			_, err := d.newToken(ctx, namespace, skill.Reader)
			return err
		})
		if err != nil {
			return err
		}
		secret, err := d.newToken(ctx, theirs, skill.Maintainer)
		if err != nil {
			return err
		}
		conn, err := dial(d.grpcAddress, grpc.WithPerRPCCredentials(bearer(secret)))
		if err != nil {
			return err
		}
		defer conn.Close()
		maintainers[d] = skillregv1.NewSkillRegistryClient(conn)
	}
	if err := s.analyze(ctx); err != nil {
		return err
	}
	making := func(ctx context.Context, d *daemon, _ int) error {
		_, err := d.newToken(ctx, skill.DefaultNamespace, skill.Reader)
		return err
	}
	if err := g.compare(ctx, "Tokens (2,000 to 20,000): making one", s, 100, making); err != nil {
		return err
	}
	err := g.compare(ctx, "Tokens: a maintainer's list", s, 100, func(ctx context.Context, d *daemon, _ int) error {
		reply, err := maintainers[d].ListTokens(ctx, &skillregv1.ListTokensRequest{Namespace: theirs})
		return expect(len(reply.GetTokens()), page.DefaultSize, err)
	})
	if err != nil {
		return err
	}
	return b.publishAmidTokens(ctx, g, s[1], theirs)
}

func (b *bench) publishAmidTokens(ctx context.Context, g *growthReport, d *daemon, namespace string) error {
	const turns, perTurn, callers = 4, 25, 4
	var times [2][]time.Duration
	docs := shuffled(b.corpus, 2)
	for turn := range 2 * turns {
		busy, done := turn%2, make(chan struct{})
		var making errgroup.Group
		for range busy * callers {
			making.Go(func() (err error) {
				for err == nil {
					select {
					case <-done:
						return nil
					default:
						_, err = d.newToken(ctx, skill.DefaultNamespace, skill.Reader)
					}
				}
				return err
			})
		}
		took, err := inTurns(ctx, perTurn, func(ctx context.Context, i int) error {
			_, err := d.publish(ctx, namespace, []document{docs[(turn*perTurn+i)%len(docs)]})
			return err
		})
		close(done)
		makingErr := making.Wait()
		if err != nil {
			return err
		}
		if makingErr != nil {
			return makingErr
		}
		times[busy] = append(times[busy], took[0]...)
	}
	title := "A publish while four callers add to 20,000 tokens, against an idle one"
	g.against = append(g.against, timesRow(title, median(times[0]), median(times[1])))
	return nil
}

// manyEvents writes straight to the log. A hundred events, evenly spread, have the rare
// action and principal, and the time asked for is that of the oldest hundredth.
func (b *bench) manyEvents(ctx context.Context, g *growthReport, s sizes) error {
	start := time.Now().AddDate(-1, 0, 0)
	for i, d := range s {
		n := []int{100_000, 1_000_000}[i]
		progress("writing %d audit events", n)
		_, err := d.db.Exec(ctx, `INSERT INTO audit_events
				(time, principal, token_id, action, namespace_id, namespace, skill, revision, details)
			SELECT $2::timestamptz + interval '100 days' * n / $1::integer, CASE WHEN rare THEN 'auditor' ELSE 'ci' END, '',
				CASE WHEN rare THEN 'revision.purge' ELSE 'skill.publish' END, id, name, 'skill-' || n % 10000, 1, '{}'
			FROM namespaces, generate_series(1, $1::integer) n, LATERAL (SELECT n % ($1::integer / 100) = 0 AS rare) r
			WHERE name = $3`, n, start, skill.DefaultNamespace)
		if err != nil {
			return err
		}
	}
	if err := s.analyze(ctx); err != nil {
		return err
	}
	for _, filter := range []struct {
		name    string
		request *skillregv1.ListAuditEventsRequest
	}{
		{"Audit events (100,000 to 1M): a page by rare action", &skillregv1.ListAuditEventsRequest{Action: "revision.purge"}},
		{"Audit events: by rare kind of action", &skillregv1.ListAuditEventsRequest{Action: "revision"}},
		{"Audit events: by rare principal", &skillregv1.ListAuditEventsRequest{Principal: "auditor"}},
		{"Audit events: by a day long past", &skillregv1.ListAuditEventsRequest{
			Since: timestamppb.New(start), Until: timestamppb.New(start.AddDate(0, 0, 1)),
		}},
	} {
		filter.request.Namespace = skill.DefaultNamespace
		err := g.compare(ctx, filter.name, s, 100, func(ctx context.Context, d *daemon, _ int) error {
			reply, err := d.ListAuditEvents(ctx, filter.request)
			return expect(len(reply.GetEvents()), page.DefaultSize, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
