package daemon_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/manual"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const metricsIntroduction = `# Metrics

The daemon serves these Prometheus metrics at ` + "`/metrics`" + `, beside the standard ones for Go and the process.
[Monitor the registry](../guides/monitor-the-registry.md) says which of them to alert on.

No label holds a namespace, skill, principal or path. The numbers of reviews, sources and webhook deliveries
are for the whole registry, so take their maximum over replicas and not their sum.

| Metric | Type | Labels | Meaning |
|---|---|---|---|
`

var (
	// metricFamily matches a metric's help, its type, and the labels of its first sample.
	metricFamily = regexp.MustCompile(`(?m)^# HELP (skillreg_\w+) (.*)\n# TYPE \w+ (\w+)\n\w+(\{.*\})?`)
	metricLabel  = regexp.MustCompile(`(\w+)="`)
)

func TestGenerated(t *testing.T) {
	t.Parallel()
	// A metric with labels shows only once it has a sample, so the daemon must do each kind of work first.
	s := rt.New(t)
	s.Publish(t, skill.DefaultNamespace, "tea", "Brews a pot of tea.", "Boil the water.")
	const request = "brew a pot of tea"
	rt.Call(s.Client.SearchSkills(s.Admin(t), &pb.SearchSkillsRequest{Namespace: skill.DefaultNamespace, Query: request})).OK(t)
	rt.Call(s.Client.SuggestSkills(s.Admin(t), &pb.SuggestSkillsRequest{Namespace: skill.DefaultNamespace, Prompt: request})).OK(t)

	var rows strings.Builder
	for _, family := range metricFamily.FindAllStringSubmatch(s.HTTP(t, "GET", "/metrics", "", "").Body, -1) {
		var labels []string
		for _, label := range metricLabel.FindAllStringSubmatch(family[4], -1) {
			labels = append(labels, "`"+label[1]+"`")
		}
		labels = slices.DeleteFunc(labels, func(label string) bool { return label == "`le`" }) // It names a histogram's bucket.
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s |\n", family[1], family[3], strings.Join(labels, ", "), manual.Cell(family[2]))
	}
	manual.CheckPage(t, "../../docs/reference/metrics.md", metricsIntroduction+rows.String())
}
