package gitfetch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// maxRefsBytes bounds a server's list of refs, which is held in memory.
const maxRefsBytes = 32 << 20

// Azure DevOps and CodeCommit refuse a client without multi_ack. go-git hides that capability because it
// cannot negotiate with it, but there is nothing to negotiate: every fetch here starts with no objects.
func init() { transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack} }

func (r Remote) resolveHTTP(ctx context.Context, ref string) (*Commit, error) {
	endpoint, err := transport.NewEndpoint(strings.TrimRight(r.URL.String(), "/"))
	if err != nil {
		return nil, err
	}
	sender := newTokenTransport(r, bounded(r))
	answers := &explainer{next: sender}
	session, err := githttp.NewClient(&http.Client{Transport: answers}).NewUploadPackSession(endpoint, nil)
	if err != nil {
		return nil, err
	}
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err = answers.explain(err); err != nil && sender.withheldFrom != "" {
		return nil, fmt.Errorf("it redirects to %s, which the token was not given for; if the repository has moved, "+
			"give the source that URL and a token (%w)", sender.withheldFrom, err)
	} else if err != nil {
		return nil, err
	}
	commit, err := r.lookUp(ref, func(name string) (plumbing.Hash, bool) {
		if name == "HEAD" && refs.Head != nil {
			return *refs.Head, true
		}
		hash, found := refs.References[name]
		return cmp.Or(refs.Peeled[name], hash), found
	})
	if err != nil {
		return nil, err
	}
	// An annotated tag is asked for by its own ID, and stands for the commit that it marks.
	wanted := plumbing.NewHash(commit.ID)
	for name, marked := range refs.Peeled {
		if tag := refs.References[name]; name == commit.Ref || tag.String() == commit.Ref {
			wanted, commit.ID = tag, marked.String()
		}
	}
	commit.objects = func(ctx context.Context, scratch string) (storer.EncodedObjectStorer, error) {
		objects, err := r.download(ctx, session, refs, wanted, scratch)
		return objects, answers.explain(err)
	}
	return commit, nil
}

// download fetches one commit, without its history where the server allows.
func (r Remote) download(
	ctx context.Context, session transport.UploadPackSession, refs *packp.AdvRefs, want plumbing.Hash, scratch string,
) (storer.EncodedObjectStorer, error) {
	request := packp.NewUploadPackRequestFromCapabilities(refs.Capabilities)
	request.Wants = []plumbing.Hash{want}
	if refs.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		if err := request.Capabilities.Set(capability.Shallow); err != nil {
			return nil, err
		}
	}
	response, err := session.UploadPack(ctx, request)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	var stream io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		stream = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		stream = sideband.NewDemuxer(sideband.Sideband, response)
	}
	pack, err := os.Create(filepath.Join(scratch, "download"))
	if err != nil {
		return nil, err
	}
	defer os.Remove(pack.Name())
	defer pack.Close()
	size, err := io.Copy(pack, stream)
	if err != nil {
		return nil, err
	}
	if err := r.Limits.checkPack(ctx, io.NewSectionReader(pack, 0, size)); err != nil {
		return nil, err
	}
	storage := openStorage(filepath.Join(scratch, "objects"))
	return storage, packfile.UpdateObjectStorage(storage, io.NewSectionReader(pack, 0, size))
}

// bounded is an HTTP transport that limits the size of each response.
type bounded Remote

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body := &boundedBody{ReadCloser: response.Body, left: b.Limits.Download, over: overLimit("the download", b.Limits.Download)}
	if request.Method == http.MethodGet {
		body.left, body.over = maxRefsBytes, overLimit("the list of branches and tags", maxRefsBytes)
	}
	response.Body, response.Request = body, request
	return response, nil
}

type boundedBody struct {
	io.ReadCloser
	left int64
	over error
}

func (b *boundedBody) Read(p []byte) (int, error) {
	if b.left < 0 {
		return 0, b.over
	}
	n, err := b.ReadCloser.Read(p[:min(int64(len(p)), b.left+1)])
	if b.left -= int64(n); b.left < 0 {
		return n, b.over
	}
	return n, err
}
