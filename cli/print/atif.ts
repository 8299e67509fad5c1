// The Agent Trajectory Interchange Format, which Harbor reads. It refuses keys that it does not know.
import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { Entry, Usage } from '../../protocol/shapes/entry.ts';
import { version } from '../../protocol/version.ts';

interface Step {
  source: 'system' | 'user' | 'agent';
  message: string;
  timestamp: string;
  model_name?: string;
  reasoning_content?: string;
  metrics?: ReturnType<typeof metricsOf>;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: object }[];
  observation?: { results: { source_call_id: string; content: string }[] };
}

const metricsOf = ({ input, output, cached, cost }: Usage) => ({
  prompt_tokens: input,
  completion_tokens: output,
  cached_tokens: cached,
  cost_usd: cost ?? undefined,
});

function stepsOf(entries: Entry[]): Step[] {
  const steps: Step[] = [];
  const callers = new Map<number, Step>();
  for (const entry of entries) {
    const said = { message: entry.text, timestamp: new Date(entry.at).toISOString() };
    if (entry.type === 'user') steps.push({ source: 'user', ...said });
    else if (entry.type === 'summary' || (entry.type === 'notice' && entry.for_model))
      steps.push({ source: 'system', ...said });
    else if (entry.type === 'assistant') {
      steps.push({
        source: 'agent',
        ...said,
        model_name: entry.model,
        reasoning_content: entry.reasoning,
        metrics: entry.usage && metricsOf(entry.usage),
      });
    } else if (entry.type === 'tool_call') {
      // The calls of an MCP client follow no response.
      const step = steps.findLast(({ source }) => source === 'agent') ?? { source: 'agent', ...said, message: '' };
      if (!steps.includes(step)) steps.push(step);
      step.tool_calls = [
        ...(step.tool_calls ?? []),
        { tool_call_id: String(entry.id), function_name: entry.name, arguments: entry.input },
      ];
      callers.set(entry.id, step);
    } else if (entry.type === 'tool_result') {
      const step = callers.get(entry.call);
      if (step)
        step.observation = {
          results: [...(step.observation?.results ?? []), { source_call_id: String(entry.call), content: entry.text }],
        };
    }
  }
  return steps;
}

export function trajectoryOf({ id, model, usage }: ConversationInfo, entries: Entry[], delegates: object[]): object {
  const steps = stepsOf(entries).map((step, at) => ({ step_id: at + 1, ...step }));
  const totals = Object.entries(metricsOf(usage)).map(([name, value]) => [`total_${name}`, value]);
  return {
    schema_version: 'ATIF-v1.8',
    session_id: id,
    trajectory_id: id,
    agent: { name: 'agt', version, model_name: model },
    steps,
    final_metrics: { ...Object.fromEntries(totals), total_steps: steps.length },
    subagent_trajectories: delegates.length > 0 ? delegates : undefined,
  };
}
