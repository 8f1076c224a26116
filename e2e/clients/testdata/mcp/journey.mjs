// Drives a registry with the official TypeScript client, and prints what it saw.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { SKILLREG_URL, SKILLREG_TOKEN, SKILLCTL, PROTOCOL } = process.env;
const transport = SKILLCTL
  ? new StdioClientTransport({ command: SKILLCTL, args: ["mcp", "--namespace", "team"], env: process.env })
  : new StreamableHTTPClientTransport(new URL("/mcp?namespace=team", SKILLREG_URL), {
      requestInit: { headers: { Authorization: `Bearer ${SKILLREG_TOKEN}` } },
    });
const mode = PROTOCOL === "2026-07-28" ? { pin: PROTOCOL } : "legacy";
const client = new Client({ name: "journey", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport);

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(result.content[0].text);
  return result;
}

const { tools } = await client.listTools();
const found = await call("search_skills", { query: "complete a pdf form" });
const loaded = await call("load_skill", { name: found.structuredContent.results[0].name });
const about = JSON.parse(loaded.content[1].text);
const file = await call("load_skill_resource", { name: about.name, path: "references/c# & 100%.md" });

// read() throws unless size, digest and frontmatter all match the entry.
const extension = new SkillsClient(client);
const { skills } = await extension.list();
const { skill: unpinned } = await extension.get("skill://team/pdf-forms/SKILL.md");
const { skill: named } = await extension.get(about.uri);
const verified = {};
for (const skill of [...skills, unpinned, named]) {
  for (const { uri } of skill.resources) {
    const read = await extension.read(skill, uri);
    if (read.verified) verified[uri] = Buffer.from(read.bytes).toString("base64");
  }
}
const folder = await extension.readDirectory("skill://team/pdf-forms");
const miss = await extension.get("skill://team/absent/SKILL.md").catch((error) => error.code);

console.log(
  JSON.stringify({
    protocol: client.getNegotiatedProtocolVersion(),
    tools: tools.map((tool) => tool.name).sort(),
    instructions: loaded.content[0].text,
    file: file.content[0].text,
    listed: skills.length,
    verified,
    folder: folder.resources.map((child) => `${child.name} ${child.mimeType}`),
    miss,
  }),
);
await client.close();
