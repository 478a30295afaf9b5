import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../net/listen.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { checkout, gitCredentials, resolveRef, subdirectory, transportOf, withoutUserInfo } from "./index.ts";

// Clones from a real server are specified by the git and deploy suites.

const env = { PATH: process.env.PATH };
const KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n-----END OPENSSH PRIVATE KEY-----\n";

function secret(values: Record<string, string>) {
  const data = Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
  );
  return { metadata: { name: "login" }, data };
}

async function serve(handler: Parameters<typeof createServer>[1]) {
  const server = await listen(createServer(handler));
  onTestFinished(async () => server[Symbol.asyncDispose]());
  return `http://127.0.0.1:${server.port}`;
}

test.each([
  ["https://example.test/a.git", "http"],
  ["ssh://git@example.test:22/a.git", "ssh"],
  ["git@example.test:team/a.git", "ssh"],
])("%s is reached by %s", (url, transport) => {
  expect(transportOf(url)).toBe(transport);
});

test.each([
  "/srv/a.git",
  "file:///srv/a",
  "ext::sh",
  "git://example.test/a",
  "-oProxyCommand=x:a",
  "ssh://-x/a",
  "https://a\n.test",
])("%j is refused", (url) => expect(() => transportOf(url)).toThrow("the git URL"));

test("a password in a URL is refused without being quoted, and can be removed", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[\w%@:.-]{0,20}$/), fc.constantFrom("https", "ssh"), (rest, scheme) => {
      const url = `${scheme}://me:MARK${rest}@example.test/a.git`;
      expect(() => transportOf(url)).toThrow(/^(?!.*MARK)the git URL/);
      expect(withoutUserInfo(url)).toBe(`${scheme}://${scheme === "ssh" ? "me@" : ""}example.test/a.git`);
    }),
    { seed: 1 },
  );
});

test.each([
  [
    { token: "t\n", password: "p" },
    { username: "empty", password: "t" },
  ],
  [
    { token: "", username: "u\r\n", password: " p " },
    { username: "u", password: " p " },
  ],
  [
    { token: "t", username: "u" },
    { username: "u", password: "t" },
  ],
])("HTTP credentials are read from %j", (values, expected) => {
  expect(gitCredentials(secret(values), "https://example.test/a")).toMatchObject(expected);
});

test("a key is repaired for OpenSSH, and a Secret with nothing usable is an error", () => {
  const damaged = secret({ "ssh-privatekey": KEY.trim().replaceAll("\n", "\r\n") });
  expect(gitCredentials(damaged, "git@example.test:a")).toMatchObject({ privateKey: KEY });
  expect(() => gitCredentials(damaged, "https://example.test/a")).toThrow('git Secret "login" has no "token"');
  expect(() => gitCredentials(secret({ token: "a\nb" }), "https://example.test/a")).toThrow(
    'line break inside "token"',
  );
});

test("credentials do not follow a redirect", async () => {
  const reached: unknown[] = [];
  const other = await serve((request, response) => response.writeHead(404).end(String(reached.push(request.headers))));
  const url = await serve((request, response) => response.writeHead(302, { location: other + request.url }).end());
  const credentials = { kind: "http", username: "u", password: "p" } as const;
  await expect(resolveRef({ url, credentials, env })).rejects.toMatchObject({ fault: "redirect" });
  expect(reached).toEqual([]);
});

test.each(["HTTP_PROXY", "http_proxy", "ALL_PROXY"])(
  "%s leads to other machines, and not to this one",
  async (name) => {
    const asked: string[] = [];
    const noting = (who: string) => serve((_, response) => response.writeHead(404).end(String(asked.push(who))));
    const proxied = { ...env, [name]: await noting("proxy") };
    for (const url of [await noting("server"), "http://far.test"]) {
      await expect(resolveRef({ url, env: proxied })).rejects.toThrow();
    }
    expect(asked).toEqual(["server", "proxy"]);
  },
);

test("a server that wants credentials, or never answers, ends the clone", async () => {
  const dir = await scratchDir();
  const closed = await serve((_, response) => response.writeHead(401, { "www-authenticate": "Basic" }).end());
  await expect(checkout({ url: closed, env }, "main", dir)).rejects.toMatchObject({ fault: "authentication" });
  const silent = await serve(() => {});
  await expect(checkout({ url: silent, env, timeoutMs: 200 }, "main", dir)).rejects.toMatchObject({ fault: "timeout" });
});

test("a subdirectory may not lead out of the checkout", async () => {
  const root = join(await scratchDir(), "checkout");
  await mkdir(join(root, "a"), { recursive: true });
  await writeFile(join(root, "a", "file"), "inside");
  await symlink("a", join(root, "alias"));
  await symlink("..", join(root, "out"));
  expect(await readFile(join(await subdirectory(root, "alias/"), "file"), "utf8")).toBe("inside");
  await expect(subdirectory(root, "a/../..")).rejects.toThrow('without ".."');
  await expect(subdirectory(root, "out")).rejects.toThrow("leads outside");
  await expect(subdirectory(root, "a/file")).rejects.toThrow("has no directory");
});
