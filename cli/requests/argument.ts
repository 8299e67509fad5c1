export const requestArgument = { type: 'string', describe: 'An id from `agt pending`, or the start of one' } as const;
