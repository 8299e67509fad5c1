import { merge } from '../../../base/tables.ts';

/** Merges `extra_body` into a request's JSON and replaces lone surrogates, for every wire API. */
export function finishBody(json: string, extra: Record<string, unknown> | undefined): string {
  return withoutLoneSurrogates(extra ? JSON.stringify(merge(JSON.parse(json), extra)) : json);
}

/** Half an emoji, left by cutting text, makes some providers refuse the whole request. JSON escapes only lone ones. */
function withoutLoneSurrogates(json: string): string {
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\(?:\\|ud[89a-f][\da-f]{2})/g, (found) => (found === '\\\\' ? found : '\ufffd'));
}
