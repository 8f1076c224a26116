// Runs an ADK agent against the registry, with a script in place of a model.
// Takes the registry's URL and a reader's token from SKILLREG_URL and SKILLREG_TOKEN.
import assert from "node:assert/strict";
import { BaseLlm, GCPSkillRegistry, InMemoryRunner, LlmAgent, SkillToolset } from "@google/adk";
import { ApiClient } from "@google/genai/vertex_internal";

// The public Client always looks for Google's default credentials, so the
// registry is given the one thing that it takes from a Client.
const apiClient = new ApiClient({
  vertexai: true,
  project: "payments",
  location: "global",
  httpOptions: { baseUrl: process.env.SKILLREG_URL },
  auth: {
    async addAuthHeaders(headers) {
      headers.set("Authorization", `Bearer ${process.env.SKILLREG_TOKEN}`);
    },
  },
});
const registry = new GCPSkillRegistry({ client: { apiClient } });

const calls = [
  { name: "search_skills", args: { query: "file an expense report for my receipts" } },
  { name: "load_skill", args: { name: "expense-report" } },
  { name: "load_skill_resource", args: { skill_name: "expense-report", path: "references/rates.md" } },
  { name: "load_skill", args: { name: "untidy-ledger" } },
];

class ScriptedModel extends BaseLlm {
  async *generateContentAsync() {
    const functionCall = calls.shift();
    yield { content: { role: "model", parts: [functionCall ? { functionCall } : { text: "Done." }] } };
  }
}

const agent = new LlmAgent({
  name: "clerk",
  model: new ScriptedModel({ model: "scripted" }),
  tools: [new SkillToolset([], { registry })],
});
const runner = new InMemoryRunner({ agent, appName: "test" });
const session = await runner.sessionService.createSession({ appName: "test", userId: "user" });
const newMessage = { role: "user", parts: [{ text: "Go." }] };
const results = [];
for await (const event of runner.runAsync({ userId: "user", sessionId: session.id, newMessage })) {
  results.push(...(event.content?.parts ?? []).flatMap((part) => part.functionResponse?.response ?? []));
}

const [found, loaded, resource, untidy] = results;
assert.equal(Object.values(found).flat()[0].name, "expense-report");
assert.equal(loaded.instructions, "Add up the receipts.");
assert.equal(resource.content, "Meals: 40 a day.\n");
assert.equal(untidy.instructions, "Match each entry.");
assert.match(untidy.frontmatter.description, /--- and/);

// A blank query lists instead, and the client checks none of what comes back.
const listed = await registry.searchSkills(" ");
assert.deepEqual(
  listed.map((skill) => skill.name),
  ["expense-report", "house-style", "travel-policy", "untidy-ledger"],
);
await assert.rejects(registry.getSkill("no-such-skill"), /NOT_FOUND/);
console.log("passed");
