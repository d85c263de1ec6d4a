// Makes one call with the official client. It reads the call as JSON, and prints each chunk and the result as a line.

import { json } from "node:stream/consumers";
import OpenAI from "openai";

const { options, list, retrieve, body } = await json(process.stdin);
const client = new OpenAI(options);
const print = (line) => console.log(JSON.stringify(line));

try {
  if (list) {
    print((await client.models.list()).data);
  } else if (retrieve) {
    print(await client.models.retrieve(retrieve));
  } else if (body.stream) {
    print(await client.chat.completions.stream(body).on("chunk", print).finalChatCompletion());
  } else {
    print(await client.chat.completions.create(body));
  }
} catch (error) {
  const { status, code, param, message } = error;
  print({ error: error.constructor.name, status, code, param, message });
}
