// No flag moves the address at which upstream's operator looks for func. So the mirror is its HTTPS proxy, and answers
// for that host itself. It passes nothing on.
import { EventEmitter, once } from "node:events";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { listen } from "../../net/listen.ts";
import { proxyVariables } from "../../net/proxy.ts";
import { digestOf, machinePlatform } from "../../oci/model.ts";
import { shellQuote } from "../../process/shell.ts";
import { launcherScript } from "../../subjects/launcher.ts";
import type { CliChange } from "../../subjects/operator-process.ts";
import type { Session } from "../engine/session.ts";
import { wait } from "../engine/wait.ts";
import { serverCertificate } from "./certificate.ts";

export interface ReleaseOptions {
  /** What its `version` calls the latest Node middleware. */
  latestMiddleware: string;
  /** What is wrong with it: checksums.txt has another hash for the program or none, or the program is not served. */
  fault?: "wrong checksum" | "no checksum" | "no program" | undefined;
}

export interface Release {
  /** Whether its program was ever started. */
  wasRun(): boolean;
  /** Waits until an operator has asked for the latest release twice, and so is done with its first sight of this one. */
  considered(): Promise<void>;
}

const HOST = "api.github.com";
const LATEST = "/repos/knative/func/releases/latest";
const ASSET = `func_${process.platform}_${machinePlatform.architecture}`;

const sha256 = (text: string): string => digestOf(text).slice("sha256:".length);

/** Serves the operator's CLI as releases of func, in the form of GitHub's API. */
export class ReleaseMirror {
  /** The path of each request so far, or the host of a tunnel that was refused. */
  readonly requests: string[] = [];
  /** What leads an operator here. */
  env: Record<string, string> = {};
  args: string[] = [];
  readonly #session: Session;
  readonly #dir: string;
  readonly #change: (options: Pick<ReleaseOptions, "latestMiddleware">) => CliChange;
  readonly #events = new EventEmitter();
  readonly #files = new Map<string, string>();
  #releases = 0;

  private constructor(
    session: Session,
    dir: string,
    change: (options: Pick<ReleaseOptions, "latestMiddleware">) => CliChange,
  ) {
    this.#session = session;
    this.#dir = dir;
    this.#change = change;
  }

  static async start(
    session: Session,
    change: (options: Pick<ReleaseOptions, "latestMiddleware">) => CliChange,
  ): Promise<ReleaseMirror> {
    const { subjects, environment } = session.run;
    if (!subjects.features.present.includes("operator:cli-download")) {
      throw new Error("to start a mirror, the scenario needs operator:cli-download");
    }
    const mirror = new ReleaseMirror(session, await session.newDirectory("mirror"), change);
    const { ca, ...pair } = await serverCertificate([HOST]);
    const secure = createSecureServer(pair, (request, response) => mirror.#answer("https", request, response));
    const plain = createServer((request, response) => mirror.#answer("http", request, response));
    plain.on("connect", ({ url = "" }, socket) => {
      socket.on("error", () => {}); // An operator that is stopped just hangs up.
      if (url !== `${HOST}:443`) {
        mirror.requests.push(url);
        socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
        return;
      }
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      secure.emit("connection", socket);
    });
    const origin = `http://127.0.0.1:${session.owned.use(await listen(plain)).port}`;
    session.names.name(new URL(origin).host, "mirror");
    const trusted = join(mirror.#dir, "ca.crt");
    await writeFile(trusted, ca);
    const direct = [...(environment.ownHosts ?? []), new URL(session.kube.current.cluster?.server ?? origin).hostname];
    mirror.env = { ...proxyVariables({ HTTPS_PROXY: origin }, direct), SSL_CERT_FILE: trusted };
    mirror.args = (subjects.operator.releaseArgs ?? []).map((arg) =>
      arg.replace("{{latest-release}}", origin + LATEST),
    );
    return mirror;
  }

  /** Makes a new release the latest. */
  publish({ latestMiddleware, fault }: ReleaseOptions): Release {
    const { record, run } = this.#session;
    const name = `knative-v9.${++this.#releases}.0`;
    const mark = join(this.#dir, name);
    const { before } = this.#change({ latestMiddleware });
    // Upstream's operator reads from this line which release it has.
    const ownName = `if [ "$*" = "version -v" ]; then echo "Knative: ${name}"; exit; fi`;
    const lines = [`: >${shellQuote(mark)}`, ownName, before];
    const program = launcherScript({ ...run.subjects.operatorCli, before: lines.join("\n") });
    const sums = [
      `${sha256("another program")}  func_windows_amd64.exe\n`,
      fault === "no checksum" ? "" : `${sha256(fault === "wrong checksum" ? `${program}\n` : program)}  ${ASSET}\n`,
    ];
    this.#files.set(`/${name}/checksums.txt`, sums.join(""));
    if (fault !== "no program") this.#files.set(`/${name}/${ASSET}`, program);
    record.step(`Publish func ${name}, with middleware ${latestMiddleware}${fault ? ` and ${fault}` : ""}`);

    const since = this.requests.length;
    const looks = (): number => this.requests.slice(since).filter((path) => path === LATEST).length;
    const description = {
      headline: () => "The operator did not keep looking for releases of func.",
      wanted: "two requests for the latest release",
      seen: () => `${looks()} requests`,
      outlastsRest: true,
    };
    return {
      wasRun: () => existsSync(mark),
      considered: () =>
        wait(this.#session, description, async (signal) => {
          while (looks() < 2) await once(this.#events, "request", { signal });
        }),
    };
  }

  #answer(scheme: string, { url = "", headers }: IncomingMessage, response: ServerResponse): void {
    const name = `knative-v9.${this.#releases}.0`;
    const assets = [ASSET, "checksums.txt"].map((asset) => ({
      name: asset,
      browser_download_url: `${scheme}://${headers.host}/${name}/${asset}`,
    }));
    const body = url === LATEST ? JSON.stringify({ name, tag_name: name, assets }) : this.#files.get(url);
    const status = body === undefined ? 404 : 200;
    this.#session.record.add({
      source: "http",
      time: Date.now(),
      method: "GET",
      url: `mirror${url}`,
      status,
      body: "",
    });
    this.requests.push(url);
    this.#events.emit("request");
    response.writeHead(status).end(body);
  }
}
