package relay

import (
	"encoding/json"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	codeParseError    = -32700
	codeInternalError = -32603
)

// message is a JSON-RPC message, with the few parameters that a relay reads.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params,omitempty"`

	params struct {
		Name      string          `json:"name"`
		URI       string          `json:"uri"`
		RequestID json.RawMessage `json:"requestId"`
		Meta      struct {
			ProtocolVersion string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	}
}

func parse(line []byte) (*message, error) {
	m := new(message)
	if err := json.Unmarshal(line, m); err != nil {
		return nil, err
	}
	_ = json.Unmarshal(m.Params, &m.params) // Bad parameters are the registry's to refuse.
	return m, nil
}

// addLocalSkills adds names to the local_skills of a call to search_skills. It leaves
// malformed arguments as they are, for the registry to explain.
func (m *message) addLocalSkills(names []string) {
	var (
		params, arguments map[string]json.RawMessage
		given             []string
	)
	if json.Unmarshal(m.Params, &params) != nil || json.Unmarshal(params["arguments"], &arguments) != nil || arguments == nil {
		return
	}
	if own := arguments["local_skills"]; own != nil && json.Unmarshal(own, &given) != nil {
		return
	}
	names = slices.Concat(given, names)
	arguments["local_skills"] = encode(names[:min(len(names), skill.MaxLocalSkills)])
	params["arguments"] = encode(arguments)
	m.Params = encode(params)
}

func errorReply(id json.RawMessage, code int, text string) json.RawMessage {
	return encode(map[string]any{"jsonrpc": "2.0", "id": id, "error": map[string]any{"code": code, "message": text}})
}

func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value) // Text, and JSON that has been parsed, always marshal.
	return text
}
