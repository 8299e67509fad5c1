import { yieldIfDue } from '../../base/yield.ts';
import type { StoredEntry } from '../../storage/entries.ts';
import type { Redactor } from '../core/redact.ts';
import type { Model, ToolSpec } from '../models/model.ts';

/**
 * A model whose every request passes the redactor, so that nothing depends on whoever made a text having done it.
 * Each part is redacted once and then sent as it was, which keeps the provider's cache and signatures valid.
 */
export function redacting(model: Model, redact: Redactor): Model {
  const entries = new WeakMap<StoredEntry, StoredEntry>();
  const tools = new WeakMap<ToolSpec, ToolSpec>();
  let system = { given: '', sent: '' };

  return {
    id: model.id,
    priced: model.priced,
    get context() {
      return model.context;
    },
    get surchargeFrom() {
      return model.surchargeFrom;
    },
    planAttachments: (transcript) => model.planAttachments(transcript),

    async respond(request, listener) {
      // A result was redacted as it was stored, just after a look at the secret files. Most steps add nothing else.
      const isNew = (entry: StoredEntry) => !entries.has(entry) && entry.type !== 'tool_result' && !isModels(entry);
      if (system.given !== request.system || request.transcript.some(isNew)) await redact.refresh();
      if (system.given !== request.system) system = { given: request.system, sent: redact(request.system) };
      const redacted = {
        system: system.sent,
        transcript: await onceEach(request.transcript, entries, (entry) => redactEntry(entry, redact)),
        tools: await onceEach(request.tools, tools, (tool) => redactTool(tool, redact)),
      };
      return model.respond({ ...request, ...redacted }, listener);
    },
  };
}

async function onceEach<T extends object>(items: readonly T[], done: WeakMap<T, T>, work: (item: T) => T) {
  const results: T[] = [];
  for (const item of items) {
    let result = done.get(item);
    if (!result) {
      await yieldIfDue();
      result = work(item);
      done.set(item, result);
    }
    results.push(result);
  }
  return results;
}

/** What a model wrote is left as it is. A person may hand over a new token on purpose, so only known ones go there. */
export function redactEntry(entry: StoredEntry, redact: Redactor): StoredEntry {
  if (isModels(entry)) return entry;
  if (entry.type !== 'user') return withText(entry, redact(entry.text));
  const expanded = entry.prepared?.text;
  if (expanded !== undefined) return { ...entry, prepared: { ...entry.prepared, text: redact(expanded) } };
  return withText(entry, redact.known(entry.text));
}

const isModels = ({ type }: StoredEntry) => type === 'assistant' || type === 'approval' || type === 'tool_call';

const withText = (entry: StoredEntry, text: string) => (text === entry.text ? entry : { ...entry, text });

function redactTool(tool: ToolSpec, redact: Redactor): ToolSpec {
  const json = JSON.stringify(tool);
  return redact(json) === json
    ? tool
    : JSON.parse(json, (_, value) => (typeof value === 'string' ? redact(value) : value));
}
