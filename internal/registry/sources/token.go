package sources

import (
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
	"github.com/skillreg/skillreg/internal/skill"
)

const maxTokenLength = 2 * fault.MaxLongText

// applyToken makes the part of an edit that concerns the token, and returns its details
// for the audit log. The source already has its new settings, and oldURL is the one it had.
func (sv *Service) applyToken(s *Source, ns *skill.Namespace, oldURL string, e Edit) (details []string, err error) {
	had := s.Token != nil
	sameRepository := gitfetch.SameRepository(oldURL, s.Settings.URL)
	if e.Token == nil {
		// Otherwise a maintainer could use another's token to read a repository that they
		// may not, or have it sent to a server of their own.
		if had && !sameRepository {
			return nil, fault.InField("url", fault.Errorf(fault.ErrInvalid,
				"the source's git token is for %s; to follow another repository, give the token again or remove it", oldURL))
		}
		return nil, nil
	}
	token := strings.TrimSpace(string(*e.Token))
	if err := fault.CheckText("the token", token, maxTokenLength); err != nil {
		return nil, err
	}
	switch {
	case token == "" && !had:
		return nil, nil
	case token == "":
		s.Token = nil
		return []string{"token", "removed"}, nil
	}
	details = []string{"token", "set"}
	// Replacing the token of the same repository shows the public nothing new.
	if ns.Public && (!had || !sameRepository) {
		if !e.ConfirmPublic {
			return nil, fault.Errorf(fault.ErrPrecondition,
				"namespace %q is public, so people who may not read %s could read its skills; confirm this, or use a private namespace",
				ns.Name, s.Settings.URL).Because(skill.ReasonPublicNamespace)
		}
		details = append(details, "public", "confirmed")
	}
	s.Token = sv.config.Secrets.Seal(token, tokenPurpose)
	return details, nil
}
