export const terminalArgument = {
  type: 'string',
  demandOption: true,
  describe: 'A terminal of your own, a conversation (its main), or ID:NAME',
} as const;
