import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { machinePlatform } from "../../oci/model.ts";
import { discard, type Response, Transport } from "../../oci/transport.ts";
import type { Env } from "../../process/group.ts";
import { extraCertificates } from "../trust.ts";
import { OPERATOR } from "./names.ts";

const releaseSchema = z.object({ assets: z.array(z.object({ name: z.string(), browser_download_url: z.string() })) });

const ASSET = `func_${process.platform}_${machinePlatform.architecture}`;

/** Makes `file` the func of the release that GitHub's API describes at `url`. After any failure it is as it was. */
export async function downloadCli(url: URL, file: string, env: Env, signal: AbortSignal): Promise<void> {
  using transport = new Transport({ ca: extraCertificates(env), env, signal, userAgent: OPERATOR });
  const get = async (address: URL): Promise<Response> => {
    const response = await transport.send({ method: "GET", url: address });
    if (response.status === 200) return response;
    discard(response);
    throw new Error(`${address} answered ${response.status}`);
  };
  const text = async (address: URL): Promise<string> => String(await transport.read(await get(address)));
  const fresh = `${file}.new`;
  try {
    const { assets } = releaseSchema.parse(JSON.parse(await text(url)));
    const addressOf = (wanted: string): URL => {
      const asset = assets.find(({ name }) => name === wanted);
      if (!asset) throw new Error(`the release has no ${wanted}`);
      return transport.resolve(asset.browser_download_url, url);
    };
    const sums = await text(addressOf("checksums.txt"));
    const published = new RegExp(`^([0-9a-f]{64}) +\\*?${ASSET}$`, "m").exec(sums)?.[1];
    if (!published) throw new Error(`checksums.txt does not list ${ASSET}`);
    if (existsSync(file) && (await sha256(file)) === published) return;

    await mkdir(dirname(file), { recursive: true });
    await pipeline(transport.chunks(await get(addressOf(ASSET))), createWriteStream(fresh, { mode: 0o755 }));
    const actual = await sha256(fresh);
    if (actual !== published) throw new Error(`${ASSET} has the checksum ${actual}, but ${published} was published`);
    await rename(fresh, file);
  } catch (cause) {
    await rm(fresh, { force: true });
    throw new Error(`cannot update func from ${url}`, { cause });
  }
}

async function sha256(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
}
