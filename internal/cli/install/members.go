package install

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// Most of what a machine asks about is the members of its sets, which other machines have too. This file
// sends those as one hash, and writes the short answer out again, so that the rest of a sync need not know.

var errMismatch = errors.New("the registry's answer does not match the skills that skillctl asked about")

// send sends a check. The reply has a state for each of its skills, and every member of its sets.
func (in *Installer) send(ctx context.Context, request *pb.CheckInstallsRequest) (*pb.CheckInstallsResponse, error) {
	short := &pb.CheckInstallsRequest{
		Sets: request.Sets, Installation: request.Installation, InstallationName: request.InstallationName, Complete: request.Complete,
	}
	var members []skill.InstalledMember
	var lines []string
	for _, q := range request.Skills {
		if isMember(q) {
			m := skill.InstalledMember{
				Scope: q.Scope, Namespace: q.Namespace, Name: q.Name, Revision: in.lock.Skills[q.Name].Revision, Digest: q.Digest,
			}
			members, lines = append(members, m), append(lines, m.String())
		} else {
			short.Skills = append(short.Skills, q)
		}
	}
	if len(members) > 0 {
		short.Members = &pb.InstalledMembers{Hash: skill.HashMembers(lines)}
	}
	reply, err := try(ctx, in.line, in.source.API.CheckInstalls, short)
	if reply.GetMembers().GetUnknown() && short.Members != nil {
		short.Members.List = lines
		reply, err = try(ctx, in.line, in.source.API.CheckInstalls, short)
	}
	if err != nil {
		return nil, err
	}
	// Silence about the members must not pass for word that none is recalled.
	answered := len(members) == 0 || reply.GetMembers() != nil && !reply.GetMembers().GetUnknown()
	if !answered || len(reply.GetSets()) != len(short.Sets) || len(reply.GetSkills()) != len(short.Skills) {
		return nil, errMismatch
	}
	spellOutStates(reply, request.Skills)
	spellOutSets(reply, request.Sets, members)
	return reply, nil
}

// isMember reports whether a question is about a locked skill that follows a set, and is on disk.
// One whose entry was edited so that it makes no line is asked about by itself.
func isMember(q *pb.Install) bool {
	isWord := func(text string) bool { return text != "" && !strings.ContainsFunc(text, unicode.IsSpace) }
	return q.Present && q.Ref == "" && !q.Recalled && isWord(q.Scope) && isWord(q.Namespace) && isWord(q.Name) && isWord(q.Digest)
}

// fitting returns how many of some questions, from the first, one check can hold.
func fitting(asked []*pb.Install) int {
	// These are within the registry's limits. The rest of a question takes at most so many bytes of JSON.
	const maxOthers, maxMembers, maxBytes, otherBytes, memberBytes = 5000, 20_000, 4_000_000, 110, 20
	others, members, size := 0, 0, 0
	for i, q := range asked {
		if size += len(q.Scope) + len(q.Namespace) + len(q.Name) + len(q.Digest) + len(q.Ref); isMember(q) {
			members, size = members+1, size+memberBytes
		} else {
			others, size = others+1, size+otherBytes
		}
		if others > maxOthers || members > maxMembers || size > maxBytes {
			return max(i, 1)
		}
	}
	return len(asked)
}

// spellOutStates gives a reply one state for each question, in order.
func spellOutStates(reply *pb.CheckInstallsResponse, asked []*pb.Install) {
	others, unremarkable, place := reply.Skills, new(pb.InstallState), int32(0)
	reply.Skills = make([]*pb.InstallState, len(asked))
	for i, q := range asked {
		if isMember(q) {
			reply.Skills[i], place = cmp.Or(reply.Members.States[place], unremarkable), place+1
		} else {
			reply.Skills[i], others = others[0], others[1:]
		}
	}
}

// spellOutSets adds to a reply's sets the installed members that they still serve.
func spellOutSets(reply *pb.CheckInstallsResponse, scopes []string, members []skill.InstalledMember) {
	dropped := map[int]bool{}
	for _, place := range reply.GetMembers().GetDropped() {
		dropped[int(place)] = true
	}
	for i, set := range reply.Sets {
		for place, m := range members {
			if m.Scope == scopes[i] && !dropped[place] {
				set.Members = append(set.Members,
					&pb.SetMember{Name: m.Name, Namespace: m.Namespace, Revision: int32(m.Revision), Digest: m.Digest})
			}
		}
		slices.SortFunc(set.Members, func(a, b *pb.SetMember) int { return cmp.Compare(a.GetName(), b.GetName()) })
	}
}
