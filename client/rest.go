package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// lenient ignores unknown fields, which lets this client talk to a newer registry.
var lenient = protojson.UnmarshalOptions{DiscardUnknown: true}

// rest carries the generated gRPC client's calls over the REST routes.
type rest struct {
	base      string
	namespace string
	provider  func(context.Context) (string, error)
	http      *http.Client
}

func (r *rest) Invoke(ctx context.Context, method string, in, out any, _ ...grpc.CallOption) error {
	request, _ := in.(proto.Message)
	response, _ := out.(proto.Message)
	c, err := route(method, request, r.namespace)
	if err != nil {
		return err
	}
	got, err := r.send(ctx, c)
	if err != nil {
		return err
	}
	unchanged := got.status == http.StatusNotModified && c.ifNoneMatch != ""
	if got.status != http.StatusOK && !unchanged {
		return got.failure()
	}
	return got.decode(request, response)
}

func (r *rest) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, failedf(codes.Unimplemented, "the registry has no streaming calls")
}

// decode fills response from a successful reply. Files and archives come as
// bare bytes, with the rest of their message in headers.
func (r *reply) decode(request, response proto.Message) error {
	unchanged, etag := r.status == http.StatusNotModified, r.header.Get("ETag")
	var err error
	switch out := response.(type) {
	case *skillregv1.LoadSkillResourceResponse:
		out.Etag, out.NotModified, out.Revision = etag, unchanged, r.number("Skillreg-Revision")
		if unchanged {
			return nil
		}
		in, _ := request.(*skillregv1.LoadSkillResourceRequest)
		out.Content = r.body
		out.File = &skillregv1.FileInfo{
			Path:       in.GetPath(),
			Size:       int32(len(r.body)), //nolint:gosec // maxReply fits.
			Executable: r.header.Get("Skillreg-Executable") == "true",
			Tokens:     r.number("Skillreg-Tokens"),
		}
		out.File.Sha256, err = r.checkedSum()
		return err
	case *skillregv1.DownloadSkillResponse:
		out.Etag, out.NotModified, out.Revision = etag, unchanged, r.number("Skillreg-Revision")
		if unchanged {
			return nil
		}
		out.Archive = r.body
		out.Sha256, err = r.checkedSum()
		return err
	case *skillregv1.LoadSkillResponse:
		if unchanged {
			out.Etag, out.NotModified = etag, true
			return nil
		}
	}
	if err := lenient.Unmarshal(r.body, response); err != nil {
		return failedf(codes.Unknown, "the reply from %s is not a registry's; check the URL and any proxy: %w", r.host, err)
	}
	return nil
}

func (r *reply) number(header string) int32 {
	n, _ := strconv.ParseInt(r.header.Get(header), 10, 32) // An absent header is a field left at zero.
	return int32(n)
}

func (r *reply) checkedSum() (string, error) {
	sum := sha256.Sum256(r.body)
	got, want := hex.EncodeToString(sum[:]), r.header.Get("Skillreg-Sha256")
	if got != want {
		return "", failedf(codes.DataLoss,
			"the bytes from %s have SHA-256 %s, but its Skillreg-Sha256 header says %.64q", r.host, got, want)
	}
	return got, nil
}
