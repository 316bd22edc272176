// npm's oidc-provider on loopback. A test steers it through a JSON file, which is read on every request.
// Arguments: the node_modules folder, and that file. Prints the issuer.
import { generateKeyPairSync, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [modules, stateFile] = process.argv.slice(2);
const { Provider } = await import(pathToFileURL(`${modules}/oidc-provider/lib/index.js`));
const state = () => JSON.parse(readFileSync(stateFile, "utf8"));
const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const encoded = (fields) => Buffer.from(JSON.stringify(fields)).toString("base64url");

function forged(token, key, { claims = {}, header = {}, otherKey = false }) {
  const [oldHeader, oldClaims] = token.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
  const signed = `${encoded({ ...oldHeader, ...header })}.${encoded({ ...oldClaims, ...claims })}`;
  const signature = header.alg === "none" ? "" : sign("sha256", Buffer.from(signed), otherKey ? newKey() : key);
  return `${signed}.${signature.toString("base64url")}`;
}

function newProvider(issuer, { kid, redirect }) {
  const key = newKey();
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: "cairn",
        client_secret: "a+test/secret",
        redirect_uris: [redirect],
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    rotateRefreshToken: true,
    issueRefreshToken: (_, client, code) => code.scopes.has("offline_access") && !state().noRefreshTokens,
    jwks: { keys: [{ ...key.export({ format: "jwk" }), kid }] },
    cookies: { keys: ["for tests"] },
    claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["preferred_username", "groups"] },
    findAccount: (_, sub) => state().accounts[sub] && { accountId: sub, claims: () => ({ sub, ...state().accounts[sub] }) },
    pkce: { required: () => true },
    // Its own pages load a font from the internet.
    features: { devInteractions: { enabled: false } },
    renderError: (context, error) => (context.body = error),
  });
  provider.use(async (context, next) => {
    const trouble = context.path === "/token" && state().tokenTrouble;
    if (trouble?.status) return Object.assign(context, trouble);
    await next();
    if (trouble === "lost answer") return context.req.socket.destroy();
    if (context.body?.id_token && state().forgery) context.body.id_token = forged(context.body.id_token, key, state().forgery);
  });
  return { kid, provider, answer: provider.callback() };
}

async function signIn(provider, request, response) {
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form method="post"><input name="account" aria-label="Account"><button>Continue</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: "cairn" });
  grant.addOIDCScope("openid email profile offline_access");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

let current, issuer;
const server = createServer((request, response) => {
  const now = state();
  if (now.down) return request.socket.destroy();
  if (current?.kid !== now.kid) current = newProvider(issuer, now);
  return request.url.startsWith("/interaction/") ? signIn(current.provider, request, response) : current.answer(request, response);
});
// Another host name than Cairn's, so that a browser treats the two as different sites.
server.listen(0, "127.0.0.1", () => console.log((issuer = `http://localhost:${server.address().port}`)));
