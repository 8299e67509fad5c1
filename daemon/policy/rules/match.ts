export async function matchRules(text: string) {
  return (rules: string[]) => rules.filter((rule) => text.includes(rule)).map((rule) => ({ rule, command: text }))[0];
}
