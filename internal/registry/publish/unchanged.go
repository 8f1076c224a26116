package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxImportCandidates is how many skills one call of [Service.Unchanged] takes.
const maxImportCandidates = 200

// ImportCandidate is what an import would publish of a skill, without its files.
type ImportCandidate struct {
	Name, Digest, ImportSource, RepositoryLicense string
	Plugins                                       skill.Plugins
}

// Unchanged lets an import skip uploads. It returns the skills that already serve exactly a
// candidate's files, and that a publish would neither change nor warn of. The import must
// publish every other candidate, including any that did not fit in the reply.
func (sv *Service) Unchanged(
	ctx context.Context, c access.Caller, namespace string, candidates []ImportCandidate,
) (unchanged []*skill.Skill, err error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return nil, err
	}
	if err := fault.CheckCount("skills", len(candidates), maxImportCandidates); err != nil {
		return nil, err
	}
	byName := map[string]ImportCandidate{}
	for _, candidate := range candidates {
		if err := fault.CheckText("a skill's name", candidate.Name, fault.MaxShortText); err != nil {
			return nil, err
		}
		byName[candidate.Name] = candidate
	}
	err = sv.queues.ReadForReply(ctx, v, func() (size int, err error) {
		imported, err := sv.store.LastImports(ctx, ns.ID, slices.Collect(maps.Keys(byName)))
		for _, last := range imported {
			s, rev, candidate := last.Skill, last.Skill.Default, byName[last.Skill.Name]
			if s.State.Served() && rev.Status == skill.Available && rev.Digest == candidate.Digest &&
				last.Digest == candidate.Digest && last.Source == candidate.ImportSource &&
				rev.Origin.Plugins == candidate.Plugins && !licenseChanges(rev, candidate.RepositoryLicense) {
				unchanged, size = append(unchanged, v.WithNamespace(s)), size+s.RowBytes
			}
		}
		return size, err
	})
	return unchanged, err
}
