package sources

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// How often a source is synced by default, and at most.
const DefaultEvery, leastEvery = time.Hour, time.Second

// Settings say what a source follows.
type Settings struct {
	URL string `json:"url"`
	// Ref is a branch, a tag or a commit. Empty is the default branch.
	Ref string `json:"ref,omitempty"`
	repo.Choice
	// Labels are set on each skill that it brings.
	Labels map[string]string `json:"labels,omitempty"`
	// Every is 0 to sync only on request.
	Every time.Duration `json:"every"`
}

// Interval spells Every as people do: 1h, not 1h0m0s.
func (s Settings) Interval() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s.Every.String())
}

// Edit is a change to a source. A nil field changes nothing.
type Edit struct {
	URL, Ref, Prefix      *string
	Paths, Exclude, Carry *[]string
	Renames, Labels       *map[string]string
	// Every is a duration such as "1h", or "0".
	Every *string
	// Token, if empty, is removed.
	Token *access.Secret
	// HookSecret is one that the git host made. NewHookSecret asks for one of ours.
	HookSecret    *access.Secret
	NewHookSecret bool
	// ConfirmPublic says that what the token reads may be published into a public namespace.
	ConfirmPublic bool
}

func set[T any](field, to *T) {
	if to != nil {
		*field = *to
	}
}

// apply checks and makes a principal's edit, and returns what changed for the audit log, or nil.
func (sv *Service) apply(s *Source, ns *skill.Namespace, e Edit, principal string) (details []string, err error) {
	before, settings := s.Settings, &s.Settings
	set(&settings.URL, e.URL)
	set(&settings.Ref, e.Ref)
	set(&settings.Prefix, e.Prefix)
	set(&settings.Paths, e.Paths)
	set(&settings.Exclude, e.Exclude)
	set(&settings.Carry, e.Carry)
	set(&settings.Renames, e.Renames)
	set(&settings.Labels, e.Labels)
	if e.Every != nil {
		if settings.Every, err = time.ParseDuration(*e.Every); err != nil || settings.Every != 0 && settings.Every < leastEvery {
			return nil, fault.InField("every",
				fault.Errorf(fault.ErrInvalid, "every is %.40q; it must be a duration of at least %s, such as 15m or 24h, or else 0",
					*e.Every, leastEvery))
		}
	}
	address, err := sv.config.Outbound.Check(settings.URL)
	if err != nil {
		return nil, fault.InField("url", err)
	}
	if address.RawQuery != "" {
		return nil, fault.InField("url", fault.Errorf(fault.ErrInvalid,
			"a repository's URL cannot have a query (after a ?); if that is the git host's token, give the token separately"))
	}
	if err := fault.CheckText("ref", settings.Ref, fault.MaxShortText); err != nil {
		return nil, err
	}
	if err := settings.Check(); err != nil {
		return nil, err
	}
	if err := skill.CheckLabels(settings.Labels); err != nil {
		return nil, err
	}
	details = skill.ChangedDetails(before.details(), settings.details())
	s.noteChoice(details, principal)
	tokenDetails, err := sv.applyToken(s, ns, before.URL, e)
	if err != nil {
		return nil, err
	}
	hookDetails, err := sv.applyHookSecret(s, e)
	if err != nil {
		return nil, err
	}
	details = slices.Concat(details, tokenDetails, hookDetails)
	if len(details) == 0 {
		return nil, nil
	}
	s.Source.Settings, err = json.Marshal(settings)
	return append(details, "source", s.Name), err
}

// noteChoice records a principal whose changes choose which files the source brings. One who only
// changes its folders or names does not take the place of the one who chose the repository.
func (s *Source) noteChoice(changes []string, principal string) {
	for change := range slices.Chunk(changes, 2) {
		switch change[0] {
		case "url", "ref":
			s.ChosenBy = []string{principal, principal}
		case "paths", "exclude", "carry", "prefix", "renames":
			s.ChosenBy = []string{append(s.ChosenBy, principal)[0], principal}
		}
	}
}

func (s Settings) details() []string {
	return []string{
		"url", s.URL, "ref", s.Ref, "paths", fmt.Sprintf("%q", s.Paths), "exclude", fmt.Sprintf("%q", s.Exclude), "prefix", s.Prefix,
		"renames", skill.FormatMap(s.Renames), "labels", skill.FormatMap(s.Labels), "every", s.Interval(),
		"carry", fmt.Sprintf("%q", s.Carry),
	}
}
