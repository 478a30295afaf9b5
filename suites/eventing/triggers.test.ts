// The Triggers that each deployer writes, keeps and removes.
import {
  type Destination,
  expect,
  nodeFunction,
  rolledOut,
  suite,
  type Trigger,
  triggers,
  writeFiles,
  z,
} from "func-conformance";
import { needsOf, plainDeployers } from "../shared/deployers.ts";
import { createBroker, pushListener, sendEvents, triggerReady } from "../shared/events.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("eventing", { operator: "none", judges: ["cli"], needs: ["env:eventing"] });

const Described = z.looseObject({ subscriptions: z.array(z.looseObject({ type: z.string() })).nullish() });
const BY_HAND = ["manual", "foreign"];

const upstreamTests: Record<string, string[]> = {
  knative: ["e2e.TestMetadata_Subscriptions", "knative.TestInt_Events", "functions.TestInt_Deploy_WithTriggers"],
  raw: ["e2e.TestMetadata_Subscriptions_Raw", "e2e.TestMetadata_TriggerSync", "k8s.TestInt_Events"],
  keda: ["keda.TestInt_Events"],
};

const typeOf = ({ spec }: Trigger): string => spec.filter?.attributes?.type ?? "any";

for (const plain of [undefined, ...plainDeployers]) {
  const deployer = plain?.name ?? "knative";
  scenario(
    `${deployer}-subscriptions`,
    {
      title: `A function of the ${deployer} deployer gets the events that it subscribes to, and its Triggers follow func.yaml`,
      // Upstream's tests say that keda does not support subscriptions yet.
      level: deployer === "keda" ? "should" : "must",
      upstreamTests: upstreamTests[deployer] ?? [],
      basis: "documented",
      source:
        "knative/func v1.22.2, docs/reference/func_subscribe.md and func_describe.md; e2e/e2e_trigger_sync_test.go",
      needs: plain ? needsOf("cli", plain) : [],
      covers: ["func.yaml deploy.subscriptions"],
    },
    async (fixtures) => {
      const { check, cli, cluster, namespace, registry, workloads } = fixtures;
      const project = await registry.project();
      const [{ image }, broker, cwd] = await Promise.all([
        pushListener(project),
        createBroker(fixtures),
        cli.directory(),
        cli.login(project),
      ]);
      const own = async (): Promise<Trigger[]> =>
        (await cluster.list(triggers)).filter(
          ({ metadata }) => !BY_HAND.includes(metadata.name) && !metadata.deletionTimestamp,
        );
      const deployWith = async (...types: string[]): Promise<string[]> => {
        const subscriptions = types.map((type) => ({ source: "default", filters: { type } }));
        await writeFiles(cwd, nodeFunction({ funcYaml: { deploy: { subscriptions } } }));
        await cli.succeeds([...deployImage(image), "--deployer", deployer], { cwd });
        return (await own()).map(typeOf).sort();
      };
      const byHand = (name: string, subscriber: Destination): Promise<Trigger> =>
        cluster.create(triggers, {
          metadata: { name },
          spec: { broker: "default", filter: { attributes: { type: name } }, subscriber },
        });
      await byHand("manual", {
        ref: { apiVersion: plain ? "v1" : "serving.knative.dev/v1", kind: "Service", name: "hello" },
      });
      await byHand("foreign", { uri: `http://other.${namespace}.svc.cluster.local` });

      expect(await deployWith("created"), "the types that its Triggers pass").toEqual(["created"]);

      const [first] = await own();
      await check.equal(
        "the events that arrive",
        ["created", "manual"],
        async () => {
          const listener = plain
            ? plain.urlOf(await rolledOut(fixtures))
            : (await workloads.get().ready()).status?.address?.url;
          for (const name of ["manual", first?.metadata.name ?? ""]) await triggerReady(fixtures, name);
          const events = ["unwanted", "created", "manual"].map((type) => ({ id: type, type }));
          return (
            await sendEvents(fixtures, { broker, events, listener: listener ?? "", awaited: ["created", "manual"] })
          ).got;
        },
        { harm: "outage" },
      );

      const shown = (await cli.succeeds(["describe", "-o", "json"], { cwd })).json(Described).subscriptions ?? [];
      const shownOf = (wanted: string): string[] => shown.map(({ type }) => type).filter((type) => type === wanted);
      const cosmetic = { harm: "cosmetic" } as const;
      await check.equal("describe shows its subscription", ["created"], () => shownOf("created"), cosmetic);
      await check.equal("describe shows no other's", [], () => shownOf("foreign"), cosmetic);

      await check.equal("one is added", ["created", "paid"], () => deployWith("created", "paid"));
      await check.equal("the first keeps its Trigger", "kept", async () =>
        (await own()).some(({ metadata }) => metadata.uid === first?.metadata.uid) ? "kept" : "replaced",
      );

      const changed = await deployWith("shipped");
      await check.equal("a changed filter applies", ["shipped"], () => changed.filter((type) => type !== "paid"));
      await check.equal("a removed one goes", [], () => changed.filter((type) => type === "paid"));

      // Either ending leaves nothing for the other, and keda has raw's code for both.
      if (deployer === "raw") await check.equal("the last one goes", [], () => deployWith());
      else {
        await check("they go with the function", { needs: ["env:garbage-collection"] }, async () => {
          await cli.succeeds(["delete"], { cwd });
          await cluster.untilList(triggers, "the function's Triggers go", (left) =>
            left.every(({ metadata }) => BY_HAND.includes(metadata.name)),
          );
        });
      }
      const left = async (): Promise<string[]> => {
        const names = (await cluster.list(triggers)).map(({ metadata }) => metadata.name);
        return BY_HAND.filter((name) => names.includes(name));
      };
      await check.equal("those written by hand stay", BY_HAND, left, { harm: "data-loss" });
    },
  );
}

