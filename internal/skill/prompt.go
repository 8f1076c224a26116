package skill

import "strings"

const (
	// MaxSuggestions is the most skills that are suggested for one prompt.
	MaxSuggestions = 3
	// promptEnd is how many bytes of each end of a long prompt are kept. People put their
	// request before or after what they paste.
	promptEnd = 16 << 10
)

// CutPrompt returns as much of a user's prompt as a suggestion is made from, as valid UTF-8.
// Clients call it too, so that no prompt is too large to send.
func CutPrompt(prompt string) string {
	if len(prompt) > 2*promptEnd+1 {
		prompt = prompt[:promptEnd] + "\n" + prompt[len(prompt)-promptEnd:]
	}
	return strings.ToValidUTF8(prompt, "")
}
