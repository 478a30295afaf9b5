import type { IncomingMessage, ServerResponse } from "node:http";
import type { Readable } from "node:stream";
import { gunzipSync } from "node:zlib";
import type { GitRequest } from "../../services.ts";
import { Exchange, readBody } from "../exchange.ts";
import { type RepositoryState, type Shared, spawnGit } from "./repositories.ts";

const ROUTE = /^\/([a-z0-9-]+)(?:\.git)?\/+(info\/refs|git-upload-pack|git-receive-pack)$/;
const MAX_NEGOTIATION_BYTES = 10 * 1024 * 1024;

/** Smart HTTP with the manners of a hosted service: only those who log in learn that a repository is not there. */
export async function handleHttp(shared: Shared, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const url = new URL(`http://git${request.url}`);
  const [, name = "", endpoint] = ROUTE.exec(url.pathname) ?? [];
  const repository = shared.repositories.get(name);
  const caller = shared.accounts.identify(request.headers.authorization);
  const pushes = endpoint === "git-receive-pack" || url.searchParams.get("service") === "git-receive-pack";
  const wants = endpoint === "git-upload-pack" ? await readNegotiation(request) : undefined;

  const open = repository?.public === true && !pushes;
  const entitled = caller ? caller.valid && (open || caller.account?.owner === repository) : open;
  const allowed = entitled && repository?.removed === false;
  const exchange = new Exchange<GitRequest>(request, response, {
    seen: {
      source: "git",
      scope: (repository ?? caller?.account?.owner)?.scope ?? "",
      repository: name,
      protocol: "http",
      action: endpoint === "git-receive-pack" ? "push" : wants && asksForObjects(wants) ? "fetch" : "refs",
      username: caller?.username,
      auth: caller ? (entitled ? "accepted" : "refused") : "anonymous",
    },
    observe: shared.observe,
    errorBody: (_, message) => ({ type: "text/plain", text: `${message}\n` }),
  });

  if (!allowed && caller?.valid) return exchange.refuse(404, "Repository not found.");
  if (!allowed) {
    const message = caller ? "Invalid user name or password." : "Authentication required.";
    return exchange.refuse(401, message, { headers: { "www-authenticate": 'Basic realm="git"' } });
  }
  if (!(await exchange.survives(repository.faults))) return;
  await exchange.forward(() => runBackend(shared, exchange, repository, `${endpoint}`, url, wants));
}

async function readNegotiation(request: IncomingMessage): Promise<Buffer> {
  const body = await readBody(request, MAX_NEGOTIATION_BYTES);
  const zipped = request.headers["content-encoding"]?.endsWith("gzip");
  return zipped ? gunzipSync(body, { maxOutputLength: MAX_NEGOTIATION_BYTES }) : body;
}

/** Protocol 2 lists references with a POST too, and in protocol 0 a shallow clone first asks only for its boundary. */
function asksForObjects(negotiation: Buffer): boolean {
  return /command=fetch|000[89]done|003[12]have /.test(negotiation.toString("latin1"));
}

async function runBackend(
  shared: Shared,
  exchange: Exchange<GitRequest>,
  repository: RepositoryState,
  endpoint: string,
  url: URL,
  body: Buffer | undefined,
): Promise<void> {
  const { request, response } = exchange;
  const git = spawnGit(["http-backend"], {
    ...shared.env,
    GIT_PROJECT_ROOT: repository.path,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers["git-protocol"]?.toString(),
    PATH_INFO: `/${endpoint}`,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    REMOTE_USER: "gateway",
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: body ? undefined : request.headers["content-encoding"],
  });
  git.stderr.resume();
  response.once("close", () => git.stdout.destroy());
  if (body) git.stdin.end(body);
  else request.pipe(git.stdin);

  const { headers, rest } = await splitCgiAnswer(git.stdout);
  const { Status = "200", ...others } = headers;
  await exchange.relay(Number.parseInt(Status, 10), others, rest);
}

async function splitCgiAnswer(
  output: Readable,
): Promise<{ headers: Record<string, string>; rest: AsyncIterable<Buffer> }> {
  const chunks = output[Symbol.asyncIterator]();
  let read = Buffer.alloc(0);
  while (!read.includes("\r\n\r\n")) {
    const { done, value } = await chunks.next();
    if (done) throw new Error("git http-backend gave no answer");
    read = Buffer.concat([read, value]);
  }
  const end = read.indexOf("\r\n\r\n");
  async function* rest(): AsyncGenerator<Buffer> {
    if (read.length > end + 4) yield read.subarray(end + 4);
    yield* chunks;
  }
  const lines = [...read.toString("latin1", 0, end).matchAll(/^([\w-]+): (.*)$/gm)];
  return { headers: Object.fromEntries(lines.map(([, name, value]) => [name, value])), rest: rest() };
}
