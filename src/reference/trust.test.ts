import { writeFile } from "node:fs/promises";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ANONYMOUS } from "../credentials/credentials.ts";
import { createCertificateAuthority } from "../net/certificates.ts";
import { listen } from "../net/listen.ts";
import { readImage } from "../oci/images.ts";
import { parseImageReference } from "../oci/reference.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { resolveRef } from "./git/index.ts";
import type { Pass } from "./operator/context.ts";
import { clientFor } from "./operator/observe/registry.ts";

test.each([
  ["SSL_CERT_FILE", true],
  ["NODE_EXTRA_CA_CERTS", true],
  ["UNRELATED", false],
])("git and the operator's registry client trust a CA in %s: %s", async (variable, trusted) => {
  const dir = await scratchDir();
  const authority = await createCertificateAuthority("private");
  await writeFile(join(dir, "ca.pem"), authority.cert);
  const reached = new Set<string | undefined>();
  await using server = await listen(
    createServer(await authority.issueServer(["127.0.0.1"]), (request, response) => {
      reached.add(request.url?.split("/")[1]);
      response.writeHead(404).end();
    }),
  );
  const host = `127.0.0.1:${server.port}`;
  const env: Pass["env"] = { PATH: process.env.PATH, [variable]: join(dir, "ca.pem") };
  using client = clientFor({ env } as Pass, ANONYMOUS, false);

  await expect(resolveRef({ url: `https://${host}/hello.git`, env })).rejects.toThrow();
  await expect(readImage(client, parseImageReference(`${host}/hello`))).rejects.toThrow();

  expect([...reached]).toEqual(trusted ? ["hello.git", "v2"] : []);
});
