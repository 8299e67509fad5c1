import type { Api } from '../../config/schema.ts';
import type { Adapter } from './adapter.ts';

/** Each brings its SDK along, so it is loaded on first use. */
const loaders: Record<Api, () => Promise<{ ask: Adapter }>> = {
  chat: () => import('./chat.ts'),
  responses: () => import('./responses.ts'),
  messages: () => import('./messages.ts'),
  gemini: () => import('./gemini.ts'),
  ollama: () => import('./ollama.ts'),
};

const loaded: Partial<Record<Api, Adapter>> = {};

export async function adapterFor(api: Api): Promise<Adapter> {
  loaded[api] ??= (await loaders[api]()).ask;
  return loaded[api];
}