for (const plain of [undefined, ...plainDeployers]) {
  const deployer = plain?.name ?? "knative";
  scenario(
    `${deployer}-subscriptions-of-others`,
    {
      title: `Deploying and deleting a ${deployer} function spares the Triggers of one whose name starts the same`,
      level: "should",
      harm: "outage",
      basis: "expected",
      source: "A command about one function leaves another alone",
      needs: plain ? needsOf("cli", plain) : [],
    },
    async (fixtures) => {
      const { check, cli, cluster, registry } = fixtures;
      const project = await registry.project();
      const [{ image }] = await Promise.all([project.pushFunction(), createBroker(fixtures), cli.login(project)]);
      const deploy = async (name: string): Promise<string> => {
        const subscriptions = [{ source: "default", filters: { type: name } }];
        const cwd = await cli.directory(nodeFunction({ name, funcYaml: { deploy: { subscriptions } } }));
        await cli.succeeds([...deployImage(image), "--deployer", deployer], { cwd });
        return cwd;
      };
      const others = async (): Promise<string[]> =>
        (await cluster.list(triggers))
          .filter(({ metadata }) => !metadata.deletionTimestamp)
          .map(typeOf)
          .filter((type) => type !== "orders");
      await deploy("orders-api");
      expect(await others(), "the types that its Triggers pass").toEqual(["orders-api"]);

      const cwd = await deploy("orders");
      await check.equal("after a deploy", ["orders-api"], others);
      const describesOthers = async (): Promise<boolean> => {
        const { subscriptions } = (await cli.succeeds(["describe", "-o", "json"], { cwd })).json(Described);
        return subscriptions?.some(({ type }) => type === "orders-api") ?? false;
      };
      await check.equal("describe leaves them out", false, describesOthers, { harm: "cosmetic" });
      await cli.succeeds(["delete"], { cwd });
      await check.equal("after a delete", ["orders-api"], others, { after: "after a deploy" });
    },
  );
}
