package publish

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// ImportTarget is the [importer.Target] of an import that runs inside the daemon.
type ImportTarget struct {
	Service *Service
	Caller  access.Caller
	// Template has what every publish of the import shares, such as its namespace and lease.
	Template Request
}

// Unchanged implements [importer.Target].
func (t ImportTarget) Unchanged(ctx context.Context, skills []*importer.Skill) (map[string]int, error) {
	revisions := map[string]int{}
	for batch := range slices.Chunk(skills, maxImportCandidates) {
		candidates := make([]ImportCandidate, len(batch))
		for i, s := range batch {
			candidates[i] = ImportCandidate{
				Name: s.Name, Digest: s.Digest, ImportSource: s.ImportSource, Plugins: s.Plugins, RepositoryLicense: s.RepositoryLicense,
			}
		}
		unchanged, err := t.Service.Unchanged(ctx, t.Caller, t.Template.Namespace, candidates)
		if err != nil {
			return nil, err
		}
		for _, s := range unchanged {
			revisions[s.Name] = s.DefaultNumber
		}
	}
	return revisions, nil
}

// Publish implements [importer.Target].
func (t ImportTarget) Publish(ctx context.Context, s *importer.Skill, pkg *skill.Package) (importer.Receipt, error) {
	req := t.Template
	req.Source = Source{Package: pkg, RepositoryLicense: s.RepositoryLicense}
	req.Origin, req.ImportSource = s.Origin, s.ImportSource
	result, err := t.Service.Publish(ctx, t.Caller, req)
	if err != nil {
		return importer.Receipt{}, err
	}
	return importer.Receipt{
		Revision: result.Revision.Number, Created: result.Created, Released: result.Released,
		Pending:  result.Revision.Status == skill.Pending,
		Restored: result.Restored, Renamed: result.Renamed, RestoreWaits: result.Waits, Warnings: result.Warnings,
	}, nil
}

// Prune implements [importer.Target].
func (t ImportTarget) Prune(ctx context.Context, prune importer.PruneRequest) (importer.Pruned, error) {
	req := PruneRequest{
		Namespace: t.Template.Namespace, Lease: t.Template.Lease, ImportSource: prune.ImportSource, Commit: prune.Commit,
		Keep: prune.Keep, KeepPaths: prune.KeepPaths, ValidateOnly: prune.ValidateOnly,
	}
	if t.Template.Owner != nil {
		req.Owner = *t.Template.Owner
	}
	pruned, err := t.Service.Prune(ctx, t.Caller, req)
	return importer.Pruned(pruned), err
}
