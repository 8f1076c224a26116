package registry

import (
	"context"
	"slices"
	"strings"
)

// ListOrigins lists, in order of name, the namespaces whose skills the caller
// finds through one: itself, and those that it includes however indirectly.
func (r *Registry) ListOrigins(ctx context.Context, c Caller, namespace string, page Page) (Listing[Namespace], error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return Listing[Namespace]{}, err
	}
	sc, err := v.scopeOrAll(namespace)
	if err != nil {
		return Listing[Namespace]{}, err
	}
	origins := make([]Namespace, len(sc.ids))
	for i, id := range sc.ids {
		origins[i] = v.describe(v.byID[id])
	}
	slices.SortFunc(origins, func(a, b Namespace) int { return strings.Compare(a.Name, b.Name) })
	return sortedPager("origins of "+namespace, origins, func(ns Namespace) string { return ns.Name }).page(r, page)
}
