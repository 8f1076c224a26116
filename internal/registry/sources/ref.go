package sources

import (
	"context"
	"errors"
	"fmt"

	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
)

// resolve returns the commit to sync. A short name such as v1 stays the kind of ref that it
// first was, a tag or a branch. Otherwise whoever may push the other kind could move the source.
func (r *run) resolve(ctx context.Context, remote gitfetch.Remote) (*gitfetch.Commit, error) {
	s := r.source
	// A source without a schedule is synced without a request only when an upgrade wants it surveyed again.
	// That must not bring in commits that nobody has asked for.
	if s.Settings.Every == 0 && s.Requested == s.Completed && s.LastCommit != "" {
		return remote.Resolve(ctx, s.LastCommit)
	}
	ref := s.Settings.Ref
	tag, branch := gitfetch.TagPrefix+ref, gitfetch.BranchPrefix+ref
	if s.FollowedRef == tag || s.FollowedRef == branch {
		ref = s.FollowedRef
	}
	commit, err := remote.Resolve(ctx, ref)
	switch {
	case errors.Is(err, gitfetch.ErrNoRef) && ref == tag:
		return nil, fmt.Errorf("the tag %q, which the source follows, is gone; to follow a branch of that name, set the ref to %s",
			s.Settings.Ref, branch)
	case errors.Is(err, gitfetch.ErrNoRef) && ref == branch:
		return nil, fmt.Errorf("the branch %q, which the source follows, is gone; to follow a tag of that name, set the ref to %s",
			s.Settings.Ref, tag)
	case err != nil:
		return nil, err
	case commit.Ambiguous && s.FollowedRef == "" && s.LastCommit != "" && s.LastCommit != commit.ID:
		// It was last synced by a release that did not record the kind, so either could be meant.
		return nil, fmt.Errorf("%q is both a tag and a branch; set the ref to %s or %s", ref, tag, branch)
	}
	r.followedRef = commit.Ref
	return commit, nil
}
