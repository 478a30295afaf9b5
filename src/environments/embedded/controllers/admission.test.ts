import { once } from "node:events";
import { request } from "node:https";
import { expect, test } from "vitest";
import { createCertificateAuthority } from "../../../net/certificates.ts";
import { listen } from "../../../net/listen.ts";
import { admissionServer } from "./admission.ts";

test("the webhook sets no time after which it closes an idle connection", async () => {
  const authority = await createCertificateAuthority("test");
  const tls = { ...(await authority.issueServer(["127.0.0.1"])), ca: authority.cert };
  await using server = await listen(admissionServer(tls, [], { refused: () => {} }));
  const call = request(`https://127.0.0.1:${server.port}/`, { method: "POST", ca: tls.ca }).end("{}");
  const [{ headers }] = await once(call, "response");
  expect([headers.connection, headers["keep-alive"]]).toEqual(["keep-alive", undefined]);
});
