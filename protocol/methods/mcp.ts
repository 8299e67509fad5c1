export const mcpMethods = {};
