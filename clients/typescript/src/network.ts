// Sends one HTTP request: with node:http where there is that, and otherwise with fetch. In Node.js,
// fetch would cost a busy worker more than all the rest of this library.

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface Incoming {
  status: number;
  retryAfter?: string | null;

  /** The body, in pieces. It throws if it is cut short. */
  text: AsyncIterable<string>;
}

/** What this file uses of Node.js, so that the library builds without its types. */
interface NodeHttp {
  request(
    url: string,
    options: object,
    onResponse: (response: NodeResponse) => void,
  ): { on(event: "error", listener: (error: Error) => void): { end(body?: string): void } };
}

interface NodeResponse {
  statusCode: number;
  headers: Record<string, string | undefined>;
  setEncoding(encoding: "utf8"): AsyncIterable<string>;
}

declare const process: { getBuiltinModule?(name: string): NodeHttp } | undefined;

/** It follows no redirect, which could turn a write into a GET. */
export function send(url: string, request: Outgoing): Promise<Incoming> {
  const name = url.startsWith("https:") ? "node:https" : "node:http";
  const http = typeof process === "undefined" ? undefined : process.getBuiltinModule?.(name);
  return http ? sendWithNode(http, url, request) : sendWithFetch(url, request);
}

function sendWithNode(http: NodeHttp, url: string, { body, ...options }: Outgoing) {
  return new Promise<Incoming>((resolve, reject) => {
    const onResponse = (response: NodeResponse) =>
      resolve({
        status: response.statusCode,
        retryAfter: response.headers["retry-after"],
        text: response.setEncoding("utf8"),
      });
    http.request(url, options, onResponse).on("error", reject).end(body);
  });
}

async function sendWithFetch(url: string, request: Outgoing): Promise<Incoming> {
  const { status, headers, body } = await fetch(url, { ...request, redirect: "manual" });
  return { status, retryAfter: headers.get("retry-after"), text: decode(body) };
}

async function* decode(body: Response["body"]): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  const reader = body?.getReader();
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    yield decoder.decode(chunk.value, { stream: true });
  }
}

export async function readJson({ text }: Incoming): Promise<unknown> {
  let whole = "";
  for await (const piece of text) {
    whole += piece;
  }
  return JSON.parse(whole);
}
