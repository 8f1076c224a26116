package native

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/setreport"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// rawRoutes are those that the gateway cannot serve: their bodies are not JSON,
// they answer 304, or their paths hold any character.
type rawRoutes struct {
	client  pb.SkillRegistryClient
	gateway http.Handler
}

func (h rawRoutes) upload(w http.ResponseWriter, r *http.Request) {
	archive, err := edge.ReadBody(r)
	if err != nil {
		edge.WriteError(w, r, err)
		return
	}
	reply, err := h.client.PublishSkill(r.Context(), &pb.PublishSkillRequest{
		Namespace: r.PathValue("namespace"), Source: &pb.PublishSkillRequest_Archive{Archive: archive},
	})
	edge.WriteMessage(w, r, marshal, reply, err)
}

func (h rawRoutes) load(w http.ResponseWriter, r *http.Request) {
	ref, isLoad := strings.CutSuffix(r.PathValue("ref"), ":load")
	if !isLoad {
		h.gateway.ServeHTTP(w, r)
		return
	}
	untracked, err := strconv.ParseBool(cmp.Or(r.FormValue("untracked"), "false"))
	if err != nil {
		edge.WriteError(w, r, fault.Errorf(fault.ErrInvalid, "untracked is %.40q; it must be true or false", r.FormValue("untracked")))
		return
	}
	reply, err := h.client.LoadSkill(r.Context(), &pb.LoadSkillRequest{
		Namespace: r.PathValue("namespace"), Ref: ref, Rendering: r.FormValue("rendering"), IfNoneMatch: ifNoneMatch(r),
		Untracked: untracked,
	})
	if err == nil {
		w.Header().Set("ETag", reply.GetEtag())
	}
	if reply.GetNotModified() {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	edge.WriteMessage(w, r, marshal, reply, err)
}

func (h rawRoutes) file(w http.ResponseWriter, r *http.Request) {
	reply, err := h.client.LoadSkillResource(r.Context(), &pb.LoadSkillResourceRequest{
		Namespace: r.PathValue("namespace"), Ref: r.PathValue("ref"), Path: r.PathValue("path"),
		Rendering: r.FormValue("rendering"), IfNoneMatch: ifNoneMatch(r),
	})
	if err != nil {
		edge.WriteError(w, r, err)
		return
	}
	file := reply.GetFile()
	describeBytes(w.Header(), reply.GetRevision(), file.GetSha256())
	w.Header().Set("Skillreg-Executable", strconv.FormatBool(file.GetExecutable()))
	w.Header().Set("Skillreg-Tokens", strconv.Itoa(int(file.GetTokens())))
	edge.WriteFile(w, file.GetPath(), reply.GetContent(), reply.GetEtag(), reply.GetNotModified())
}

func (h rawRoutes) archive(w http.ResponseWriter, r *http.Request) {
	reply, err := h.client.DownloadSkill(r.Context(), &pb.DownloadSkillRequest{
		Namespace: r.PathValue("namespace"), Ref: r.PathValue("ref"), Rendering: r.FormValue("rendering"), IfNoneMatch: ifNoneMatch(r),
		Installation: r.FormValue("installation"),
	})
	if err != nil {
		edge.WriteError(w, r, err)
		return
	}
	name, _, _ := strings.Cut(r.PathValue("ref"), "@")
	describeBytes(w.Header(), reply.GetRevision(), reply.GetSha256())
	edge.WriteFile(w, skill.Tidy(name)+".zip", reply.GetArchive(), reply.GetEtag(), reply.GetNotModified())
}

func (h rawRoutes) cycloneDX(w http.ResponseWriter, r *http.Request) {
	if err := setreport.ServeCycloneDX(w, r, h.client); err != nil {
		edge.WriteError(w, r, err)
	}
}

func ifNoneMatch(r *http.Request) string {
	return cmp.Or(strings.Join(r.Header.Values("If-None-Match"), ","), r.FormValue("ifNoneMatch"))
}

func describeBytes(header http.Header, revision int32, sha256 string) {
	header.Set("Skillreg-Revision", strconv.Itoa(int(revision)))
	header.Set("Skillreg-Sha256", sha256)
}
