import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { isRecord, parseJson } from "../../../credentials/encoding.ts";
import type { Refusal, RegistryRequest } from "../../services.ts";
import { type Exchange, readBody } from "../exchange.ts";
import type { Backend } from "./backend.ts";
import type { ProjectState } from "./projects.ts";
import type { Route } from "./routes.ts";

type Call = { exchange: Exchange<RegistryRequest>; project: ProjectState; repository: string; url: URL };

type Observe = (refusal: Refusal) => void;

interface Manifest {
  type: string;
  digest: string;
  bytes: Buffer;
}

const MANIFEST_LIMIT = 4 * 1024 * 1024;

/**
 * The storage half of the OCI distribution API, inside the gateway's own process. No registry that is published for
 * both Linux and macOS can keep other local users out, and this one has no port.
 */
export class Store implements Backend {
  readonly #dir: string;
  readonly #observe: Observe | undefined;
  readonly #blobSizes = new Map<string, number>();
  /** By `repository@reference`. */
  readonly #manifests = new Map<string, Manifest>();
  /** By path. */
  readonly #uploads = new Map<string, { file: string; size: number; hash: ReturnType<typeof createHash> }>();

  private constructor(dir: string, observe: Observe | undefined) {
    this.#dir = dir;
    this.#observe = observe;
  }

  static async open(dir: string, observe?: Observe): Promise<Store> {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    return new Store(dir, observe);
  }

  pass(exchange: Exchange<RegistryRequest>, project: ProjectState, route: Route, url: URL): Promise<void> {
    const { repository = "", reference = "" } = route;
    const call = { exchange, project, repository, url };
    return exchange.forward(async () => {
      if (/^sha(384|512):/.test(reference)) {
        const what = "digests other than SHA-256";
        this.#observe?.({ source: "refusal", time: Date.now(), scope: project.scope, standIn: "the registry", what });
        return exchange.refuse(405, `the stand-in for the registry does not support ${what}`);
      }
      if (route.upload) return this.#upload(call);
      if (route.target === "blob") return this.#sendBlob(call, reference);
      if (route.target === "tags") return this.#listTags(call);
      if (route.action === "pull") return this.#sendManifest(call, reference);
      if (exchange.request.method === "PUT") return this.#putManifest(call, reference);
      if (exchange.request.method !== "DELETE") return exchange.refuse(405, "a manifest is read, put or deleted");
      if (this.#manifests.delete(`${repository}@${reference}`)) return exchange.answer(202);
      exchange.refuse(404, "manifest unknown", { code: "MANIFEST_UNKNOWN" });
    });
  }

  async #upload(call: Call): Promise<void> {
    const { exchange, repository, url } = call;
    const { request } = exchange;
    const mount = url.searchParams.get("mount") ?? "";
    if (this.#blobSizes.has(mount)) return created(call, "blobs", mount);

    let location = url.pathname;
    if (request.method === "POST") {
      const id = randomUUID();
      location = `/v2/${repository}/blobs/uploads/${id}`;
      const file = join(this.#dir, id);
      await writeFile(file, "");
      this.#uploads.set(location, { file, size: 0, hash: createHash("sha256") });
    }
    const upload = this.#uploads.get(location);
    if (!upload) return exchange.refuse(404, "blob upload unknown", { code: "BLOB_UPLOAD_UNKNOWN" });
    const drop = async (): Promise<void> => {
      this.#uploads.delete(location);
      await rm(upload.file, { force: true });
    };
    if (request.method === "DELETE") return drop().then(() => exchange.answer(204));
    if (Number.parseInt(request.headers["content-range"] ?? `${upload.size}`, 10) !== upload.size) {
      return exchange.refuse(416, "the chunk is out of order", { code: "BLOB_UPLOAD_INVALID" });
    }

    const count = async function* (chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      for await (const chunk of chunks) {
        upload.size += chunk.length;
        upload.hash.update(chunk);
        yield chunk;
      }
    };
    await pipeline(request, count, createWriteStream(upload.file, { flags: "a" })).catch(async (error) => {
      await drop();
      throw error;
    });
    const digest = url.searchParams.get("digest");
    if (!digest) return exchange.answer(202, { location, range: `0-${Math.max(upload.size - 1, 0)}` });
    const fits = digest === `sha256:${upload.hash.digest("hex")}`;
    if (fits) await rename(upload.file, join(this.#dir, digest));
    await drop();
    if (!fits) return exchange.refuse(400, "the digest does not match the content", { code: "DIGEST_INVALID" });
    this.#blobSizes.set(digest, upload.size);
    created(call, "blobs", digest);
  }

  async #sendBlob(call: Call, digest: string): Promise<void> {
    const size = this.#blobSizes.get(digest);
    if (size === undefined) return call.exchange.refuse(404, "blob unknown", { code: "BLOB_UNKNOWN" });
    await send(call, { type: "application/octet-stream", digest, size }, () =>
      createReadStream(join(this.#dir, digest)),
    );
  }

  async #sendManifest(call: Call, reference: string): Promise<void> {
    const found = this.#manifests.get(`${call.repository}@${reference}`);
    if (!found) return call.exchange.refuse(404, "manifest unknown", { code: "MANIFEST_UNKNOWN" });
    await send(call, { ...found, size: found.bytes.length }, () => Readable.from([found.bytes]));
  }

  async #putManifest(call: Call, reference: string): Promise<void> {
    const { exchange, project, repository } = call;
    const bytes = await readBody(exchange.request, MANIFEST_LIMIT);
    const digest = `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
    if (reference.includes(":") && reference !== digest) {
      return exchange.refuse(400, "the digest does not match the content", { code: "DIGEST_INVALID" });
    }
    if (!isRecord(parseJson(bytes))) return exchange.refuse(400, "manifest invalid", { code: "MANIFEST_INVALID" });
    const manifest = { type: exchange.request.headers["content-type"] ?? "application/json", digest, bytes };
    for (const name of [reference, digest]) this.#manifests.set(`${repository}@${name}`, manifest);
    project.contents.add(`${repository}@${reference}`);
    created(call, "manifests", digest);
  }

  #listTags({ exchange, project, repository }: Call): void {
    const names = [...project.contents].filter(
      (name) => name.startsWith(`${repository}@`) && this.#manifests.has(name),
    );
    const tags = names.map((name) => name.slice(repository.length + 1)).filter((name) => !name.includes(":"));
    const body = JSON.stringify({ name: repository, tags: tags.sort() });
    if (names.length === 0) exchange.refuse(404, "repository name not known to registry", { code: "NAME_UNKNOWN" });
    else exchange.answer(200, { "content-type": "application/json" }, body);
  }
}

function created({ exchange, project, repository }: Call, kind: string, digest: string): void {
  project.contents.add(`${repository}@${digest}`);
  exchange.answer(201, { location: `/v2/${repository}/${kind}/${digest}`, "docker-content-digest": digest });
}

function send(
  { exchange }: Call,
  { type, digest, size }: { type: string; digest: string; size: number },
  open: () => Readable,
): Promise<void> {
  const headers = { "content-type": type, "content-length": size, "docker-content-digest": digest };
  return exchange.relay(200, headers, exchange.request.method === "HEAD" ? Readable.from([]) : open());
}
