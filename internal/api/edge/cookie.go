package edge

import (
	"context"

	"github.com/skillreg/skillreg/internal/registry"
)

// UseToken makes token the request's credential, for a door that keeps it in a
// cookie. Call it before reading the body, which is admitted by who sends it.
func UseToken(ctx context.Context, token registry.Secret) { callOf(ctx).caller.Token = token }
