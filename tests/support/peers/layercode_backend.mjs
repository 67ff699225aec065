// The desk on Layercode's official Node SDK. Like the official Next.js example, it verifies a re-serialised body.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const sdk = `${process.env.GYM_TEST_LAYERCODE_MODULES}/@layercode/node-server-sdk/dist/esm/index.js`;
const { streamResponse, verifySignature } = await import(sdk);
const names = new Map();

// As in desk.py, a line may hold the reply's fields.
async function obey(reply, stream, socket) {
  if (reply.tool) stream.data({ tool: reply.tool });
  stream.tts(reply.text ?? "");
  await setTimeout((reply.pause ?? 0) * 1000);
  if (reply.later) stream.tts(reply.later);
  if (reply.then === "error") throw new Error("The model is down");
  return reply.then === "drop" ? socket.end() : stream.end();
}

function answer(body, stream, socket) {
  const text = body.text;
  if (text.startsWith("Do ")) return obey(JSON.parse(text.slice(3)), stream, socket);
  if (text.startsWith("My name is ")) names.set(body.conversation_id, text.slice("My name is ".length));
  if (text === "Throw") throw new Error("The model is down");
  if (text === "Think forever") return;
  if (text === "Drop the line") return socket.end();
  if (text === "Tell a slow story") return stream.tts("Once upon a time there was a parcel");
  if (text === "Where is order 7?") stream.data({ tool: { name: "track", args: { order: 7 }, result: { late: false } } });
  if (text === "Echo") stream.data(body);
  const reply = {
    "": "Welcome to the desk.",
    "Who am I?": `You are ${names.get(body.conversation_id) ?? "nobody"}.`,
    "Where is order 7?": "It is on time.",
  }[text];
  for (const token of (reply ?? `You said: ${text}`).match(/.{1,7}/gu)) stream.tts(token);
  stream.end();
}

createServer(async (request, response) => {
  const body = await json(request);
  const signature = request.headers["layercode-signature"] ?? "";
  if (!verifySignature({ payload: JSON.stringify(body), signature, secret: process.env.SECRET })) {
    return response.writeHead(401).end("Unauthorized");
  }
  if (body.type === "session.end") return response.end("OK");
  const reply = streamResponse(body, async ({ stream }) => answer(body, stream, request.socket));
  response.writeHead(200, Object.fromEntries(reply.headers));
  for await (const chunk of reply.body) response.write(chunk);
  response.end();
}).listen(Number(process.argv[2]), "127.0.0.1");
