// Package install puts a registry's skills into the folders that coding agents
// read, and records them in a lock file.
//
// A skill's files go to .agents/skills, which five of the six agents read, and Claude Code gets a link to
// them. Nothing is replaced or removed unless it is as this package left it.
//
// Start at [Open] and [Installer.Install]. sync.go plans a whole sync, and batch.go carries out any
// change to many skills. The package has a few words of its own:
// a [Scope] is a project or a home folder, a site is where one skill goes in it, a receipt is this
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
	"sync"
	"sync/atomic"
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
	// Progress, unless nil, is called when work on a number of skills begins. step counts one of them,
	// and may be called from several goroutines at once.
	Progress func(total int) (step, end func())
}

// Installer changes one scope, whose lock it holds until it is closed.
type Installer struct {
	scope  Scope
	source Source
	line   *line
	layout layout
	lock   *lock
	// loaded identifies the lock file and the known recalls as they were read.
	loaded string
	// id is the installation's. idIsSaved says that it will be the same in the next run.
	id        string
	idIsSaved bool
	// sets are the subscriptions that the lock file is to have after a sync.
	sets []Subscription
	// guard is the file lock that keeps other runs out. It is nil if the installer only reads.
	guard   *flock.Flock
	recalls *knownRecalls
	// checked is the registry's answer to [Installer.Recall], if it gave one.
	checked *report
	// offline is true if the registry did not answer, so that steps which can do without it do not wait for it.
	offline bool
	// changed says that the registry has yet to learn what is installed: this run has downloaded a skill, say,
	// or taken one away.
	changed atomic.Bool
	// These keep the results of [Installer.original], [Installer.recentSurvey] and [Installer.meaningOf].
	originals, surveys, meanings sync.Map
	batch                        batch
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
	guard, _, err := takeGuard(ctx, scope)
	if err != nil {
		return nil, err
	}
	in, err := Read(scope, source)
	if err != nil {
		return nil, errors.Join(err, guard.Close())
	}
	return in.startWriting(guard)
}

// Reopen is [Open] for an installer from [Read] that has made a plan. If the plan still holds, it returns
// the same installer. Otherwise it returns a new one, with which to plan again.
func (in *Installer) Reopen(ctx context.Context, plan *Plan) (*Installer, error) {
	guard, waited, err := takeGuard(ctx, in.scope)
	if err != nil {
		return nil, err
	}
	// Each step looks at its site again before it changes it, except that a recall moves whatever is there.
	recalls := slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.recall != nil })
	if waited || recalls || in.loaded != in.scope.fingerprint() || len(in.leftovers()) > 0 {
		if in, err = Read(in.scope, in.source); err != nil {
			return nil, errors.Join(err, guard.Close())
		}
	} else if !in.idIsSaved {
		in.changed.Store(true) // The plan's check could not say whose skills these are.
	}
	return in.startWriting(guard)
}

// takeGuard takes the file lock that keeps other runs out of a scope.
func takeGuard(ctx context.Context, scope Scope) (guard *flock.Flock, waited bool, err error) {
	if err := scope.confine(scope.lockPath, scope.skills(), scope.receipts(), scope.guard()); err != nil {
		return nil, false, err
	}
	if err := os.MkdirAll(scope.receipts(), 0o777); err != nil {
		return nil, false, err
	}
	guard = flock.New(scope.guard())
	if free, _ := guard.TryLock(); free { // A failure comes again below.
		return guard, false, nil
	}
	if _, err := guard.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, true, fmt.Errorf("wait for another skillctl in this folder: %w", err)
	}
	return guard, true, nil
}

// startWriting clears up after any run that was killed, and saves what has been learned so far. If it fails,
// it releases the guard.
func (in *Installer) startWriting(guard *flock.Flock) (*Installer, error) {
	in.guard = guard
	for _, staging := range in.leftovers() {
		if err := in.clearStaging(staging); err != nil {
			return nil, errors.Join(err, in.Close())
		}
	}
	in.keepRecords()
	in.saveRecalls()
	return in, nil
}

