import * as z from 'zod';

/** One row of the method table. */
export const method = <Params extends z.ZodRawShape, Result extends z.ZodType>(
  doc: string,
  params: Params,
  result: Result,
) => ({ doc, params: z.strictObject(params), result });

/** One row of the event table. */
export const event = <Payload extends z.ZodRawShape>(doc: string, payload: Payload) => ({
  doc,
  payload: z.object(payload),
});

export const nothing = z.null();
