import { type Command, InvalidArgumentError, Option } from "commander";
import { UsageError } from "../../util/errors.ts";
import { goBoolean, goDuration } from "../../util/go-formats.ts";

export interface Address {
  /** Every interface when absent. */
  host: string | undefined;
  port: number;
}

/** The operator's flags. Durations are in milliseconds, and an address is `false` when it is turned off. */
export interface Flags {
  metricsBindAddress: Address | false;
  metricsSecure: boolean;
  metricsCertPath?: string;
  metricsCertName: string;
  metricsCertKey: string;
  healthProbeBindAddress: Address | false;
  leaderElect: boolean;
  leaderElectLeaseDuration: number;
  funcCliPath?: string;
  funcCliReleaseUrl?: URL;
  funcCliCheckInterval: number;
  disableFuncCliUpdate: boolean;
  createConfig: boolean;
  maxConcurrentReconciles: number;
  maxConcurrentBuilds: number;
  buildTimeout: number;
  zapLogLevel: string;
}

/** Upstream's flags that mean nothing here: there are no webhooks, no HTTP/2, and logs are always JSON. */
const WITHOUT_EFFECT = [
  "--enable-http2 [bool]",
  "--webhook-cert-path <dir>",
  "--webhook-cert-name <file>",
  "--webhook-cert-key <file>",
  "--zap-devel [bool]",
  "--zap-encoder <name>",
  "--zap-stacktrace-level <level>",
  "--zap-time-encoding <name>",
];

export function addFlags(command: Command): Command {
  const add = <T>(flags: string, help: string, parse: (text: string) => T, fallback: string): void => {
    const option = new Option(flags, help).argParser(parse).default(parse(fallback), fallback);
    command.addOption(option.optional ? option.preset("true") : option);
  };
  add("--metrics-bind-address <address>", "where to serve metrics; 0 turns them off", parseAddress, "0");
  add("--metrics-secure [bool]", "serve metrics over HTTPS, to authorised callers only", parseBool, "true");
  command.option("--metrics-cert-path <dir>", "the metrics certificate's directory; self-signed without it");
  add("--metrics-cert-name <file>", "the certificate's file name", String, "tls.crt");
  add("--metrics-cert-key <file>", "the key's file name", String, "tls.key");
  add("--health-probe-bind-address <address>", "where to serve /healthz and /readyz", parseAddress, ":8081");
  add("--leader-elect [bool]", "work only while holding the Lease", parseBool, "false");
  add("--leader-elect-lease-duration <time>", "how long a silent leader keeps the Lease", parseDuration, "15s");
  command.option("--func-cli-path <dir>", "the directory that holds func; func-ref's without it");
  command.option(
    "--func-cli-release-url <url>",
    "keep func at the release that GitHub's API describes there",
    parseUrl,
  );
  add("--func-cli-check-interval <time>", "how often to look for another func", parseDuration, "5m");
  add("--disable-func-cli-update [bool]", "download no func, whatever the release URL", parseBool, "false");
  add("--create-config [bool]", "create the ConfigMap if it is missing", parseBool, "false");
  add("--max-concurrent-reconciles <n>", "how many Functions are looked at at once", parseCount, "10");
  add("--max-concurrent-builds <n>", "how many builds run at once", parseCount, "10");
  add("--build-timeout <time>", "how long one build and its rollout may take", parseDuration, "30m");
  add("--zap-log-level <level>", "debug, info, warn or error", parseLevel, "info");
  for (const flags of WITHOUT_EFFECT) command.addOption(new Option(flags).hideHelp());
  return command;
}

export function parseDuration(text: string): number {
  const ms = goDuration(text);
  // Node's timers fire at once beyond 2^31 ms.
  if (ms === undefined || ms < 1 || ms >= 2 ** 31) {
    throw new InvalidArgumentError("Expected a duration such as 500ms, 30s or 1h30m, of at most 24 days.");
  }
  return ms;
}

/** A comma-separated list, as in WATCH_NAMESPACE. */
export function parseNamespaces(text: string): string[] {
  const names = text.split(",").flatMap((name) => name.trim() || []);
  return [...new Set(names.map(parseNamespace))];
}

export function parseNamespace(name: string): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) return name;
  throw new UsageError(`"${name}" is not the name of a namespace`);
}

function parseBool(text: string): boolean {
  return goBoolean(text) ?? refuse("true or false");
}

function parseUrl(text: string): URL {
  return /^https?:\/\/[^@]+$/.test(text) && URL.canParse(text) ? new URL(text) : refuse("an HTTP(S) URL with no login");
}

function parseCount(text: string): number {
  return /^[1-9]\d{0,3}$/.test(text) ? Number(text) : refuse("a number from 1 to 9999");
}

function parseAddress(text: string): Address | false {
  if (text === "0" || text === "") return false;
  const [, bracketed, host, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) return refuse("HOST:PORT, :PORT or 0");
  return { host: bracketed ?? (host || undefined), port: Number(port) };
}

function parseLevel(text: string): string {
  if (/^[1-9]\d*$/.test(text)) return "debug";
  if (text === "panic") return "fatal";
  return ["debug", "info", "warn", "error"].includes(text) ? text : refuse("debug, info, warn or error");
}

function refuse(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}
