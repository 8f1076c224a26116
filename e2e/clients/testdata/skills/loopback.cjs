// Loaded before the skills command line, which knows several hosts of its own,
// so that a test reaches the registry and nothing else.
const registry = new URL(process.env.SKILLS_API_URL).origin;
const send = globalThis.fetch;
globalThis.fetch = (url, options) =>
  new URL(url).origin === registry ? send(url, options) : Promise.reject(new Error(`not the registry: ${url}`));
