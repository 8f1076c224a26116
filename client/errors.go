package client

import (
	"encoding/json"
	"fmt"
	"net/http"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	spb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"
)

// Reason returns the registry's stable name for the cause of err, such as
// "QUARANTINED", or "" if it gave none.
func Reason(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason()
		}
	}
	return ""
}

// callError is a gRPC status that prints as its message alone and keeps its
// cause, so that errors.Is finds a cancelled context.
type callError struct {
	status *status.Status
	cause  error
}

func (e *callError) Error() string              { return e.status.Message() }
func (e *callError) GRPCStatus() *status.Status { return e.status }
func (e *callError) Unwrap() error              { return e.cause }

func failed(c codes.Code, cause error) error {
	return &callError{status: status.New(c, cause.Error()), cause: cause}
}

func failedf(c codes.Code, format string, args ...any) error {
	return failed(c, fmt.Errorf(format, args...))
}

// failure decodes an unsuccessful reply.
func (r *reply) failure() error {
	var envelope struct {
		Error struct {
			Message string            `json:"message"`
			Status  string            `json:"status"`
			Details []json.RawMessage `json:"details"`
		} `json:"error"`
	}
	if json.Unmarshal(r.body, &envelope) != nil || code.Code_value[envelope.Error.Status] == 0 {
		return failedf(foreignCode(r.status), "HTTP %d %s from %s is not a registry's reply; check the URL and any proxy",
			r.status, http.StatusText(r.status), r.host)
	}
	decoded := &spb.Status{Code: code.Code_value[envelope.Error.Status], Message: envelope.Error.Message}
	for _, raw := range envelope.Error.Details {
		// A newer registry may add details of types that this program lacks.
		if detail := new(anypb.Any); lenient.Unmarshal(raw, detail) == nil {
			decoded.Details = append(decoded.Details, detail)
		}
	}
	return &callError{status: status.FromProto(decoded)}
}

// foreignCode returns the gRPC code for a reply from a proxy or from some other server. Such a
// 404 is not NotFound, which callers take to mean that a skill is gone.
func foreignCode(httpStatus int) codes.Code {
	switch {
	case httpStatus == http.StatusUnauthorized:
		return codes.Unauthenticated
	case httpStatus == http.StatusForbidden:
		return codes.PermissionDenied
	case httpStatus == http.StatusTooManyRequests, httpStatus == http.StatusRequestEntityTooLarge:
		return codes.ResourceExhausted
	case httpStatus >= http.StatusInternalServerError:
		return codes.Unavailable
	}
	return codes.Unknown
}
