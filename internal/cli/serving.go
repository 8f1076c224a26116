package cli

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// serving returns the registry's answer to "what do agents get?". It follows a call that has worked, so
// a failure is only a remark. It returns nil then, and for a skill that has been deleted.
func (a *app) serving(ctx context.Context, request *pb.GetServingRequest) *pb.Serving {
	c, _ := a.connect() // It has just worked.
	serving, err := c.API().GetServing(ctx, request)
	if err != nil && status.Code(err) != codes.NotFound {
		a.notef("Could not ask what agents get: %v", err)
	}
	return serving
}

// showServing says what agents get of a skill, and returns that answer, or nil if there is none.
func (a *app) showServing(ctx context.Context, namespace, name string) *pb.Serving {
	serving := a.serving(ctx, &pb.GetServingRequest{Namespace: namespace, Name: name})
	if serving != nil {
		a.linef("%s", serving.Summary)
	}
	return serving
}

// showHowToMakeCurrent gives the next step for a restored revision, if agents still get an earlier one.
func (a *app) showHowToMakeCurrent(namespace, name string, restored int32, serving *pb.Serving) {
	if current := serving.GetRevision(); 0 < current && current < restored {
		a.linef("To make it current again, run: skillctl rollback -n %s %s@%d", namespace, name, restored)
	}
}

// showServingWithout says what agents would get if a revision were quarantined.
func (a *app) showServingWithout(ctx context.Context, namespace, name string, revision int32) {
	request := &pb.GetServingRequest{Namespace: namespace, Name: name, WithoutRevision: number(revision)}
	if serving := a.serving(ctx, request); serving != nil {
		a.linef("%s", serving.Summary)
	}
}

// showHowToFindHolders follows a quarantine, which does not take back the copies that machines have.
func (a *app) showHowToFindHolders(ctx context.Context, namespace, ref string) {
	c, _ := a.connect() // It has just worked.
	switch ns, err := c.API().GetNamespace(ctx, &pb.GetNamespaceRequest{Namespace: namespace}); {
	case err != nil: // This is only advice.
	case ns.RecordAccess:
		a.linef("To see who still has it: skillctl holders -n %s %s", ns.Name, ref)
	default:
		a.linef("There is no record of who has it. To start one: skillctl namespace edit %s --record-access", ns.Name)
	}
}
