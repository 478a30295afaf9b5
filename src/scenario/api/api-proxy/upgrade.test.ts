import { once } from "node:events";
import { createServer, request } from "node:https";
import { text } from "node:stream/consumers";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { expect, test } from "vitest";
import { KubeClient } from "../../../kube/client.ts";
import { createCertificateAuthority } from "../../../net/certificates.ts";
import { listen } from "../../../net/listen.ts";
import { startApiProxy } from "./api-proxy.ts";

test("an attach passes through the proxy in both directions, and so does its refusal", async () => {
  const authority = await createCertificateAuthority("cluster");
  const server = createServer(await authority.issueServer(["127.0.0.1"])).on("upgrade", ({ url }, socket) => {
    if (url?.includes("absent")) return void socket.end("HTTP/1.1 404 Not Found\r\ncontent-length: 2\r\n\r\nno");
    socket.write("HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\nupgrade: SPDY/3.1\r\n\r\nhello ");
    socket.once("data", (sent) => socket.end(sent));
  });
  await using cluster = await listen(server);
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: "a", server: `https://127.0.0.1:${cluster.port}`, caData: btoa(authority.cert), skipTLSVerify: false },
    { name: "b" },
  );
  using kube = new KubeClient(config);
  await using proxy = await startApiProxy(kube);
  const { server: address, ca } = proxy.access({ server: "", user: { token: "" } });
  const attach = (pod) => {
    const headers = { connection: "Upgrade", upgrade: "SPDY/3.1" };
    return request(`${address}/api/v1/namespaces/a/pods/${pod}/attach`, { method: "POST", ca, headers }).end();
  };

  const [, socket, head] = await once(attach("uploader"), "upgrade");
  socket.write("source");
  expect(`${head}${await text(socket)}`).toBe("hello source");

  const [refusal] = await once(attach("absent"), "response");
  expect([refusal.statusCode, await text(refusal)]).toEqual([404, "no"]);
  expect(proxy.calls.map(({ status }) => status)).toEqual([101, 404]);
});
