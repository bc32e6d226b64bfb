// A real OIDC provider: `node oidc_provider.cjs PORT KEYS_JSON CLIENTS_JSON`. Each client is a subject with groups.
const { default: Provider } = require("oidc-provider");

const [port, keys, groups] = process.argv.slice(2).map((text) => JSON.parse(text));
const scope = "cloud:read cloud:write";
const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys },
  scopes: scope.split(" "),
  clients: Object.keys(groups).map((client_id) => ({
    client_id,
    client_secret: "secret",
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
  })),
  ttl: { ClientCredentials: 600 },
  extraTokenClaims: (context, token) => ({ groups: groups[token.clientId] }),
  features: {
    clientCredentials: { enabled: true },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (context, audience) => ({ scope, audience, accessTokenFormat: "jwt" }),
    },
  },
});
provider.listen(port, "127.0.0.1");
