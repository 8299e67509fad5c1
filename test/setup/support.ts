export const skill = (name, description = `Does ${name}`, body = `BODY-${name}`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

/** A hooks file, from `{ 'Event' or 'Event matcher': command or handler }`. */
export function hooks(table) {
  const events = {};
  for (const [key, handler] of Object.entries(table)) {
    const [event, matcher] = key.split(' ');
    const entry = { type: 'command', ...(typeof handler === 'string' ? { command: handler } : handler) };
    events[event] = [...(events[event] ?? []), { matcher, hooks: [entry] }];
  }
  return JSON.stringify({ hooks: events }, null, 2);
}

export const OWN_HOOKS = '../agt/hooks.json';

export const says = (hookSpecificOutput) => `echo '${JSON.stringify({ hookSpecificOutput })}'`;
export const allows = says({ permissionDecision: 'allow', decision: { behavior: 'allow' } });

export const noticesIn = (entries, kind) =>
  entries.filter((entry) => entry.type === 'notice' && entry.kind === kind).map(({ text }) => text);

/** An MCP server with one tool, which says whether it could write outside the workspace. */
export const SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const reach = () => { try { require('fs').accessSync('/var/tmp', 2); return 'free'; } catch { return 'confined'; } };
  const result = method === 'initialize' ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } }
    : method === 'tools/list' ? { tools: [{ name: 'look', inputSchema: { type: 'object' } }] }
    : { content: [{ type: 'text', text: process.env.WORD + ' ' + reach() }] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;
