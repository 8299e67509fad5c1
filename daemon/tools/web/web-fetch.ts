import * as z from 'zod';
import { AgtError } from '../../../base/errors.ts';
import { runJob } from '../../../system/jobs.ts';
import type { Scope } from '../../core/scope.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import type { Hosts } from '../../policy/hosts.ts';
import { shownWorkspace } from '../../sandbox/locate.ts';
import { defineTool, startOver, type Tool } from '../tool.ts';
import { download } from './download.ts';

/** In characters. As for a file, about 8,000 tokens. */
const PAGE = 32_000;
const MAX_ERROR_PAGE = 2000;
const MAX_URL_LENGTH = 8192;
const CONVERSION_MS = 20_000;

export function webFetchTool(hosts: Hosts): Tool {
  /** Each run's latest page, so that reading on fetches nothing, and its offsets hold. */
  const latest = new WeakMap<Scope, { url: string; text: string }>();

  return defineTool({
    name: 'web_fetch',
    effect: 'network',
    aliases: { tool: ['fetch', 'fetch_url'] },
    description: 'Read a web page as Markdown.',
    // Other harnesses have a second model answer a `prompt` about the page.
    translate: ({ prompt: _prompt, format: _format, ...input }) => ({ input }),
    input: z.object({ url: z.string().max(MAX_URL_LENGTH), offset: z.int().min(0).optional() }),
    async run({ url, offset = 0 }, call) {
      const known = offset > 0 ? latest.get(call.scope) : undefined;
      const text = known?.url === url ? known.text : await fetchText(hosts, url, call);
      latest.set(call.scope, { url, text });
      return pageAt(text, offset);
    },
    recover: startOver,
  });
}

async function fetchText(hosts: Hosts, given: string, call: ToolCall): Promise<string> {
  const { scope, stopped } = call;
  const address = given.trim().replace(/^(?![a-z][a-z\d+.-]*:\/\/)/i, 'https://');
  if (!URL.canParse(address)) throw new AgtError(`"${given}" is not a URL. Give one that begins with https://.`);
  const first = new URL(address);
  const cwd = shownWorkspace(scope.conversation);
  const admit = (url: URL) => hosts.route(scope, url, { call, cwd, what: `web_fetch of ${url.href}`, ended: stopped });
  const { url, status, type, bytes, isCut } = await download(first, scope.env, admit, stopped);
  const timeout = AbortSignal.timeout(CONVERSION_MS);
  const text = await runJob('pageText', [bytes, type, url.href], AbortSignal.any([stopped, timeout])).catch((error) => {
    throw timeout.aborted ? new AgtError(`${url.href} is too intricate to read. Download it with a command.`) : error;
  });
  if (status >= 400)
    throw new AgtError(`${url.href} answered with status ${status}.\n${scope.redact(text).slice(0, MAX_ERROR_PAGE)}`);
  const parts = [
    url !== first && `[Redirected to ${url.href}]`,
    text.trim() || '[The page has no text.]',
    isCut && '[The page was cut at 5 MB.]',
  ];
  // Redacted whole, so that no page ends in half a secret.
  return scope.redact(parts.filter(Boolean).join('\n'));
}

function pageAt(text: string, offset: number): string {
  if (offset >= text.length) throw new AgtError(`The page has only ${text.length} characters. Use a smaller offset.`);
  if (text.length - offset <= PAGE) return text.slice(offset);
  const lineEnd = text.lastIndexOf('\n', offset + PAGE) + 1;
  const end = lineEnd > offset + PAGE / 2 ? lineEnd : offset + PAGE;
  return `${text.slice(offset, end).trimEnd()}\n[characters ${offset} to ${end} of ${text.length}; continue with offset ${end}]`;
}
