// Package codingagents has only tests. They drive the real Claude Code, Codex, Gemini
// CLI, OpenCode and Copilot CLI, at the versions in testdata/package.json, against a real
// daemon and a scripted model. So they show what reaches a model and what its calls do,
// and not what a real model would choose.
package codingagents
