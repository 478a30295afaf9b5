import type { Http2ServerResponse } from "node:http2";
import { type ProxiedCall, statusObject } from "./calls.ts";

/** An API server says 410 either as the HTTP status, or as an ERROR event after a 200. */
export type GoneForm = "status" | "event";

/** Keeps track of watches, so that they can be ended, kept waiting, and told that they are too old. */
export class Watches {
  readonly open = new Set<Http2ServerResponse>();
  /** What has been listed since resource versions expired, and may therefore be watched again. */
  readonly #relisted = new Set<string>();
  #expired: GoneForm | undefined;
  #waiting: (() => void)[] | undefined;

  suspend(): void {
    this.#waiting ??= [];
    for (const response of this.open) response.destroy();
  }

  resume(expire: GoneForm | undefined): void {
    this.#expired = expire;
    this.#relisted.clear();
    for (const release of this.#waiting ?? []) release();
    this.#waiting = undefined;
  }

  /** Says whether a list or watch is to be passed on. If not, it has been answered. */
  async admit(call: ProxiedCall, url: URL, response: Http2ServerResponse): Promise<boolean> {
    // Lists wait too, or a client could close the gap by listing.
    if (this.#waiting) await new Promise<void>((release) => this.#waiting?.push(release));
    const query = (name: string): string => url.searchParams.get(name) ?? "";
    const collection = [url.pathname, query("labelSelector"), query("fieldSelector")].join(" ");
    const startsAfresh = ["", "0"].includes(query("resourceVersion")) || query("sendInitialEvents") === "true";
    if (call.verb === "list" || startsAfresh) this.#relisted.add(collection);
    if (call.verb === "list") return true;

    if (!this.#expired || this.#relisted.has(collection)) {
      this.open.add(response);
      response.once("close", () => this.open.delete(response));
      return true;
    }
    Object.assign(call, { status: 410, injected: true });
    const asEvent = this.#expired === "event";
    response.writeHead(asEvent ? 200 : 410, { "content-type": "application/json" });
    response.end(`${JSON.stringify(asEvent ? { type: "ERROR", object: statusObject(410) } : statusObject(410))}\n`);
    return false;
  }
}
