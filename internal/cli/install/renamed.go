package install

import (
	"context"
	"slices"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// renamedRecall returns the recall, if there is one, of files that differ from an entry's only in the name
// that SKILL.md gives. It is for files that are about to be installed. A registry that has the recall refuses
// such a copy itself, so this makes a request only while the registry has lost a recall.
func (in *Installer) renamedRecall(ctx context.Context, name string, e Entry) (*recall, error) {
	var lost []*recall
	for _, r := range in.recalls.lost() {
		if r.NamelessDigest != "" && (r.Namespace == e.holder() || r.Everywhere) {
			lost = append(lost, r)
		}
	}
	if len(lost) == 0 {
		return nil, nil
	}
	answer := newReport()
	question := &pb.Install{Namespace: e.holder(), Name: name, Digest: e.Digest, Recalled: true}
	if err := in.ask(ctx, answer, &pb.CheckInstallsRequest{}, []*pb.Install{question}); err != nil {
		return nil, err
	}
	state := answer.state(name, e)
	i := slices.IndexFunc(lost, func(r *recall) bool { return r.NamelessDigest == state.GetNamelessDigest() && !r.liftedBy(state) })
	if i < 0 {
		return nil, nil
	}
	return lost[i], nil
}

func renamedNote(why *recall) string {
	return "it differs from " + why.Name + " only in its name, so that skill's recall applies: " + why.String()
}
