package cache

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
)

// maxJournalBytes is more than a full journal takes.
const maxJournalBytes = 1 << 20

// disk is the part of a cache that outlasts the process: entries, and a journal through which
// processes learn of one another's refusals. Its failures are logged, and fail no load.
type disk struct {
	*folder
	// shared is the journal as it was last read or written, and version that of its file.
	shared  journal
	version string
	// stuck holds the refused slots whose files could not be removed.
	stuck map[slot]bool
}

func (d *disk) warn(message string, err error) {
	if err != nil {
		slog.Warn(message, "folder", d.path, "error", err)
	}
}

func (d *disk) get(who Caller, s slot) (entry, bool) {
	version, sealed, err := d.read(string(s), cacheBytes)
	if version == "" || err != nil || d.stuck[s] {
		d.warn("cannot read the cache of skills", err)
		return entry{}, false
	}
	e, err := who.unseal(s, sealed)
	if err != nil {
		d.warn("dropping a damaged copy of a skill", errors.Join(err, d.remove(string(s))))
	}
	return e, err == nil
}

// has reports whether a slot's file is up to date. It is safe for concurrent use.
func (d *disk) has(s slot, e entry) bool {
	version, _, _ := d.read(string(s), 0)
	return version == e.version()
}

// save reports whether it succeeded. It needs the lock.
func (d *disk) save(who Caller, s slot, e entry) bool {
	if !d.has(s, e) {
		sealed, err := who.seal(s, e)
		if err == nil {
			err = d.put(s, e.version(), sealed)
		}
		if err != nil {
			d.warn("cannot save a copy of a skill", err)
			return false
		}
	}
	delete(d.stuck, s)
	return true
}

// purge removes the files that events reach.
func (d *disk) purge(events []event) {
	slots, err := d.slots()
	d.warn("cannot read the cache of skills", err)
	for _, s := range slots {
		if anyCovers(events, s) {
			if err := d.remove(string(s)); err != nil {
				d.stuck[s] = true
				d.warn("cannot remove a refused copy of a skill", err)
			}
		}
	}
}

// news returns the events that other processes have added, and whether some may have been missed.
func (d *disk) news() (events []event, missed bool, err error) {
	if version, _, err := d.read(journalFile, 0); err != nil || version == d.version {
		return nil, false, err
	}
	version, text, err := d.read(journalFile, maxJournalBytes)
	if err != nil {
		return nil, false, err
	}
	var now journal
	if version != "" && (version != hash(string(text)) || json.Unmarshal(text, &now) != nil) {
		d.warn("dropping a damaged record of refusals", errors.New("it does not match its checksum"))
		now, missed = journal{}, true
	}
	seen := d.shared.Last
	if d.version != "" && (now.ID != d.shared.ID || now.Last < seen) {
		seen, missed = 0, true
	}
	d.shared, d.version = now, version
	return slices.DeleteFunc(slices.Clone(now.Events), func(e event) bool { return e.Number <= seen }), missed || now.Forgotten > seen, nil
}

// announce adds events to the journal. It needs the lock, and the news to have been read under it.
func (d *disk) announce(events []event) {
	next := d.shared
	next.ID, next.Events = cmp.Or(next.ID, rand.Text()), slices.Clone(next.Events)
	for _, e := range events {
		next.add(e)
	}
	text, _ := json.Marshal(next) // Strings and numbers always marshal.
	version := hash(string(text))
	if err := d.write(journalFile, version, text); err != nil {
		d.warn("cannot save the record of refusals", err)
		return
	}
	d.shared, d.version = next, version
}