// Read is [Open] for a caller that only makes a plan. It writes nothing, and waits for nobody.
func Read(scope Scope, source Source) (in *Installer, err error) {
	err = scope.confine(scope.lockPath, scope.skills(), scope.receipts(), scope.knownRecalls(), scope.gitignore(), scope.seedFile())
	if err != nil {
		return nil, err
	}
	in = &Installer{scope: scope, source: source, line: &line{url: source.URL}, loaded: scope.fingerprint()}
	if in.lock, err = readLock(scope.lockPath); err != nil {
		return nil, err
	}
	if err := in.joinExtraLocks(); err != nil {
		return nil, err
	}
	if in.recalls, err = readKnownRecalls(scope.knownRecalls()); err != nil {
		return nil, err
	}
	in.sets = slices.Clone(in.lock.Sets)
	in.id, in.idIsSaved = scope.installationID()
	in.layout, err = readLayout(scope)
	return in, err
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

// Install installs the revisions that some refs mean. A skill keeps the agents that
// it has and gains those named. A new one is for all unless some are named.
func (in *Installer) Install(ctx context.Context, namespace string, refs []skill.Ref, agents []string) ([]Result, error) {
	jobs := make([]job, len(refs))
	for i, ref := range refs {
		jobs[i] = job{
			name:  ref.Name,
			ahead: func() (Entry, bool) { return in.expectInstall(ctx, namespace, ref, agents) },
			do:    func() (Result, error) { return in.install(ctx, namespace, ref, agents) },
		}
	}
	return in.runAll(ctx, jobs)
}

func (in *Installer) install(ctx context.Context, namespace string, ref skill.Ref, agents []string) (Result, error) {
	name, e, notes, err := in.choose(ctx, namespace, ref, agents)
	if err != nil {
		return Result{}, err
	}
	result, err := in.swap(ctx, name, e)
	result.Notes = append(notes, result.Notes...)
	return result, err
}

// expectInstall returns the entry that [Installer.install] would place.
func (in *Installer) expectInstall(ctx context.Context, namespace string, ref skill.Ref, agents []string) (Entry, bool) {
	_, e, _, err := in.choose(ctx, namespace, ref, agents)
	return e, err == nil
}

// choose returns the entry to install for a ref, and the name that the skill has had here.
func (in *Installer) choose(
	ctx context.Context, namespace string, ref skill.Ref, agents []string,
) (name string, e Entry, notes []string, err error) {
	if ref.Qualified != "" { // The lock file and the folder go by the registry's name for it.
		about, err := call(ctx, in.line, in.source.API.GetSkill, &pb.GetSkillRequest{Namespace: namespace, Name: ref.Qualified})
		if err != nil {
			return "", e, nil, err
		}
		if ref.Name, err = skill.ParseName(about.GetName()); err != nil {
			return "", e, nil, err
		}
	}
	checkOwn := func(name string) error {
		if old := in.lock.Skills[name]; in.lock.subscribed(old) && namespace != old.Namespace {
			return conflictf("it follows the set %s; change that set, or run skillctl sync --unsubscribe %[1]s", old.Namespace)
		}
		return nil
	}
	if err := checkOwn(ref.Name); err != nil {
		return "", e, nil, err
	}
	if e, notes, err = in.entryFor(ctx, namespace, ref, agents); err != nil {
		return "", e, nil, err
	}
	return ref.Name, e, notes, checkOwn(e.name())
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

// Update installs what some locked skills' refs now mean.
func (in *Installer) Update(ctx context.Context, names []string) ([]Result, error) {
	jobs := make([]job, len(names))
	for i, name := range names {
		jobs[i] = job{name: name, do: func() (Result, error) { return in.update(ctx, name) }}
		e := in.lock.Skills[name]
		if ref, err := skill.ParseRef(e.Ref); err == nil && e.Registry == in.source.URL {
			jobs[i].ahead = func() (Entry, bool) { return in.expectInstall(ctx, e.Namespace, ref, nil) }
		}
	}
	return in.runAll(ctx, jobs)
}

func (in *Installer) update(ctx context.Context, name string) (Result, error) {
	e, locked := in.lock.Skills[name]
	if !locked {
		return Result{}, in.errNotInstalled()
	}
	// Another registry's skill of that name is another skill.
	if e.Registry != in.source.URL {
		return Result{}, conflictf("it came from %q, not %s; give that address as --url, or install it again from this registry",
			e.Registry, in.source.URL)
	}
	ref, err := skill.ParseRef(e.Ref)
	if err != nil {
		return Result{}, err
	}
	if in.checked != nil && in.isHidden(name, in.checked) {
		return Result{Name: name, Outcome: Unchanged, Entry: e, Folder: filepath.Join(in.scope.skills(), name), Notes: hiddenNotes(e)}, nil
	}
	result, err := in.install(ctx, e.Namespace, ref, nil)
	if client.Reason(err) != "SKILL_NOT_FOUND" || !in.lock.subscribed(e) || in.checked == nil {
		return result, err
	}
	// The set does not serve it any more.
	if err := in.checkSetPin(e, Entry{}, in.checked); err != nil {
		return Result{}, err
	}
	return in.remove(ctx, name)
}

// Restore installs exactly the revisions that are locked, from any registry that has those files under those
// numbers. It makes no request for files that are in place.
func (in *Installer) Restore(ctx context.Context) ([]Result, error) {
	var jobs []job
	for _, name := range in.Locked() {
		e := in.lock.Skills[name]
		jobs = append(jobs, job{name: name, ahead: func() (Entry, bool) { return e, true }, do: func() (Result, error) {
			result, err := in.place(ctx, name, e)
			if err != nil && e.Registry != in.source.URL {
				err = fmt.Errorf("%w (the lock file says that it came from %q)", err, e.Registry)
			}
			return result, err
		}})
	}
	return in.runAll(ctx, jobs)
}

// Uninstall removes the skills that the user has named.
func (in *Installer) Uninstall(ctx context.Context, names []string) ([]Result, error) {
	jobs := make([]job, len(names))
	for i, name := range names {
		jobs[i] = job{name: name, do: func() (Result, error) {
			result, err := in.remove(ctx, name)
			if in.lock.subscribed(result.Entry) {
				result.Notes = append(result.Notes, "it is a member of "+result.Namespace+", so the next sync brings it back")
			}
			return result, err
		}}
	}
	return in.runAll(ctx, jobs)
}

func (in *Installer) errNotInstalled() error {
	return fault.Errorf(fault.ErrNotFound, "it is not in %s", in.scope.lockPath)
}
