import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { RegistryError } from "./errors.ts";
import { type Blob, type Descriptor, digestOf, mediaTypes, type RawManifest } from "./model.ts";
import { formatImageReference, type ImageReference, type Repository } from "./reference.ts";
import { type CredentialSource, discover, type Endpoint, Session } from "./session.ts";
import { discard, type Response, Transport, type TransportOptions } from "./transport.ts";

export interface RegistryClientOptions extends TransportOptions {
  /** Asked once for each repository and kind of access. Without it, or without an answer, requests are anonymous. */
  credentials?: CredentialSource | undefined;
}

const ACCEPT = [mediaTypes.manifest, mediaTypes.index, mediaTypes.dockerManifest, mediaTypes.dockerIndex].join(", ");

/** The OCI distribution API, for any number of hosts. Failures are `RegistryError`s, and nothing is retried. */
export class RegistryClient implements Disposable {
  readonly #transport: Transport;
  readonly #credentials: CredentialSource | undefined;
  readonly #endpoints = new Map<string, Promise<Endpoint>>();
  readonly #sessions = new Map<string, Promise<Session>>();

  constructor(options: RegistryClientOptions = {}) {
    this.#transport = new Transport(options);
    this.#credentials = options.credentials;
  }

  /** The manifest or index that a reference names. Its digest wins over its tag, which defaults to `latest`. */
  async getManifest(image: ImageReference): Promise<RawManifest> {
    const session = await this.#session(image, "pull");
    const path = `${image.repository}/manifests/${image.digest ?? image.tag ?? "latest"}`;
    const response = await session.send(path, { method: "GET", headers: { accept: ACCEPT } });
    await this.#expect(response, 200, `pull ${formatImageReference(image)}`);
    const bytes = await this.#transport.read(response);
    const digest = digestOf(bytes, image.digest?.split(":")[0]);
    if (image.digest && digest !== image.digest) throw mismatch(image, image.digest);
    return { bytes, digest, mediaType: response.message.headers["content-type"]?.split(";")[0] ?? "" };
  }

  async putManifest(image: ImageReference, { bytes, digest, mediaType }: RawManifest): Promise<void> {
    const session = await this.#session(image, "pull,push");
    const path = `${image.repository}/manifests/${image.tag ?? (image.digest ? digest : "latest")}`;
    const response = await session.send(path, { method: "PUT", headers: { "content-type": mediaType }, body: bytes });
    discard(await this.#expect(response, 201, `push ${formatImageReference(image)}`));
  }

  /** The stream fails, before its last bytes, if the content does not match the descriptor. */
  async openBlob(from: Repository, { digest, size }: Descriptor): Promise<Readable> {
    const session = await this.#session(from, "pull");
    const response = await session.send(`${from.repository}/blobs/${digest}`, { method: "GET" });
    await this.#expect(response, 200, `pull ${digest} from ${from.repository}`);
    const chunks = this.#transport.chunks(response);
    async function* verified(): AsyncGenerator<Buffer> {
      const [algorithm = "", expected] = digest.split(":");
      const hash = createHash(algorithm);
      let received = 0;
      let last: Buffer | undefined;
      for await (const chunk of chunks) {
        received += chunk.length;
        if (received > size) break;
        hash.update(chunk);
        if (last) yield last;
        last = chunk;
      }
      if (received !== size || hash.digest("hex") !== expected) throw mismatch(from, digest);
      if (last) yield last;
    }
    return Readable.from(verified(), { objectMode: false }).once("close", () => response.message.destroy());
  }

  /** Sends a blob, unless the repository has it or can mount it. */
  async putBlob(to: Repository, blob: Blob): Promise<void> {
    const session = await this.#session(to, "pull,push");
    const head = await session.send(`${to.repository}/blobs/${blob.digest}`, { method: "HEAD" });
    discard(head);
    // Any refusal is left to the upload, whose answer has a body that says why.
    if (head.status === 200) return;

    const started = (await this.#mount(to, blob)) ?? (await this.#startUpload(to));
    if (started.status === 201) return;
    const url = this.#uploadUrl(started);
    url.search += `${url.search ? "&" : ""}digest=${encodeURIComponent(blob.digest)}`;
    const headers = { "content-type": "application/octet-stream", "content-length": `${blob.size}` };
    const response = await session.send(url, { method: "PUT", headers, body: () => blob.open() });
    discard(await this.#expect(response, 201, `push to ${to.repository}`));
  }

  /** Throws unless the credentials may push. Changes nothing in the repository. */
  async checkPushAccess(to: Repository): Promise<void> {
    const url = this.#uploadUrl(await this.#startUpload(to));
    const session = await this.#session(to, "pull,push");
    // Registries drop abandoned uploads by themselves, so a failure to cancel is of no consequence.
    await session.send(url, { method: "DELETE" }).then(discard, () => {});
  }

  [Symbol.dispose](): void {
    this.#transport[Symbol.dispose]();
  }

  /** 201 if it was mounted, 202 if an upload was started instead, and nothing if the source may not be read. */
  async #mount(to: Repository, { digest, origin }: Blob): Promise<Response | undefined> {
    if (origin?.host !== to.host || origin.repository === to.repository) return undefined;
    const query = new URLSearchParams({ mount: digest, from: origin.repository });
    const session = await this.#session(to, "pull,push", origin.repository);
    try {
      const response = await session.send(`${to.repository}/blobs/uploads/?${query}`, { method: "POST" });
      discard(response);
      return response.status === 201 || response.status === 202 ? response : undefined;
    } catch (error) {
      if (error instanceof RegistryError && error.kind === "authorization") return undefined;
      throw error;
    }
  }

  async #startUpload(to: Repository): Promise<Response> {
    const session = await this.#session(to, "pull,push");
    const response = await session.send(`${to.repository}/blobs/uploads/`, { method: "POST" });
    discard(await this.#expect(response, 202, `push to ${to.repository}`));
    return response;
  }

  #uploadUrl({ url, message }: Response): URL {
    if (!message.headers.location) throw new RegistryError("content", url.host, "it did not say where to upload");
    return this.#transport.resolve(message.headers.location, url);
  }

  async #expect(response: Response, status: number, doing: string): Promise<Response> {
    if (response.status === status) return response;
    throw await this.#transport.refusal(response, doing);
  }

  #session({ host, repository }: Repository, actions: string, alsoPull?: string): Promise<Session> {
    const scopes = [`repository:${repository}:${actions}`, ...(alsoPull ? [`repository:${alsoPull}:pull`] : [])];
    return remember(this.#sessions, `${host} ${scopes}`, async () => {
      const endpoint = await remember(this.#endpoints, host, () => discover(this.#transport, host));
      return new Session(this.#transport, endpoint, await this.#credentials?.({ host, repository }), scopes);
    });
  }
}

/** Failures are forgotten, so a long-lived client recovers with the registry. */
function remember<T>(known: Map<string, Promise<T>>, key: string, find: () => Promise<T>): Promise<T> {
  const found = known.get(key) ?? find();
  known.set(key, found);
  found.catch(() => known.delete(key));
  return found;
}

function mismatch({ host, repository }: Repository, digest: string): RegistryError {
  return new RegistryError("content", host, `what it sent for ${repository}@${digest} does not match that digest`);
}
