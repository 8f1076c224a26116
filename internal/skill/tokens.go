package skill

import "unicode/utf8"

// EstimateTokens guesses what text costs in a model's prompt: a token for
// every four ASCII characters, every two of other alphabets, and each CJK
// character or emoji. Models differ, so it is for budgeting only.
func EstimateTokens(text string) int {
	quarters := 0
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			quarters++
		case r < 0x2E80: // The CJK blocks start here.
			quarters += 2
		default:
			quarters += 4
		}
	}
	return (quarters + 3) / 4
}
