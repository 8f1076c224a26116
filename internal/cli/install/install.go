// Package install puts a registry's skills into the folders that coding agents
// read, and records them in a lock file.
//
// A skill's files go to .agents/skills, which five of the six agents read, and Claude Code gets a link to
// them. Nothing is replaced or removed unless it is as this package left it.
//
// Start at [Open] and [Installer.Install]. sync.go plans a whole sync. The package has a few words of its
// own: a [Scope] is a project or a home folder, a site is where one skill goes in it, a receipt is this
// machine's record of what it wrote there, and a recall is the registry's word that some files are
// quarantined or purged.
package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Source is the registry to install from. It is always the one that the user
// chose, and never one that a lock file names, which would be sent their token.
type Source struct {
	URL string
	API pb.SkillRegistryClient
	// Limits bound a package. TotalBytes must be set.
	Limits ingest.Limits
}

// Installer changes one scope, whose lock it holds until it is closed.
type Installer struct {
	scope  Scope
	source Source
	lock   *lock
	// sets are the subscriptions that the lock file is to have after a sync.
	sets []Subscription
	// guard is the file lock that keeps other runs out. It is nil if the installer only reads.
	guard   *flock.Flock
	recalls *knownRecalls
	// checked is the registry's answer to [Installer.Recall], if it gave one.
	checked *report
	// offline is true if the registry did not answer, so that steps which can do without it do not wait for it.
	offline bool
	// changed says that this run has downloaded a skill, or taken one away.
	changed bool
	// originals caches the results of [Installer.original].
	originals map[subject]contents
	// notes are about the scope as a whole.
	notes []string
	// unsaved is why something that the installer learned could not be recorded.
	unsaved error
}

// Outcome is what became of a skill.
type Outcome string

// The outcomes.
const (
	Installed Outcome = "installed"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	Removed   Outcome = "removed"
	// Recalled means that the skill has been moved out of the agents' folders.
	Recalled Outcome = "recalled"
)

// Result describes a change to one skill.
type Result struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Entry
	Folder string `json:"folder"`
	// Notes are what the user should know, such as a deprecation.
	Notes []string `json:"notes,omitempty"`
}

func conflictf(format string, args ...any) error {
	return fault.Errorf(fault.ErrPrecondition, format, args...)
}

// Open waits for any other run in the scope to end, and reads its lock file.
func Open(ctx context.Context, scope Scope, source Source) (*Installer, error) {
	if err := scope.confine(scope.lockPath, scope.skills(), scope.receipts(), scope.guard()); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(scope.receipts(), 0o777); err != nil {
		return nil, err
	}
	in := &Installer{scope: scope, source: source, guard: flock.New(scope.guard())}
	_, err := in.guard.TryLockContext(ctx, 100*time.Millisecond)
	if err != nil {
		return nil, fmt.Errorf("wait for another skillctl in this folder: %w", err)
	}
	if err := in.load(); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	if err := sweep(scope.skills()); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	in.keepRecords()
	return in, nil
}

// Read is [Open] for a caller that only makes a plan. It writes nothing, and waits for nobody.
func Read(scope Scope, source Source) (*Installer, error) {
	if err := scope.confine(scope.lockPath, scope.skills(), scope.receipts()); err != nil {
		return nil, err
	}
	in := &Installer{scope: scope, source: source}
	if err := in.load(); err != nil {
		return nil, err
	}
	return in, nil
}

// load reads the lock file, and what this machine has recorded beside it.
func (in *Installer) load() (err error) {
	if in.lock, err = readLock(in.scope.lockPath); err != nil {
		return err
	}
	if err := in.joinExtraLocks(); err != nil {
		return err
	}
	in.sets, in.originals = slices.Clone(in.lock.Sets), map[subject]contents{}
	if err := in.scope.confine(in.scope.knownRecalls(), in.scope.gitignore(), in.scope.seedFile()); err != nil {
		return err
	}
	in.recalls, err = readKnownRecalls(in.scope.knownRecalls())
	return err
}

// SettleMerge writes the lock file if it was joined from the sides of a conflict, or from several files.
func (in *Installer) SettleMerge() error {
	if in.lock.merged {
		if err := in.lock.write(in.scope.lockPath); err != nil {
			return err
		}
		in.notes = append(in.notes, skill.LockFile+" had a merge conflict, and now has the skills of both sides. "+
			"Uninstall any that one side had dropped, then git add it.")
	}
	return in.retireExtraLocks()
}

// Close releases the scope's lock. It also fails if something that the installer learned could not be
// recorded.
func (in *Installer) Close() error { return errors.Join(in.unsaved, in.guard.Close()) }

// Notes returns what the user should know of the run, beyond what its results say.
func (in *Installer) Notes() []string { return in.notes }

// Locked returns the names in the lock file.
func (in *Installer) Locked() []string { return slices.Sorted(maps.Keys(in.lock.Skills)) }

// Dropped returns the skills installed on this machine that the lock file no
// longer has, as after a pull.
func (in *Installer) Dropped() ([]string, error) {
	receipts, err := os.ReadDir(in.scope.receipts())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, receipt := range receipts {
		if _, locked := in.lock.Skills[receipt.Name()]; !locked && skill.Tidy(receipt.Name()) == receipt.Name() {
			names = append(names, receipt.Name())
		}
	}
	return names, err
}

