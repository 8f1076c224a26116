package scan

import (
	"math/rand/v2"
	"testing"
)

func TestMayMentionMissesNothing(t *testing.T) {
	parts := []string{"a", "b2", "-", ":", "/", "`", "*", " ", "\t", "(", ")", ",", `"`, "É", "skill", "SKILL.md", "instructions.md"}
	rng, matches := rand.New(rand.NewPCG(1, 1)), 0
	for range 200_000 {
		line := ""
		for range 1 + rng.IntN(7) {
			line += parts[rng.IntN(len(parts))]
		}
		if mentionPattern.MatchString(line) {
			if matches++; !mayMention(line) {
				t.Fatalf("%q would be passed over", line)
			}
		}
	}
	if matches < 1000 {
		t.Errorf("only %d lines had a mention", matches)
	}
}
