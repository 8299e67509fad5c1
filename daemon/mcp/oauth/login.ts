import { randomUUID } from 'node:crypto';
import {
  type AuthOptions,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  type StoredOAuthClientInformation,
} from '@modelcontextprotocol/client';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, messageOf, UsageError } from '../../../base/errors.ts';
import { expand } from '../../config/variables.ts';
import type { Definition } from '../definitions.ts';
import { authFetch } from '../fetch.ts';
import { type HttpSettings, settingsOf } from '../settings.ts';
import { grantOf, type SignIns } from './sign-ins.ts';

/** Enough for an authorization server's reason, and not for a whole error page. */
const MAX_REASON = 300;

/** A sign-in that waits for the person. Nothing is stored until it succeeds, so an earlier one lasts until then. */
export interface Login {
  /** The page at which the person agrees. */
  url: string;
  /** Takes the address that the browser was sent on to. After a `UsageError`, another address may be tried. */
  finish(address: string): Promise<void>;
}

/** What the SDK learns in the course of a login. */
interface Progress {
  discovery?: OAuthDiscoveryState;
  client?: StoredOAuthClientInformation;
  resource?: string;
  verifier?: string;
  page?: URL;
  tokens?: OAuthTokens;
}

export async function beginLogin(
  definition: Definition,
  redirectUrl: string,
  env: Environment,
  signIns: SignIns,
): Promise<Login> {
  const { name, written, origin } = definition;
  if (written.command?.length)
    throw new UsageError(
      `"${name}" is a program, and only a server with a url has a sign-in. Give it its token in \`env\`, under ${origin}.`,
    );
  if (Object.keys(written.headers ?? {}).some((header) => /^authorization$/i.test(header))) {
    throw new UsageError(
      `"${name}" has an Authorization header, which is sent in place of a sign-in. Remove it from ${origin}.`,
    );
  }
  const earlier = signIns.get(name);
  const state = randomUUID();
  const progress: Progress = {};
  const provider = providerFor(progress, redirectUrl, state);
  const failure = (error: unknown, fix: string) =>
    new AgtError({
      problem: `Cannot sign in to "${name}": ${messageOf(error).slice(0, MAX_REASON).replace(/\.$/, '')}`,
      fix,
    });

  async function begin() {
    const settings = settingsOf(definition, env, '/') as HttpSettings;
    const { client_id, client_secret, scope } = written.oauth ?? {};
    if (client_id)
      progress.client = {
        client_id: expand(client_id, env),
        client_secret: client_secret && expand(client_secret, env),
      };
    const fetchFn = authFetch(env);
    const challenge = await challengeOf(settings, fetchFn);
    const options: AuthOptions = {
      serverUrl: settings.url,
      resourceMetadataUrl: challenge.resourceMetadataUrl,
      scope: scope ?? computeScopeUnion(challenge.scope, earlier?.url === settings.url ? earlier.scope : undefined),
      fetchFn,
    };
    await auth(provider, options);
    // The CLI hands this address to another program.
    if (!progress.page || !/^https?:$/.test(progress.page.protocol))
      throw new Error('its sign-in page is not a web page');
    return { options, page: progress.page };
  }

  const { options, page } = await begin().catch((error) => {
    const mayNeedClient = progress.discovery?.authorizationServerMetadata && !progress.client;
    throw failure(
      error,
      mayNeedClient
        ? `If it registers no clients by itself, set oauth.client_id under ${origin}.`
        : `Check ${origin}, and that the server offers OAuth.`,
    );
  });

  async function finish(address: string): Promise<void> {
    const answer = URL.canParse(address.trim()) ? new URL(address.trim()).searchParams : undefined;
    if (answer?.get('state') !== state) {
      throw new UsageError(
        `That is not the address that this sign-in ends on. Copy all of it: it begins with ${redirectUrl}.`,
      );
    }
    const again = `Run \`agt login mcp:${name}\` to try again.`;
    const authorizationCode = answer.get('code');
    if (!authorizationCode)
      throw failure(answer.get('error_description') ?? answer.get('error') ?? 'it gave no code', again);
    await auth(provider, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined }).catch((error) => {
      throw failure(error, again);
    });
    const { discovery, client, resource, tokens } = progress;
    if (!discovery || !client || !tokens) throw failure('it gave no token', again);
    signIns.save(name, {
      url: String(options.serverUrl),
      issuer: discovery.authorizationServerUrl,
      metadata: discovery.authorizationServerMetadata,
      resource,
      clientId: client.client_id,
      clientSecret: client.client_secret,
      authMethod: 'token_endpoint_auth_method' in client ? client.token_endpoint_auth_method : undefined,
      scope: tokens.scope || (page.searchParams.get('scope') ?? undefined),
      ...grantOf(tokens),
    });
  }
  return { url: page.href, finish };
}

/** A server's 401 says where its authorization server is described, and which scope it wants. */
async function challengeOf({ url, headers }: HttpSettings, fetch: FetchLike) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
  });
  await response.text();
  return extractWWWAuthenticateParams(response);
}

function providerFor(progress: Progress, redirectUrl: string, state: string): OAuthClientProvider {
  const keep =
    <K extends keyof Progress>(key: K) =>
    (value: Progress[K]) => {
      progress[key] = value;
    };
  return {
    redirectUrl,
    clientMetadata: {
      client_name: 'agt',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    // Its warnings quote the server, and would go to the daemon's log.
    sdkLogger: {},
    state: () => state,
    discoveryState: () => progress.discovery,
    saveDiscoveryState: keep('discovery'),
    clientInformation: () => progress.client,
    saveClientInformation: keep('client'),
    saveResourceUrl: keep('resource'),
    codeVerifier: () => progress.verifier ?? '',
    saveCodeVerifier: keep('verifier'),
    redirectToAuthorization: keep('page'),
    tokens: () => undefined,
    saveTokens: keep('tokens'),
  };
}
