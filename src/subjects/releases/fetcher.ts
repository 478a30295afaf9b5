import { posix } from "node:path";
import type { SubjectRole } from "../../contract/requirement.ts";
import { type EnvironmentKind, environmentTraits } from "../../environments/environment.ts";
import { machinePlatform } from "../../environments/tools/catalogue.ts";
import { defaultCacheDir } from "../../environments/tools/index.ts";
import { parseImageReference, pinnedReference } from "../../oci/reference.ts";
import type { Env } from "../../process/group.ts";
import { RELEASED_FUNC_UTILS } from "../func-util.ts";
import { identifyImage } from "../operator-identity.ts";
import { containerOf, readOperatorManifest } from "../operator-manifest.ts";
import type { FetchedChoice, Origin, SubjectChoice } from "../subjects.ts";
import { fetchFunc } from "./func.ts";
import { CannotRunHere, fetchProgram, pulledFrom, type Wanted } from "./image-program.ts";
import { FROM_IMAGE, formatRelease, isFuncUtilsImage, isRelease, parseRelease } from "./names.ts";
import { fetchOperator } from "./operator.ts";
import type { Source } from "./source.ts";

export interface FetcherOptions extends Partial<Pick<Source, "platform" | "signal">> {
  kind: EnvironmentKind;
  env: Env;
  display: { step(title: string, state: "started" | "done" | "failed"): void };
}

/** Turns the names of releases and images into what an environment can run. Each name is resolved once. */
export class SubjectFetcher {
  readonly #source: Source;
  readonly #needsPrograms: boolean;
  readonly #display: FetcherOptions["display"];
  readonly #known = new Map<string, Promise<unknown>>();

  constructor({ kind, env, display, platform, signal = new AbortController().signal }: FetcherOptions) {
    this.#source = { env, signal, cacheDir: defaultCacheDir(env), platform: platform ?? machinePlatform() };
    this.#needsPrograms = !environmentTraits[kind].runsImages;
    this.#display = display;
  }

