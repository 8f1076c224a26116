package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file tells the registry which installation is speaking, so that it can show who
// still has a revision. An installation is one scope on one machine.

// seedLength is that of crypto/rand's Text.
const seedLength = 26

// savedSeed returns the random text from which the installation's ID is made, or "" if none is saved whole.
func (s Scope) savedSeed() string {
	content, err := os.ReadFile(s.seedFile())
	if seed := strings.TrimSpace(string(content)); err == nil && len(seed) >= seedLength {
		return seed
	}
	return ""
}

// saveSeed gives the installation an ID, unless it has one.
func (s Scope) saveSeed() error {
	if s.savedSeed() != "" {
		return nil
	}
	return replaceFile(s.seedFile(), []byte(s.newSeed+"\n"))
}

// installationID returns the ID that the installation has or, if it is not saved, will have.
// The folder is a part of it, so that a copy of a project does not answer for the original.
func (s Scope) installationID() (id string, saved bool) {
	seed := s.savedSeed()
	if saved = seed != ""; !saved {
		seed = s.newSeed
	}
	return skill.HashBytes([]byte(seed + "\x00" + s.agents))[:32], saved
}

// installationName returns the names of the machine and of the project's folder, within the registry's limit.
func (s Scope) installationName() string {
	host, _ := os.Hostname() // Without it, the folder and the ID still say much.
	folder := "global"
	if s.project != "" {
		folder = filepath.Base(s.project)
	}
	return fmt.Sprintf("%.60s: %.60s", strings.ToValidUTF8(host, ""), strings.ToValidUTF8(folder, ""))
}

// introduce fills a request with the installation's ID and name, and as many questions as fit. An installation that
// has no ID yet reports no skill as present, since the registry could never learn that the skill had gone again.
func (in *Installer) introduce(request *pb.CheckInstallsRequest, asked []*pb.Install) {
	asked = asked[:fitting(asked)]
	if in.idIsSaved {
		request.Skills, request.Installation, request.InstallationName = asked, in.id, in.scope.installationName()
		return
	}
	absent := make([]*pb.Install, len(asked))
	for i, q := range asked {
		absent[i] = &pb.Install{Namespace: q.Namespace, Name: q.Name, Digest: q.Digest, Scope: q.Scope, Ref: q.Ref, Recalled: q.Recalled}
	}
	request.Skills, request.Complete = absent[:fitting(absent)], false
}

// Report tells the registry what is installed, if this run has changed that. A failure
// is only noted, because the next sync tells it too.
func (in *Installer) Report(ctx context.Context) {
	if !in.changed.Load() || in.offline {
		return
	}
	dropped, err := in.Dropped()
	if err == nil {
		asked, complete := in.inventory(slices.Concat(in.Locked(), dropped))
		err = in.ask(ctx, newReport(), &pb.CheckInstallsRequest{Complete: complete}, asked)
		in.saveRecalls()
	}
	if err != nil {
		in.notes = append(in.notes, fmt.Sprintf("The registry learns of these changes at the next sync, as it could not be told: %v", err))
	}
}
