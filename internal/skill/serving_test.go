package skill

import (
	"fmt"
	"strings"
	"testing"
)

func TestServingInWords(t *testing.T) {
	active := func(current int, tags, sets []Way) Serving {
		return Serving{Name: "notes", State: Active, Current: current, Tags: tags, Sets: sets}
	}
	prod := Way{Name: "team.prod", Revision: 2, Standing: Quarantined}
	for _, c := range []struct {
		serving    Serving
		now, would string
	}{
		{active(3, nil, nil), "Agents that ask for notes get revision 3.", "Agents that ask for notes would get revision 3."},
		{
			active(1, []Way{{Name: "notes@a", Revision: 1, Standing: Available}, {Name: "notes@b", Revision: 3, Standing: Yanked}},
				[]Way{prod}),
			"Agents that ask for notes get revision 1. The tag notes@b gives revision 3, though it is yanked. " +
				"The tag notes@a gives revision 1. The set team.prod gives nothing, because revision 2 is quarantined.", "",
		},
		{
			Serving{Name: "notes", State: Draft, Current: 1, Sets: []Way{prod, {Name: "team.qa"}}},
			"Agents get nothing while the skill notes is a draft. The sets team.prod and team.qa give nothing.",
			"Agents would get nothing while the skill notes is a draft. The sets team.prod and team.qa would give nothing.",
		},
		{
			active(2, nil, []Way{{Name: "team.prod", Revision: 1, Standing: Available, OldName: "minutes", Follows: true}}),
			"Agents that ask for notes get revision 2. The set team.prod gives revision 1 under the old name minutes. " +
				"The set team.prod may move within seconds, by following a rule.", "",
		},
	} {
		if got := c.serving.Now(); got != c.now {
			t.Errorf("got %q, want %q", got, c.now)
		}
		if got := c.serving.Would(); c.would != "" && got != c.would {
			t.Errorf("got %q, want %q", got, c.would)
		}
	}
}

func TestALongAnswerIsCutAndKeepsWhatIsWithdrawn(t *testing.T) {
	s := Serving{Name: "notes", State: Active, Current: 1}
	for number := 1; number <= MaxTags; number++ {
		s.Tags = append(s.Tags, Way{Name: fmt.Sprint("notes@t", number), Revision: number, Standing: Available})
	}
	s.Tags[MaxTags-1].Standing = Quarantined
	got := s.Now()
	if len(got) > 400 || !strings.Contains(got, "notes@t100 gives nothing") || !strings.Contains(got, "Other tags have other revisions.") {
		t.Errorf("got %q", got)
	}
}
