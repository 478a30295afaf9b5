import { secrets, suite } from "func-conformance";
import { complainsOf, HEALS, rebuilt, warnsOf } from "../shared/operator-steps.ts";

const scenario = suite("git", { harm: "outage", needs: ["env:git-gateway"], judges: ["operator"] });
const PRIVATE = { git: { private: true } };

scenario(
  "git-token",
  {
    title: "A private repository is read with the token in the Function's Secret",
    level: "must",
    upstreamTests: ["deploy / a token"],
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Git Authentication",
    covers: ["spec.repository.authSecretRef", "git Secret: token"],
  },
  async ({ functions }) => {
    const hello = await functions.deployed(PRIVATE);
    const resource = await functions.manage(hello, { gitSecret: await hello.repository.secret({ kind: "token" }) });

    await resource.reaches("SourceReady");
    await hello.repository.sees("the token", { username: "token", auth: "accepted" });
  },
);

scenario(
  "git-password",
  {
    title: "A private repository is read with the user name and password in the Function's Secret",
    level: "must",
    upstreamTests: ["deploy / a password"],
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Git Authentication",
    covers: ["spec.repository.authSecretRef", "git Secret: username", "git Secret: password"],
  },
  async ({ functions }) => {
    const hello = await functions.deployed(PRIVATE);
    const resource = await functions.manage(hello);

    await resource.reaches("SourceReady");
    await hello.repository.sees("the account", { username: hello.repository.account.username, auth: "accepted" });
  },
);

scenario(
  "git-private-without-secret",
  {
    title: "A private repository without a Secret is reported as an authentication failure",
    level: "must",
    upstreamTests: ["deploy / a token, without a Secret", "deploy / a password, without a Secret"],
    harm: "wrong-result",
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_deploy_test.go: a private repository without authSecretRef gives an authentication error",
  },
  async ({ check, functions }) => {
    const resource = await functions.manage(await functions.published(PRIVATE), { gitSecret: undefined });

    await check("SourceReady names authentication", () =>
      resource.reaches("SourceReady", { status: "False", message: /authenticat|authoriz|401|permission denied/i }),
    );
    await check("Ready is false", () => resource.reaches("Ready", { status: "False" }));
  },
);

scenario(
  "git-secret-appears",
  {
    title: "A missing git Secret is reported by name, and the Function recovers when it appears",
    level: "should",
    basis: "expected",
    source:
      "Kubernetes convention: objects may be applied in any order, and a controller retries until what it needs is there",
    covers: ["spec.repository.authSecretRef"],
  },
  async ({ check, functions }) => {
    const hello = await functions.published(PRIVATE);
    const resource = await functions.manage(hello, { gitSecret: "late-login" });
    await check("the missing Secret is named", { harm: "wrong-result" }, () =>
      resource.reaches("SourceReady", { status: "False", message: /late-login/ }),
    );

    await hello.repository.secret({ name: "late-login" });

    await resource.reaches("SourceReady", HEALS);
    await hello.repository.sees("the account", { username: hello.repository.account.username, auth: "accepted" });
  },
);

scenario(
  "git-secret-missing-event",
  {
    title: "A missing git Secret causes a Warning Event that names it",
    level: "should",
    harm: "cosmetic",
    basis: "advice",
    source: "An Event shows the missing Secret to those who watch a namespace and not one Function",
  },
  async (fixtures) => {
    await fixtures.functions.manage(await fixtures.functions.published(), { gitSecret: "absent-login" });

    await warnsOf(fixtures, "absent-login");
  },
);

scenario(
  "git-secret-recreated",
  {
    title: "A git Secret that is deleted is missed, and found again when it is recreated",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "A lost Secret is better noticed at once than when an urgent rebuild needs it",
  },
  async ({ check, functions, cluster }) => {
    const hello = await functions.deployed(PRIVATE);
    const gitSecret = await hello.repository.secret();
    const resource = await functions.manage(hello, { gitSecret });
    await resource.reaches("Ready");

    await cluster.delete(secrets, gitSecret);
    await check("the loss is reported", () => complainsOf(resource, gitSecret));
    await hello.repository.secret();

    await check("it recovers", { after: "the loss is reported", harm: "outage" }, () =>
      resource.reaches("Ready", HEALS),
    );
  },
);

scenario(
  "git-password-corrected",
  {
    title: "Correcting only the git Secret is enough to recover from a wrong password",
    level: "should",
    basis: "expected",
    source: "Kubernetes convention: a controller retries a failure with the Secret as it then is",
  },
  async ({ functions, plant }) => {
    const hello = await functions.published(PRIVATE);
    const account = { ...hello.repository.account, password: plant("a-wrong-git-password") };
    const resource = await functions.manage(hello, { gitSecret: await hello.repository.secret({ account }) });
    await resource.reaches("SourceReady", { status: "False" });
    await hello.repository.sees("the wrong password", { auth: "refused" });

    await hello.repository.secret();

    await resource.reaches("SourceReady", HEALS);
    await hello.repository.sees("the account", { username: hello.repository.account.username, auth: "accepted" });
  },
);

scenario(
  "git-secret-trailing-newline",
  {
    title: "A newline at the end of a user name or password is not part of it",
    level: "should",
    basis: "advice",
    source: "Files and echo end a value with a newline, which nobody means as part of a login",
  },
  async ({ functions, cluster }) => {
    const hello = await functions.published(PRIVATE);
    const { username, password } = hello.repository.account;
    const gitSecret = await cluster.putSecret({ username: `${username}\n`, password: `${password}\r\n` });

    await functions.manageUntil(hello, "SourceReady", { gitSecret });
    await hello.repository.sees("the account", { username, auth: "accepted" });
  },
);

scenario(
  "git-secret-unusable",
  {
    title: "A git Secret that holds no credentials is reported, and never means an anonymous clone",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "An anonymous clone hides the mistake in the Secret until the repository becomes private",
  },
  async ({ check, functions, cluster }) => {
    const hello = await functions.published();
    const gitSecret = await cluster.putSecret({ username: "somebody" }, { name: "half-a-login" });

    const resource = await functions.manage(hello, { gitSecret });
    await check("the Secret is named", () => complainsOf(resource, gitSecret));
    await check.equal("the git server is not asked", [], async () => [
      ...new Set((await hello.repository.requests()).map(({ auth }) => auth)),
    ]);

    await hello.repository.secret({ name: gitSecret });

    await check("a corrected Secret is used", { after: "the Secret is named", harm: "outage" }, async () => {
      await resource.reaches("SourceReady", HEALS);
      await hello.repository.sees("a clone", { action: "fetch" });
    });
  },
);

scenario(
  "git-private-rebuild",
  {
    title: "The build can read a private repository, as the operator can",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, README.md: it rebuilds outdated functions, and Git Authentication covers private repositories",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds"],
  },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({ ...PRIVATE, middleware: middleware.previous });

    await rebuilt(hello, await functions.manage(hello));
  },
);

scenario(
  "git-secret-changed",
  {
    title: "A git Secret that is changed to a wrong password is noticed, with no edit to the Function",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "A rotation that went wrong is better noticed at once than when an urgent rebuild needs the Secret",
  },
  async ({ functions, plant }) => {
    const hello = await functions.deployed(PRIVATE);
    const { repository } = hello;
    const resource = await functions.manage(hello, { gitSecret: await repository.secret() });
    await resource.reaches("Ready");

    await repository.secret({ account: { ...repository.account, password: plant("a-mistyped-git-password") } });

    await resource.reaches("SourceReady", { status: "False" });
    await repository.sees("the wrong password", { auth: "refused" });
  },
);
