// The admin page's requests.

/** Where the chat keeps the visitor's token, so that the two are the same person. */
const TOKEN = `chat-bridge${location.pathname.replace(/\/[^/]*$/, "")}/token`;

/** An API key is kept for as long as the page is open. */
let key = "";

export class NotAnAdmin extends Error {}

/** @param {string} given */
export function useKey(given) {
  key = given;
}

function token() {
  try {
    return localStorage.getItem(TOKEN);
  } catch {
    return null;
  }
}

/**
 * @param {string} path
 * @param {object} [body] Makes it a POST.
 */
async function request(path, body) {
  const headers = new Headers({ "content-type": "application/json" });
  const visitor = token();
  if (key) headers.set("authorization", `Bearer ${key}`);
  if (visitor) headers.set("x-visitor-token", visitor);
  const sending = fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), redirect: "manual" });
  const reply = await sending.catch(() => Promise.reject(new Error("The server cannot be reached.")));
  if (reply.ok) return reply;
  const { code, message } = await reply.json().catch(() => ({}));
  if (reply.status === 403) throw new NotAnAdmin(message ?? "The proxy refused the request.");
  if (reply.status === 401 || reply.type === "opaqueredirect") {
    throw new NotAnAdmin(`You are signed out. ${code ? "Sign in, or open the admin link." : "Reload the page to sign in."}`);
  }
  throw new Error(message ?? `The server answered with status ${reply.status}.`);
}

/**
 * @param {string} name
 * @param {Record<string, string>} [query]
 */
export const get = async (name, query) => (await request(`api/admin/${name}?${new URLSearchParams(query)}`)).json();

/**
 * @param {string} name
 * @param {object} body
 */
export const post = (name, body) => request(`api/admin/${name}`, body);

/**
 * Makes this browser's visitor an admin.
 * @param {string} linkKey
 */
export async function redeem(linkKey) {
  const reply = await (await post("link", { key: linkKey })).json();
  try {
    localStorage.setItem(TOKEN, reply.token);
  } catch {
    throw new Error("The admin link needs a browser that lets this site store data.");
  }
}

/**
 * A plain link could not carry the token or key.
 * @param {string} name
 * @param {string} path
 * @param {object} [body]
 */
export async function download(name, path, body) {
  const href = URL.createObjectURL(await (await request(path, body)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
