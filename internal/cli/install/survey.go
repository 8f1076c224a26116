package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file looks at sites.

// layout is where a scope's folders lead. It is worked out once for a run.
type layout struct {
	skills string
	// claude is empty if the user has made it one with skills, or if noLinks says why it cannot be used.
	claude  string
	noLinks error
	// linkedRecords says that some of the records may be links, which a clone can bring.
	linkedRecords bool
}

func readLayout(scope Scope) (l layout, err error) {
	if l.skills, err = resolve(scope.skills()); err != nil {
		return l, err
	}
	if l.claude, l.noLinks = scope.Follow(scope.claude); l.claude == l.skills {
		l.claude = ""
	}
	records, _ := os.ReadDir(scope.receipts()) // It may not exist yet; any other fault shows when it is used.
	l.linkedRecords = slices.ContainsFunc(records, func(r fs.DirEntry) bool { return !r.Type().IsRegular() })
	return l, nil
}

// surveyKey identifies what a survey looked at.
type surveyKey struct {
	name     string
	withLink bool
}

// recentSurvey is [Installer.survey] for planning and reporting. It looks at a site only once in a run,
// unless the run has set about changing it.
func (in *Installer) recentSurvey(name string, withLink bool) (*site, error) {
	key := surveyKey{name, withLink}
	known, found := in.surveys.Load(key)
	if !found {
		s, err := in.readSite(name, withLink)
		if err != nil {
			return nil, err
		}
		known, _ = in.surveys.LoadOrStore(key, s)
	}
	s := *known.(*site)
	s.ours = slices.Clone(s.ours)
	return &s, nil
}

// surveyAll looks at some skills' sites, several at once, for [Installer.recentSurvey] to return.
func (in *Installer) surveyAll(names []string) {
	inParallel(len(names), func(i int) {
		_, _ = in.recentSurvey(names[i], in.lock.Skills[names[i]].reachesClaude()) // Whoever needs it meets the failure again.
	})
}

// survey looks afresh at a site that may be about to change.
func (in *Installer) survey(name string, withLink bool) (*site, error) {
	in.surveys.Delete(surveyKey{name, true})
	in.surveys.Delete(surveyKey{name, false})
	return in.readSite(name, withLink)
}

// readSite reads a site and its receipt. The lock file alone cannot say which files skillctl wrote, since a
// git pull may have changed it, so each machine keeps a receipt too.
func (in *Installer) readSite(name string, withLink bool) (*site, error) {
	s := &site{
		folder: filepath.Join(in.layout.skills, name), receipt: filepath.Join(in.scope.receipts(), name), found: map[string]contents{},
	}
	if in.layout.linkedRecords {
		if err := in.scope.confine(s.receipt, s.hashesFile(), s.recalledFile(), s.recalledHashesFile()); err != nil {
			return nil, err
		}
	}
	receipt, err := os.ReadFile(s.receipt)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s.recorded, s.hasReceipt = strings.Fields(string(receipt)), err == nil
	if s.ours = slices.Clone(s.recorded); in.lock.Skills[name].Contents != "" {
		s.ours = append(s.ours, in.lock.Skills[name].Contents)
	}
	lookAt := func(path string) (_ string, err error) {
		s.found[path], err = look(path, in.source.Limits.TotalBytes, s.ours)
		return s.found[path].digest, err
	}
	if s.inFolder, err = lookAt(s.folder); err != nil || !withLink {
		return s, err
	}
	if in.layout.claude == "" {
		return s, in.layout.noLinks
	}
	s.link = filepath.Join(in.layout.claude, name)
	switch target, isLink := linkTarget(s.link); {
	case isLink && target == s.folder:
		s.inLink = linked
	case s.isLinkAsText():
		s.inLink = linkAsText
	default:
		s.inLink, err = lookAt(s.link)
	}
	return s, err
}
