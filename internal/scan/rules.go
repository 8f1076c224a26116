package scan

import "github.com/skillreg/skillreg/internal/skill"

// Rules returns the name of every rule that can produce a finding.
func Rules() []string {
	return []string{
		credentialRule.name, hiddenRule.name, downloadRule.name, executableRule.name, archiveRule.name, disguisedRule.name,
		skill.SignatureRule,
	}
}
