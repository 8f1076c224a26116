package skill

import (
	"strings"
	"testing"
)

func TestCutPromptKeepsBothEnds(t *testing.T) {
	cut := CutPrompt("first" + strings.Repeat("语", promptEnd) + "\xfflast")
	if len(cut) > 2*promptEnd+1 || !strings.HasPrefix(cut, "first语") || !strings.HasSuffix(cut, "语last") || !strings.Contains(cut, "语\n语") {
		t.Errorf("got %d bytes: %.20q…", len(cut), cut)
	}
	if CutPrompt(cut) != cut {
		t.Error("the server cuts again what a client has cut")
	}
}
