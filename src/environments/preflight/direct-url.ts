import { lookup } from "node:dns/promises";
import type { EnvironmentInfo } from "../environment.ts";

/** Adds `env:direct-url`, or why it is missing. `url` is that of a function that has answered, by the ingress if any. */
export async function withDirectUrl(info: EnvironmentInfo, url: URL): Promise<EnvironmentInfo> {
  const why = info.ingress && (await whyNotDirect(url, info.ingress));
  return why
    ? { ...info, whyMissing: { ...info.whyMissing, "env:direct-url": why } }
    : { ...info, features: [...info.features, "env:direct-url"] };
}

// Nothing is sent to the URL, because what answers there may be somebody else's.
async function whyNotDirect(url: URL, ingress: string): Promise<string | undefined> {
  const entrance = new URL(`${url.protocol}//${ingress}`);
  if (entrance.port !== url.port) return `functions answer at ${ingress}, and their URLs lead to another port`;
  const [named, actual] = await Promise.all([addressesOf(url), addressesOf(entrance)]);
  if (named.some((address) => actual.includes(address))) return undefined;
  return `this machine does not resolve ${url.hostname} to ${entrance.hostname}`;
}

async function addressesOf({ hostname }: URL): Promise<string[]> {
  const found = await lookup(hostname.replace(/^\[|\]$/g, ""), { all: true }).catch(() => []);
  return found.map(({ address }) => address);
}
