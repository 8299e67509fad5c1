import * as z from 'zod';
import { Caller, ConversationInfo, RunOptions } from '../shapes/conversation.ts';
import { method, nothing } from './define.ts';

const json = z.record(z.string(), z.unknown());
const token = z.int().describe("the caller's own number for a call");

export const mcpMethods = {
  'mcp.open': method(
    'Lets an outside agent use the terminal tools, in a conversation of kind `mcp` that runs until this connection closes.',
    {
      name: z.string().optional().describe('for a new conversation, or the name or id of an earlier one to take up'),
      workspace: z.string().optional().describe("default: the caller's directory"),
      options: RunOptions.pick({ mode: true, on_request: true }).optional(),
      caller: Caller,
    },
    z.object({
      conversation: ConversationInfo,
      tools: z.array(z.object({ name: z.string(), description: z.string(), parameters: json })),
    }),
  ),
  'mcp.call': method(
    "Calls a tool as the conversation's agent. Calls on one terminal take turns.",
    { token, name: z.string(), input: json },
    z.object({
      text: z.string(),
      error: z.boolean(),
      notices: z
        .array(z.string())
        .optional()
        .describe('what else the agent should know, such as that its shell is a new one'),
    }),
  ),
  'mcp.cancel': method('Withdraws a call, and interrupts the command that it waits on.', { token }, nothing),
};

const server = z.string().describe('the NAME of `[mcp.NAME]`');

export const mcpLoginMethods = {
  'mcp.servers': method(
    'The outside servers that have a URL, and so may have a sign-in.',
    { cwd: z.string().optional().describe("takes in that project's trusted ones") },
    z.array(
      z.object({ server, callback_port: z.int().nullable().describe('the port that its `redirect_uri` must have') }),
    ),
  ),
  'mcp.login': method(
    'Begins an OAuth sign-in to an outside server, which lasts as long as this connection.',
    { server, redirect_uri: z.url().describe('where the browser is sent afterwards'), caller: Caller },
    z.object({ url: z.string().describe('the page for the person to open') }),
  ),
  'mcp.authorize': method(
    "Completes this connection's sign-in, and stores the tokens. After a usage error, another address may be tried.",
    { address: z.string().describe('the whole address that the browser ended on') },
    nothing,
  ),
  'mcp.logout': method("Drops a server's tokens. Returns whether there were any.", { server }, z.boolean()),
};
