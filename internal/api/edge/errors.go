package edge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

const errorDomain = "skillreg"

var codeOfKind = map[error]codes.Code{
	fault.ErrInvalid:         codes.InvalidArgument,
	fault.ErrNotFound:        codes.NotFound,
	fault.ErrExists:          codes.AlreadyExists,
	fault.ErrUnauthenticated: codes.Unauthenticated,
	fault.ErrDenied:          codes.PermissionDenied,
	fault.ErrPrecondition:    codes.FailedPrecondition,
	fault.ErrStale:           codes.Aborted,
	fault.ErrExhausted:       codes.ResourceExhausted,
	fault.ErrUnavailable:     codes.Unavailable,
	fault.ErrUnimplemented:   codes.Unimplemented,
}

func codeName(c codes.Code) string { return code.Code(c).String() }

// Status returns what the caller is told of a failure, and notes the failure for the request's
// log line. The caller sees an error's own text only if it is a [fault.Error] or a gRPC
// status.
func Status(ctx context.Context, err error) *status.Status {
	c := callOf(ctx)
	if c.bodyErr != nil {
		err = c.bodyErr // Decoders pass it on only as text.
	}
	st, converted := err.(interface{ GRPCStatus() *status.Status })
	known, isKnown := errors.AsType[*fault.Error](err)
	var result *status.Status
	switch {
	case converted:
		result = st.GRPCStatus()
	case isKnown:
		result = describe(known)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		cause := ctx.Err()
		if cause == nil { // The caller still waits, so one of our own timeouts ended the work.
			cause = context.DeadlineExceeded
		}
		result = status.FromContextError(cause)
	default:
		result = status.Newf(codes.Internal, "internal error; the registry's log has the cause under request %s", c.id)
	}
	if c.code = result.Code(); !converted && (c.code == codes.Internal || c.code == codes.Unavailable) {
		c.failure = err
	}
	// A token pasted into the wrong field would otherwise be quoted back.
	if token := string(c.caller.Token); len(token) >= 16 && strings.Contains(result.Message(), token) {
		result = status.New(result.Code(), strings.ReplaceAll(result.Message(), token, "[redacted]"))
	}
	return result
}

func describe(err *fault.Error) *status.Status {
	st := status.New(codeOfKind[err.Kind], strings.ToValidUTF8(err.Error(), "\uFFFD"))
	info := &errdetails.ErrorInfo{Domain: errorDomain, Reason: cmp.Or(err.Reason, codeName(st.Code()))}
	if err.File != "" {
		info.Metadata = map[string]string{"file": strings.ToValidUTF8(err.File, "\uFFFD"), "line": strconv.Itoa(err.Line)}
	}
	details := []protoadapt.MessageV1{info}
	if err.RetryAfter > 0 {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(err.RetryAfter)})
	}
	if detailed, err := st.WithDetails(details...); err == nil {
		return detailed
	}
	return st
}

func errPanic(value any) error { return fmt.Errorf("panic: %v\n%s", value, debug.Stack()) }

// HTTPStatus returns the HTTP status code for a gRPC status, and sets the headers that go with
// it.
func HTTPStatus(header http.Header, st *status.Status) int {
	httpStatus := runtime.HTTPStatusFromCode(st.Code())
	if st.Code() == codes.Unauthenticated && header.Get("WWW-Authenticate") == "" {
		header.Set("WWW-Authenticate", `Bearer realm="skillreg"`)
	}
	for _, detail := range st.Details() {
		switch d := detail.(type) {
		case *errdetails.RetryInfo:
			header.Set("Retry-After", strconv.Itoa(int(math.Ceil(d.GetRetryDelay().AsDuration().Seconds()))))
		case *errdetails.ErrorInfo:
			httpStatus = cmp.Or(httpStatusOfReason[d.GetReason()], httpStatus)
		}
	}
	return httpStatus
}

// httpStatusOfReason holds the failures for which HTTP has a more exact status than gRPC.
var httpStatusOfReason = map[string]int{
	"REQUEST_TOO_LARGE":  http.StatusRequestEntityTooLarge,
	"REQUEST_TOO_SLOW":   http.StatusRequestTimeout,
	"METHOD_NOT_ALLOWED": http.StatusMethodNotAllowed,
}

// WriteError answers with a failure, in Google's envelope.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	st := Status(r.Context(), err)
	var body struct {
		Error struct {
			Code    int               `json:"code"`
			Message string            `json:"message"`
			Status  string            `json:"status"`
			Details []json.RawMessage `json:"details,omitempty"`
		} `json:"error"`
	}
	body.Error.Code, body.Error.Message, body.Error.Status = HTTPStatus(w.Header(), st), st.Message(), codeName(st.Code())
	for _, detail := range st.Proto().GetDetails() {
		if text, err := protojson.Marshal(detail); err == nil {
			body.Error.Details = append(body.Error.Details, text)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "private, no-store")
	w.WriteHeader(body.Error.Code)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // It fails only if the caller has gone.
}
