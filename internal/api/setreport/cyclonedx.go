// Package setreport puts the native API's report on a set into words, and into CycloneDX.
// skillctl, REST and the console share it, so that all three say the same.
//
// Start at [WriteCycloneDX].
package setreport

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/version"
)

// WriteCycloneDX writes a whole report as one CycloneDX 1.6 document. It holds one page at a
// time, and has written nothing if the first one fails.
func WriteCycloneDX(ctx context.Context, w io.Writer, registry pb.SkillRegistryClient, namespace, name, at string) error {
	request := &pb.GetSetReportRequest{Namespace: namespace, Name: name, At: at, PageSize: page.MaxSize}
	separator := "\n"
	for {
		report, err := registry.GetSetReport(ctx, request)
		if err != nil {
			return err
		}
		var text []byte
		if request.PageToken == "" {
			text = fmt.Appendf(text, `{"bomFormat":"CycloneDX","specVersion":"1.6","serialNumber":%q,"version":1,`+"\n"+
				`"metadata":%s,`+"\n"+`"components":[`, uuid.New().URN(), encode(metadata(report)))
		}
		for _, m := range report.Members {
			text, separator = append(append(text, separator...), encode(component(m))...), ",\n"
		}
		if request.PageToken = report.NextPageToken; request.PageToken == "" {
			text = append(text, "\n]}\n"...)
		}
		if _, err := w.Write(text); err != nil || request.PageToken == "" {
			return err
		}
	}
}

// ServeCycloneDX answers a request whose path has a namespace and a name with that set's
// report, as a download. It returns an error only if it has sent nothing.
func ServeCycloneDX(w http.ResponseWriter, r *http.Request, registry pb.SkillRegistryClient) error {
	namespace, name := r.PathValue("namespace"), r.PathValue("name")
	d := &download{w: w, name: namespace + "." + name + ".cdx.json"}
	err := WriteCycloneDX(r.Context(), d, registry, namespace, name, strings.TrimSpace(r.FormValue("at")))
	if err != nil && d.begun {
		panic(http.ErrAbortHandler) // The caller then sees a failed download, and not a short one.
	}
	return err
}

type download struct {
	w     http.ResponseWriter
	name  string
	begun bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", "application/vnd.cyclonedx+json; version=1.6")
		d.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	}
	return d.w.Write(p)
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // The parts of a document that are used here always marshal.
	return text
}

// properties are what CycloneDX has no field for.
type properties []cdx.Property

// add takes alternating names and values, and leaves out the empty ones.
func (p *properties) add(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			*p = append(*p, cdx.Property{Name: "skillreg:" + pair[0], Value: pair[1]})
		}
	}
}

func metadata(r *pb.SetReport) cdx.Metadata {
	var p properties
	p.add("start", stamp(r.StartTime), "end", stamp(r.EndTime))
	for _, rv := range r.Versions {
		v, prefix := rv.Version, fmt.Sprint("version:", rv.Version.Number)
		p.add(prefix, Version(rv), prefix+":cause", v.Cause, prefix+":author", v.Author, prefix+":approver", v.Approver,
			prefix+":message", v.Message)
	}
	for _, note := range r.Notes {
		p.add("note:"+note.Code, note.Message)
	}
	set := cdx.Component{Type: cdx.ComponentTypeApplication, BOMRef: r.Scope, Name: r.Scope}
	if len(r.Versions) > 0 {
		set.Version = fmt.Sprint(r.Versions[0].Version.Number)
	}
	tool := cdx.Component{Type: cdx.ComponentTypeApplication, Name: "skillreg", Version: version.String()}
	return cdx.Metadata{
		Timestamp: time.Now().UTC().Format(time.RFC3339), Tools: &cdx.ToolsChoice{Components: &[]cdx.Component{tool}},
		Component: &set, Properties: new([]cdx.Property(p)),
	}
}

func component(m *pb.ReportedMember) cdx.Component {
	var p properties
	p.add("digest", m.Digest, "served", Served(m), "versions", Versions(m), "start", stamp(m.StartTime), "end", stamp(m.EndTime),
		"repository", m.Origin.GetRepository(), "commit", m.Origin.GetCommit(), "path", m.Origin.GetPath(),
		"release", m.Release, "approver", m.Approver, "signature", m.Signature, "signer", m.Signer)
	for _, c := range m.Checks {
		p.add("check", Check(c))
	}
	for _, f := range m.Waived {
		p.add("waiver", Waiver(f))
	}
	for _, note := range m.Notes {
		p.add("note", note)
	}
	c := cdx.Component{
		// A revision can leave the set and join it again within one report.
		BOMRef: fmt.Sprintf("%s/%s@%d#%d", m.Namespace, m.Name, m.Revision, m.FirstVersion),
		Type:   cdx.ComponentTypeLibrary, Group: m.Namespace, Name: m.Name, Version: fmt.Sprint(m.Revision), Scope: cdx.ScopeRequired,
		Hashes:     &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: strings.TrimPrefix(m.Digest, "sha256:")}},
		Properties: new([]cdx.Property(p)),
	}
	if !m.Served {
		c.Scope = cdx.ScopeExcluded
	}
	if m.Author != "" {
		c.Authors = &[]cdx.OrganizationalContact{{Name: m.Author}}
	}
	if m.License != "" {
		c.Licenses = &cdx.Licenses{{Expression: m.License}}
	}
	// A publisher can give any text as the repository, and the format wants a URL.
	if u, err := url.Parse(m.Origin.GetRepository()); err == nil && u.Scheme != "" && u.Host != "" {
		plain := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
		c.ExternalReferences = &[]cdx.ExternalReference{{Type: cdx.ERTypeVCS, URL: plain.String()}}
	}
	if commit := m.Origin.GetCommit(); commit != "" {
		c.Pedigree = &cdx.Pedigree{Commits: &[]cdx.Commit{{UID: commit}}}
	}
	return c
}
