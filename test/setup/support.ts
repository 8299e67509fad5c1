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
