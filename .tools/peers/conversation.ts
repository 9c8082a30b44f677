// A conversation through the client that generated-client.mjs generates beside a copy of this file.

import { createConversation, type Delta, getConversation, readTimeline, sendMessage, streamMessage } from "./clark";
import { client } from "./clark/client.gen";

export async function converse(token: string) {
  client.setConfig({ auth: (scheme) => (scheme.scheme === "bearer" ? token : undefined) });
  const created = await createConversation({ body: { title: "Generated" }, throwOnError: true });
  const path = { conversationId: created.data.conversationId };
  await sendMessage({ path, body: { text: "first" }, throwOnError: true });

  let streamed = "";
  const { stream } = await streamMessage({
    path,
    body: { text: "second" },
    sseMaxRetryAttempts: 1,
    onSseEvent: ({ event, data }) => {
      // OpenAPI 3.1 can type only the whole stream, which the generator takes for one event.
      if (event === "delta") streamed += (data as unknown as Delta).text;
    },
  });
  for await (const _ of stream);

  const timeline = await readTimeline({ path, throwOnError: true });
  const missing = await getConversation({ path: { conversationId: "none" } });
  return {
    said: timeline.data.messages.map((message) => `${message.role}: ${message.blocks[0]?.content}`),
    streamed,
    refusal: missing.error?.code,
  };
}
