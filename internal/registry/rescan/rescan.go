// Package rescan applies today's rules to the revisions that are already stored, and lists the
// served ones that those rules would hold. It adds findings, and withdraws nothing.
//
// Start at [Service.Start]. job.go has the background work, revision.go what is done to one
// revision, and result.go what is read afterwards.
package rescan

import (
	"context"
	"fmt"
	"strconv"

	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store  *store.Store
	Access *access.Service
	Queues *admission.Queues
	Writer *skilltx.Writer
	Jobs   *jobs.Runner
}

// Service runs rescans. Each use case takes the caller's credential and checks it itself.
type Service struct{ config Config }

// New returns a service.
func New(config Config) *Service { return &Service{config} }

// Start begins a rescan of a namespace or, for an admin's "-", of each. Where one is under way, that
// one carries on; it starts afresh by itself if the rules have changed.
func (sv *Service) Start(ctx context.Context, c access.Caller, namespace string) error {
	defer sv.config.Jobs.Wake()
	return sv.config.Access.ConfigureOneOrAll(ctx, c, namespace,
		func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
			ids, err := v.NamespacesWith(namespace, skill.Maintainer)
			if err != nil {
				return nil, err
			}
			started, err := q.StartRescans(ctx, ids, v.Principal)
			if started == 0 {
				return nil, err
			}
			return []skill.AuditEvent{v.AuditEvent("rescan.start", ns, "namespaces", strconv.Itoa(started))}, err
		})
}

// rulesOf returns a hash of the settings that decide a rescan's result.
func rulesOf(ns *skill.Namespace) string {
	var signers []string
	for _, s := range ns.Signers {
		signers = append(signers, s.Name, s.PEM)
	}
	// A check that the policy comes to require is stricter than the namespace's own of that name.
	rules := [][]string{ns.HoldRules, ns.AllowedLicenses, ns.RequiredChecks, ns.Policy.RequiredChecks, ns.RequiredSigners, signers}
	return skill.HashBytes(fmt.Appendf(nil, "%q", rules))
}