// Install installs the revision that a ref means. A skill keeps the agents that
// it has and gains those named. A new one is for all unless some are named.
func (in *Installer) Install(ctx context.Context, namespace string, ref skill.Ref, agents []string) (Result, error) {
	if ref.Qualified != "" { // The lock file and the folder go by the registry's name for it.
		about, err := in.source.API.GetSkill(ctx, &pb.GetSkillRequest{Namespace: namespace, Name: ref.Qualified})
		if err != nil {
			return Result{}, err
		}
		if ref.Name, err = skill.ParseName(about.GetName()); err != nil {
			return Result{}, err
		}
	}
	checkOwn := func(name string) error {
		if old := in.lock.Skills[name]; in.lock.subscribed(old) && namespace != old.Namespace {
			return conflictf("it follows the set %s; change that set, or run skillctl sync --unsubscribe %[1]s", old.Namespace)
		}
		return nil
	}
	if err := checkOwn(ref.Name); err != nil {
		return Result{}, err
	}
	e, notes, err := in.entryFor(ctx, namespace, ref, agents)
	if err != nil {
		return Result{}, err
	}
	if err := checkOwn(e.name()); err != nil {
		return Result{}, err
	}
	result, err := in.swap(ctx, ref.Name, e)
	result.Notes = append(notes, result.Notes...)
	return result, err
}

// entryFor returns the entry for what a ref now means, and what the user should know of it.
func (in *Installer) entryFor(ctx context.Context, namespace string, ref skill.Ref, agents []string) (Entry, []string, error) {
	old, locked := in.lock.Skills[ref.Name]
	e := Entry{Registry: in.source.URL, Namespace: namespace, Ref: ref.String(), Agents: old.Agents}
	if forAll := locked && len(old.Agents) == 0; !forAll && len(agents) > 0 {
		e.Agents = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Agents, agents))))
	}
	notes, err := in.lookUp(ctx, ref, &e)
	if err != nil {
		return e, nil, err
	}
	if err := checkPin(old, e, ref); err != nil {
		return e, nil, err
	}
	notes = append(notes, renumberedNotes(old, e)...)
	if was, is := old.holder(), e.holder(); old.Digest != "" && was != is {
		notes = append(notes, fmt.Sprintf("it came from namespace %s, and now comes from %s", was, is))
	}
	return e.succeeding(in.lock.Skills[e.name()]), notes, nil
}

// Update installs what a locked skill's ref now means.
func (in *Installer) Update(ctx context.Context, name string) (Result, error) {
	e, locked := in.lock.Skills[name]
	if !locked {
		return Result{}, in.errNotInstalled()
	}
	// Another registry's skill of that name is another skill.
	if e.Registry != in.source.URL {
		return Result{}, conflictf("it came from %q, not %s; set --url to that, or install it again to take it from here",
			e.Registry, in.source.URL)
	}
	ref, err := skill.ParseRef(e.Ref)
	if err != nil {
		return Result{}, err
	}
	if in.checked != nil && in.isHidden(name, in.checked) {
		return Result{Name: name, Outcome: Unchanged, Entry: e, Folder: filepath.Join(in.scope.skills(), name), Notes: hiddenNotes(e)}, nil
	}
	result, err := in.Install(ctx, e.Namespace, ref, nil)
	if client.Reason(err) != "SKILL_NOT_FOUND" || !in.lock.subscribed(e) || in.checked == nil {
		return result, err
	}
	// The set does not serve it any more.
	if err := in.checkSetPin(e, Entry{}, in.checked); err != nil {
		return Result{}, err
	}
	return in.Remove(ctx, name)
}

// Restore installs exactly the revision that is locked, from any registry that has those files under that
// number. It makes no request if the files are in place.
func (in *Installer) Restore(ctx context.Context, name string) (Result, error) {
	e, locked := in.lock.Skills[name]
	if !locked {
		return Result{}, in.errNotInstalled()
	}
	result, err := in.place(ctx, name, e)
	if err != nil && e.Registry != in.source.URL {
		err = fmt.Errorf("%w (it was locked from %q)", err, e.Registry)
	}
	return result, err
}

// Remove uninstalls a skill.
func (in *Installer) Remove(ctx context.Context, name string) (Result, error) {
	e, locked := in.lock.Skills[name]
	s, err := in.survey(name, e.reachesClaude())
	if err != nil {
		return Result{}, err
	}
	if len(s.ours) == 0 {
		return Result{}, in.errNotInstalled()
	}
	if !locked && s.inLink != linked && s.inLink != linkAsText {
		s.link, s.inLink = "", nothing // Nothing says that we ever put a skill there.
	}
	if err := in.claim(ctx, name, s); err != nil {
		return Result{}, err
	}
	in.changed = true
	err = errors.Join(s.setLink(false, ""), in.clearOtherProfiles(s))
	if err == nil && s.inFolder != nothing {
		err = replace(s.folder, nil)
	}
	if err == nil {
		err = in.forget(name)
	}
	if err == nil {
		err = s.dropReceipt()
	}
	return Result{Name: name, Outcome: Removed, Entry: e, Folder: s.folder, Notes: toolsGone(s.found[s.folder].tools)}, err
}

// forget takes a skill out of the lock file.
func (in *Installer) forget(name string) error {
	if _, locked := in.lock.Skills[name]; !locked {
		return nil
	}
	delete(in.lock.Skills, name)
	return in.lock.write(in.scope.lockPath)
}

// Uninstall is [Installer.Remove] for a removal that the user asked for by name.
func (in *Installer) Uninstall(ctx context.Context, name string) (Result, error) {
	result, err := in.Remove(ctx, name)
	if in.lock.subscribed(result.Entry) {
		result.Notes = append(result.Notes, "it is a member of "+result.Namespace+", so the next sync brings it back")
	}
	return result, err
}

func (in *Installer) errNotInstalled() error {
	return fault.Errorf(fault.ErrNotFound, "it is not in %s", in.scope.lockPath)
}
