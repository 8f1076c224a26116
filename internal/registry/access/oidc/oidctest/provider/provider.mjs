// An OpenID Connect provider on loopback. It prints its issuer, reads its
// settings as JSON from standard input, prints "ready", and exits when that
// input closes. It runs in the folder that holds its node_modules.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const entry = createRequire(`${process.cwd()}/`).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(entry));

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const input = createInterface({ input: process.stdin }).on("close", () => process.exit(0));
console.log(issuer);
const settings = JSON.parse((await once(input, "line"))[0]);

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [settings.clientSecret] },
  clients: [
    {
      client_id: settings.clientId,
      client_secret: settings.clientSecret,
      redirect_uris: [settings.redirectUri],
      grant_types: ["authorization_code", "client_credentials"],
    },
  ],
  // A person signs in under any name, and is in the one group of that name.
  claims: { openid: ["sub", "groups"] },
  conformIdTokenClaims: false,
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, groups: [id] }) }),
  // A job asks for the claims and lifetime that a CI service would give it.
  extraTokenClaims: (ctx) => JSON.parse(ctx.get("x-claims") || "{}"),
  ttl: { ClientCredentials: (ctx) => Number(ctx.get("x-lifetime")) },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "", accessTokenFormat: "jwt" }),
    },
  },
});

// The library's own sign-in page loads a remote font, so this one stands in.
async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = new URL(request.url, issuer).searchParams.get("login");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    response.end('<!doctype html><form><input name="login"><button type="submit">Sign in</button></form>');
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", (request, response) => {
  if (!request.url.startsWith("/interaction/")) return serve(request, response);
  return interact(request, response).catch((error) => response.writeHead(400).end(String(error)));
});
console.log("ready");
