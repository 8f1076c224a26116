// Written by skillctl hook install, which replaces any edit.
//
// OpenCode has no command hooks, so this passes its events to skillctl. It sends nothing
// anywhere until you have run skillctl hook install yourself, and it never fails a prompt.
import { execFile } from "node:child_process"

const [program, ...args] = "RUN_LINE".split(" ")

export const Skillreg = async ({ directory }) => {
  const run = (event, seconds = 5) =>
    new Promise((resolve) => {
      const child = execFile(program, args, { timeout: 1000 * seconds, windowsHide: true }, (_, out) => resolve(out))
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ cwd: directory, ...event }))
    })
      .then(JSON.parse)
      .catch(() => ({}))

  // The command that each session's next message was made from.
  const typed = new Map()

  await run({ hook_event_name: "SessionStart" }, 35)
  return {
    "command.execute.before": async ({ sessionID, command }) => void typed.set(sessionID, command),

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const command = typed.get(sessionID)
      typed.delete(sessionID)
      const written = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (written.length === 0) return
      const prompt = written.map((part) => part.text).join("\n")
      const answer = await run({ hook_event_name: "UserPromptSubmit", session_id: sessionID, prompt, command_name: command })
      const text = answer.hookSpecificOutput?.additionalContext
      // Parts are kept in the order of their IDs.
      if (text) parts.push({ id: parts.at(-1).id + "s", sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    "tool.execute.after": async ({ sessionID, tool, args }) => {
      if (tool === "skill") await run({ hook_event_name: "PostToolUse", session_id: sessionID, tool_name: tool, tool_input: args })
    },
  }
}
