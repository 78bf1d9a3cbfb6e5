// Requests to the server, and the ways they fail.

/** The server understood and said no, so asking again would not help. */
export class Refused extends Error {}

let csrfToken = document.querySelector("meta[name=csrf-token]").content;

/** A proxy's own error page says nothing of whether a label is sound. */
const isOurs = (response) => response.headers.get("Content-Type")?.startsWith("text/plain");

export async function request(url, options = {}) {
  const response = await fetch(url, { redirect: "manual", ...options }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 400 && isOurs(response)) throw new Refused(await response.text());
  if (response.status === 503 && isOurs(response)) throw new Error(await response.text());
  if (response.status === 403 || response.type === "opaqueredirect") {
    await renewToken();
    throw new Error("You are signed out. Open the server’s sign-in link in another tab.");
  }
  throw new Error(`The server answered with error ${response.status}.`);
}

export async function post(url, body) {
  const response = await request(url, {
    method: "POST",
    headers: { "X-CSRFToken": csrfToken },
    body: body instanceof FormData ? body : JSON.stringify(body),
    keepalive: !(body instanceof FormData),
  });
  return response.json();
}

/** Signing in again, in any tab, changes the token. */
async function renewToken() {
  const page = new DOMParser().parseFromString(await (await fetch("/")).text(), "text/html");
  csrfToken = page.querySelector("meta[name=csrf-token]")?.content ?? csrfToken;
}