  /** Takes a choice that `checkChoice` has accepted. */
  async fetch(given: SubjectChoice): Promise<FetchedChoice> {
    const choice: FetchedChoice = { ...given };
    const origins: Partial<Record<SubjectRole, Origin>> = {};
    if (isFuncUtilsImage(given.funcUtil)) await this.#funcUtil(choice, given.funcUtil, { isUsers: true });
    for (const role of ["cli", "operatorCli"] as const) {
      const name = given[role];
      if (!isRelease(name)) continue;
      const release = parseRelease("--cli", "func", name);
      const { file, version } = await this.#once(formatRelease(release), () => fetchFunc(this.#source, release));
      if (this.#needsPrograms && !given.funcUtil) await this.#releasedFuncUtil(choice);
      choice[role] = file;
      origins[role] = {
        name: release.project,
        version: `v${version}`,
        identity: JSON.stringify({ knative: `v${version}` }),
        release: formatRelease({ ...release, version }),
      };
    }
    const operator = isRelease(given.operator)
      ? await this.#operatorRelease(choice, given.operator)
      : await this.#operatorImage(choice);
    if (operator) origins.operator = operator;
    if (given.operatorCli === FROM_IMAGE) {
      const own = await this.#cliInImage(choice, given.operatorImage);
      choice.operatorCli = own ?? choice.cli;
      if (own && !choice.funcUtil) await this.#releasedFuncUtil(choice);
      if (!own && origins.cli) origins.operatorCli = { ...origins.cli, release: undefined };
    }
    // The daemon knows a choice again by its JSON.
    return Object.keys(origins).length > 0 ? { ...choice, origins } : choice;
  }

  /** The CLI can be tested without it, so a machine that cannot run it only loses the remote builds. */
  async #releasedFuncUtil(choice: FetchedChoice): Promise<void> {
    await this.#funcUtil(choice, RELEASED_FUNC_UTILS).catch((error) => {
      if (!(error instanceof CannotRunHere)) throw error;
      choice.whyNoFuncUtil = error.message;
    });
  }

  async #funcUtil(choice: FetchedChoice, image: string, whose: Pick<Wanted, "isUsers"> = {}): Promise<void> {
    const wanted = { image, command: ["/func-util"], ...whose };
    const { file, digest } = await this.#once(image, () => fetchProgram(this.#source, wanted));
    choice.funcUtil = file;
    choice.funcUtils = pinnedReference(parseImageReference(image), digest);
  }

  async #operatorRelease(choice: FetchedChoice, name: string): Promise<Origin> {
    const release = parseRelease("--operator", "func-operator", name);
    const { version, image, manifestFile, file } = await this.#once(formatRelease(release), async () => {
      const found = await fetchOperator(this.#source, release);
      const wanted = { image: found.image, command: containerOf(found.manifest).command };
      return { ...found, file: this.#needsPrograms ? (await fetchProgram(this.#source, wanted)).file : undefined };
    });
    choice.operator = file;
    choice.operatorImage = file ? undefined : pulledFrom(image, this.#source.env);
    choice.operatorManifest = manifestFile;
    return {
      name: release.project,
      version: `v${version}`,
      // Upstream's image is built so that Go records no version in the program.
      identity: `functions-dev/func-operator v${version}`,
      release: formatRelease({ ...release, version }),
    };
  }

  async #operatorImage(choice: FetchedChoice): Promise<Origin | undefined> {
    const { operatorImage: image, operatorManifest } = choice;
    if (!image || !operatorManifest || !this.#needsPrograms) return undefined;
    const manifest = await readOperatorManifest(operatorManifest);
    const wanted = { image, command: containerOf(manifest).command, isUsers: true };
    const key = JSON.stringify(wanted);
    const { file, digest } = await this.#once(image, () => fetchProgram(this.#source, wanted), key);
    choice.operator = file;
    choice.operatorImage = undefined;
    const { name, version, identity } = identifyImage(image, manifest);
    return { name, version: version === digest ? short(digest) : `${version} (${short(digest)})`, identity };
  }

  /** Nothing if the operator is told of no func, or has to download it. */
  async #cliInImage({ operatorManifest = "" }: FetchedChoice, named: string | undefined): Promise<string | undefined> {
    const { image: released = "", command = [], args = [] } = containerOf(await readOperatorManifest(operatorManifest));
    const flags = [...command, ...args].join(" ");
    const [, dir] = /-func-cli-path[= ](\S+)/.exec(flags) ?? [];
    if (!dir || !/-disable-func-cli-update(=true)?(?!\S)/.test(flags)) return undefined;
    const image = named ?? released;
    const wanted = { image, command: [posix.join(dir, "func")], isUsers: named !== undefined, name: "func" };
    return (await this.#once(`the func in ${image}`, () => fetchProgram(this.#source, wanted))).file;
  }

  #once<T>(name: string, fetch: () => Promise<T>, key = name): Promise<T> {
    const shown = async (): Promise<T> => {
      const title = `Getting ${name}`;
      this.#display.step(title, "started");
      let state: "done" | "failed" = "failed";
      try {
        const result = await fetch();
        state = "done";
        return result;
      } finally {
        this.#display.step(title, state);
      }
    };
    if (!this.#known.has(key)) this.#known.set(key, shown());
    return this.#known.get(key) as Promise<T>;
  }
}

/** The flags that name the same releases tomorrow, when `latest` or func-utils' tag may be another. */
export function pinnedReleases({ origins = {}, funcUtils }: FetchedChoice): SubjectChoice {
  const releases = Object.entries(origins).flatMap(([role, { release }]) => (release ? [[role, release]] : []));
  return { ...Object.fromEntries(releases), ...(funcUtils && { funcUtil: funcUtils }) };
}

const short = (digest: string): string => digest.slice(0, "sha256:".length + 12);
