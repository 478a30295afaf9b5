import { expect, secrets, suite } from "func-conformance";
import { complainsOf, HEALS, rebuilt, warnsOf } from "../operator-steps.ts";

const scenario = suite("git", { needs: ["env:git-gateway"] });
const PRIVATE = { git: { private: true } };

scenario(
  "git-token",
  { title: "A private repository is read with the token in the Function's Secret", level: "must" },
  async ({ functions }) => {
    const hello = await functions.deployed(PRIVATE);
    const resource = await functions.manage(hello, { gitSecret: await hello.repository.secret({ kind: "token" }) });

    await resource.reaches("SourceReady");
    await hello.repository.sees("the token", { username: "token", auth: "accepted" });
  },
);

scenario(
  "git-password",
  { title: "A private repository is read with the user name and password in the Function's Secret", level: "must" },
  async ({ functions }) => {
    const hello = await functions.deployed(PRIVATE);
    const resource = await functions.manage(hello);

    await resource.reaches("SourceReady");
    await hello.repository.sees("the account", { username: hello.repository.account.username, auth: "accepted" });
  },
);

scenario(
  "git-private-without-secret",
  { title: "A private repository without a Secret is reported as an authentication failure", level: "must" },
  async ({ functions }) => {
    const resource = await functions.manage(await functions.published(PRIVATE), { gitSecret: undefined });

    await resource.reaches("SourceReady", { status: "False", message: /authenticat|authoriz/i });
    await resource.reaches("Ready", { status: "False" });
  },
);

scenario(
  "git-secret-appears",
  { title: "A missing git Secret is reported, and the Function recovers when it appears", level: "should" },
  async ({ functions }) => {
    const hello = await functions.published(PRIVATE);
    const resource = await functions.manage(hello, { gitSecret: "late-login" });
    await resource.reaches("SourceReady", { status: "False", reason: "AuthSecretNotFound", message: /late-login/ });

    await hello.repository.secret({ name: "late-login" });

    await resource.reaches("SourceReady", HEALS);
  },
);

scenario(
  "git-secret-missing-event",
  { title: "A missing git Secret causes a Warning Event that names it", level: "should" },
  async (fixtures) => {
    await fixtures.functions.manage(await fixtures.functions.published(), { gitSecret: "absent-login" });

    await warnsOf(fixtures, "absent-login");
  },
);

scenario(
  "git-secret-recreated",
  { title: "A git Secret that is deleted is missed, and found again when it is recreated", level: "should" },
  async ({ functions, cluster }) => {
    const hello = await functions.deployed(PRIVATE);
    const gitSecret = await hello.repository.secret();
    const resource = await functions.manage(hello, { gitSecret });
    await resource.reaches("Ready");

    await cluster.delete(secrets, gitSecret);
    await complainsOf(resource, gitSecret);
    await hello.repository.secret();

    await resource.reaches("Ready", HEALS);
  },
);

scenario(
  "git-password-corrected",
  { title: "Correcting only the git Secret is enough to recover from a wrong password", level: "should" },
  async ({ functions, plant }) => {
    const hello = await functions.published(PRIVATE);
    const account = { ...hello.repository.account, password: plant("a-wrong-git-password") };
    const resource = await functions.manage(hello, { gitSecret: await hello.repository.secret({ account }) });
    await resource.reaches("SourceReady", { status: "False", reason: "GitCloneFailed" });

    await hello.repository.secret();

    await resource.reaches("SourceReady", HEALS);
  },
);

scenario(
  "git-secret-trailing-newline",
  { title: "A newline at the end of a user name or password is not part of it", level: "should" },
  async ({ functions, cluster }) => {
    const hello = await functions.published(PRIVATE);
    const { username, password } = hello.repository.account;
    const gitSecret = await cluster.putSecret({ username: `${username}\n`, password: `${password}\r\n` });

    await functions.manageUntil(hello, "SourceReady", { gitSecret });
  },
);

scenario(
  "git-secret-unusable",
  { title: "A git Secret that holds no credentials is reported, and never means an anonymous clone", level: "should" },
  async ({ functions, cluster }) => {
    const hello = await functions.published();
    const gitSecret = await cluster.putSecret({ username: "somebody" }, { name: "half-a-login" });

    await complainsOf(await functions.manage(hello, { gitSecret }), gitSecret);
    expect(await hello.repository.requests(), "requests to the git server").toEqual([]);
  },
);

scenario(
  "git-private-rebuild",
  {
    title: "The build can read a private repository, as the operator can",
    level: "should",
    needs: ["operator:builds"],
  },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({ ...PRIVATE, middleware: middleware.previous });

    await rebuilt(hello, await functions.manage(hello));
  },
);
