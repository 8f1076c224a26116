// Package agents holds the short Python examples, so that the console offers the very
// files that the tests run.
package agents

import _ "embed" // For the examples.

// Example is a whole Python program. It makes its client once, with no arguments, as
// skillreg.Client(), skillreg.AsyncClient() or skillreg.Registry(), and it imports sys.
type Example struct{ Title, Source string }

var (
	//go:embed python/adk_agent.py
	adk string
	//go:embed python/claude_agent.py
	claude string
	//go:embed python/deep_agent.py
	deepagents string
	//go:embed python/langchain_agent.py
	langChain string
	//go:embed python/microsoft_agent.py
	microsoft string
	//go:embed python/openai_agent.py
	openAI string
	//go:embed python/plain_client.py
	plain string
	//go:embed python/pydantic_ai_agent.py
	pydanticAI string
)

// Python returns an example for each framework, and last one that needs none.
func Python() []Example {
	return []Example{
		{"ADK", adk},
		{"Claude Agent SDK", claude},
		{"deepagents", deepagents},
		{"LangChain", langChain},
		{"Microsoft Agent Framework", microsoft},
		{"OpenAI Agents SDK", openAI},
		{"Pydantic AI", pydanticAI},
		{"No framework", plain},
	}
}
