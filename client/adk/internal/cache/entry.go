package cache

import (
	"archive/zip"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	core "github.com/skillreg/skillreg/internal/skill"
)

// Revision is a registry skill as it was last served. It is never changed.
type Revision struct {
	*skillregv1.LoadSkillResponse
	Archive []byte // Nil unless prefetched.
}

// Pin returns the revision's exact address. It names the namespace that holds the skill,
// because in a namespace that only includes it, the same name and number could later mean a
// different skill.
func (r *Revision) Pin() Address {
	return Address{r.GetNamespace(), fmt.Sprintf("%s@%d", r.GetName(), r.GetRevision().GetNumber())}
}

// Description returns the description in the frontmatter.
func (r *Revision) Description() string {
	return r.GetFrontmatter().GetFields()["description"].GetStringValue()
}

// File returns a file from the archive, if it is there and has the SHA-256 that the revision lists.
func (r *Revision) File(path string) ([]byte, bool) {
	files, err := zip.NewReader(bytes.NewReader(r.Archive), int64(len(r.Archive)))
	if err != nil {
		return nil, false
	}
	content, err := fs.ReadFile(files, path)
	return content, err == nil && slices.ContainsFunc(r.GetFiles(), func(listed *skillregv1.FileInfo) bool {
		return listed.GetPath() == path && listed.GetSha256() == core.HashBytes(content)
	})
}

// entry is what a slot holds. A revision is kept once, in the slot of its pin, and each other
// address that led to it has a link.
type entry struct {
	rev  *Revision
	link link
}

type link struct {
	Pin Address
	// Description lets copies be ranked without reading them.
	Description string
}

func (l link) name() string {
	name, _, _ := strings.Cut(l.Pin.Ref, "@")
	return name
}

// storedEntry is an entry as it is written to disk, after its seal.
type storedEntry struct {
	Reply, Archive []byte
	Link           link
}

// size is about how many bytes the entry takes.
func (e entry) size() int {
	const overhead = 512
	if e.rev == nil {
		return overhead + len(e.link.Description)
	}
	return overhead + proto.Size(e.rev.LoadSkillResponse) + len(e.rev.Archive)
}

// version changes whenever the entry needs to be written again.
func (e entry) version() string {
	if e.rev == nil {
		return hash(e.link.Pin.Namespace, e.link.Pin.Ref, e.link.Description)
	}
	return hash(e.rev.GetEtag(), strconv.Itoa(len(e.rev.Archive)))
}

// seal encodes an entry so that only its caller's token could have made it, and only for one slot.
func (who Caller) seal(s slot, e entry) ([]byte, error) {
	stored := storedEntry{Link: e.link}
	if e.rev != nil {
		reply, err := proto.Marshal(e.rev.LoadSkillResponse)
		if err != nil {
			return nil, err
		}
		stored.Reply, stored.Archive = reply, e.rev.Archive
	}
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(stored); err != nil {
		return nil, err
	}
	return append(mac(who.key, string(s), body.Bytes()), body.Bytes()...), nil
}

func (who Caller) unseal(s slot, sealed []byte) (entry, error) {
	if len(sealed) < sha256.Size || !hmac.Equal(sealed[:sha256.Size], mac(who.key, string(s), sealed[sha256.Size:])) {
		return entry{}, errors.New("it does not match its checksum")
	}
	var stored storedEntry
	if err := gob.NewDecoder(bytes.NewReader(sealed[sha256.Size:])).Decode(&stored); err != nil || stored.Reply == nil {
		return entry{link: stored.Link}, err
	}
	rev := &Revision{LoadSkillResponse: new(skillregv1.LoadSkillResponse), Archive: stored.Archive}
	return entry{rev: rev}, proto.Unmarshal(stored.Reply, rev.LoadSkillResponse)
}
