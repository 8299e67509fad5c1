// Runs inside opencode, which passes it the config once all its layers are merged. There the last rule that matches wins.

const JUDGED = ['bash', 'edit', 'webfetch'];
/** opencode's own agents that must not edit. A rule for all agents would outrank that. */
const READERS = ['plan', 'explore'];

const tableOf = (rules = {}) => (typeof rules === 'string' ? { '*': rules } : rules);

const covers = (pattern, tool) =>
  new RegExp(
    `^${pattern
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*')}$`,
  ).test(tool);

/** The `[pattern, action]` pairs that a table of permissions has for a tool, in order. */
const rulesFor = (tool, table) =>
  Object.entries(table).flatMap(([name, rules]) => (covers(name, tool) ? Object.entries(tableOf(rules)) : []));

/** Makes these the tool's last rules, with `ask` for each `allow`. */
function tighten(table, tool, rules) {
  if (rules.length === 0) return;
  const last = rules.filter(([pattern], at) => rules.findLastIndex(([other]) => other === pattern) === at);
  delete table[tool];
  table[tool] = Object.fromEntries(last.map(([pattern, action]) => [pattern, action === 'allow' ? 'ask' : action]));
}

export const agt = async (_opencode, { keys, lockout, shell, asksToRead }) => ({
  config(config) {
    const common = tableOf(config.permission);
    config.permission = common;
    delete common[lockout];
    config.agent ??= {};
    if (rulesFor('edit', common).length === 0) {
      for (const name of READERS) {
        const agent = config.agent[name];
        config.agent[name] = { options: {}, ...agent, permission: { edit: 'deny', ...tableOf(agent?.permission) } };
      }
    }
    const agents = Object.values(config.agent).map((agent) =>
      Object.assign(agent, { permission: tableOf(agent.permission) }),
    );
    for (const table of [common, ...agents.map(({ permission }) => permission)]) {
      const first = table === common ? [['*', 'ask']] : [];
      for (const tool of asksToRead ? [...JUDGED, 'read'] : JUDGED)
        tighten(table, tool, [...first, ...rulesFor(tool, table)]);
      if (!shell) tighten(table, 'bash', [['*', 'deny']]);
    }
  },
  'shell.env'(_call, { env }) {
    for (const name of keys) env[name] = '';
  },
});
