package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxListedLabels is how many labels [Service.CommonLabels] returns at most.
const maxListedLabels = 200

// LabelCount is a label, and how many skills have it.
type LabelCount struct {
	skill.Label
	Count int
}

// CommonLabels lists the labels of the skills that a scope, or "-", serves to the caller, the
// commonest first. more is set if rarer ones are left out.
func (sv *Service) CommonLabels(ctx context.Context, c access.Caller, namespace string) (labels []LabelCount, more bool, err error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return nil, false, err
	}
	sc, err := v.ScopeOrAll(namespace)
	if err != nil {
		return nil, false, err
	}
	index, err := sv.finder.IndexOf(ctx, v.Head, sc.Set)
	if err != nil {
		return nil, false, err
	}
	order := func(a, b LabelCount) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Key, b.Key), strings.Compare(a.Value, b.Value))
	}
	counts := index.Labels(ServedIn(sc))
	// Only the best are kept in order, since every skill may have labels of its own.
	for label, n := range counts {
		if at, _ := slices.BinarySearchFunc(labels, LabelCount{label, n}, order); at < maxListedLabels {
			labels = slices.Insert(labels[:min(len(labels), maxListedLabels-1)], at, LabelCount{label, n})
		}
	}
	return labels, len(counts) > len(labels), nil
}
