import { existsSync } from "node:fs";
import { join } from "node:path";
import { dockerConfigFor } from "../../../credentials/credentials.ts";
import { BUILD_KEY } from "../../../credentials/secret.ts";
import { pushImage } from "../../../oci/images.ts";
import { layerFromDirectory } from "../../../oci/layers.ts";
import { digestOf } from "../../../oci/model.ts";
import type { Repository } from "../../../oci/reference.ts";
import { UsageError } from "../../../util/errors.ts";
import { buildSecretName, CA_KEY, INSTALL_KEY, sourceKeyName } from "../../builder/request.ts";
import { seal } from "../../builder/sealed-source.ts";
import { refuseAbsentContent } from "../../image/absent-content.ts";
import { clientFor } from "../../image/login.ts";
import { shippedMiddleware } from "../../image/middleware.ts";
import { parsePlatform } from "../../image/platform.ts";
import { needsNpm, readPackageJson } from "../../image/project.ts";
import { stageSource } from "../../image/stage.ts";
import { readStartScript } from "../../image/start-script.ts";
import { temporaryDirectory } from "../../temporary.ts";
import { asUpstream, middlewareAskedFor } from "../as-upstream.ts";
import type { Context } from "../context.ts";
import { parseDuration } from "../duration.ts";
import type { Flags } from "../flags.ts";
import { baseImageOf, chosenBaseOf, installSettingsOf } from "../local-build.ts";
import { commitLabel, ignoredByGit, readWorkTree } from "../local-git.ts";
import type { PushAccess } from "../registry/push-access.ts";
import { type ImageChoice, pushName } from "../settings.ts";
import type { Source } from "../source.ts";
import { claimOf } from "./claim.ts";
import type { BuildPlan } from "./pipeline-run.ts";

const DEFAULT_TIMEOUT = "30m";

/** Works out a remote build. A source that is not to be fetched from git is sent to the registry on the way. */
export async function planBuild(
  flags: Flags,
  { source, image, access }: { source: Source; image: ImageChoice; access: PushAccess },
  context: Context,
): Promise<BuildPlan> {
  const { dir, config, git } = source;
  const builderImage = context.env.FUNC_REF_BUILDER_IMAGE;
  if (!builderImage)
    throw new UsageError("--remote needs FUNC_REF_BUILDER_IMAGE, the image that the build's steps run in");
  if (access.login.kind === "registry-token")
    throw new UsageError("--token is not supported with --remote; use --username");
  const custom = ["pipeline.yaml", "pipeline-run.yaml"].find((file) => existsSync(join(dir, ".tekton", file)));
  if (custom) throw new UsageError(`a custom pipeline (.tekton/${custom}) is not supported`);
  const timeoutMs = parseDuration(flags.text("build-timeout") || DEFAULT_TIMEOUT, "--build-timeout");
  if (timeoutMs === 0) throw new UsageError("--build-timeout must be more than 0s");
  parsePlatform(flags.text("platform"));

  const manifest = await readPackageJson(dir);
  readStartScript(manifest.scripts);
  if (!asUpstream(context)) await refuseAbsentContent(dir, context);
  const installs = needsNpm(manifest);
  const latest = shippedMiddleware(context.home, context.env.FUNC_REF_MIDDLEWARE_VERSION).version;
  const middlewareVersion = asUpstream(context) ? middlewareAskedFor(manifest, latest, context.home) : latest;
  const uploaded = git ? undefined : await upload(dir, image.reference, access, context);
  const data = {
    ...(uploaded && { [sourceKeyName(uploaded.image)]: uploaded.key }),
    [BUILD_KEY]: dockerConfigFor(image.reference.host, access.login),
    ...(installs ? { [INSTALL_KEY]: JSON.stringify(await installSettingsOf(source, context)) } : {}),
    ...(access.connection.ca ? { [CA_KEY]: access.connection.ca } : {}),
  };
  const request = {
    gitRepository: git?.url ?? "",
    gitRevision: git?.commit ?? "",
    contextDir: git?.dir ?? "",
    gitHostKey: git?.hostKey ?? "",
    imageName: pushName(image.reference),
    baseImage: baseImageOf(flags, config, context),
    chosenBase: chosenBaseOf(flags, config) ?? "",
    platform: flags.text("platform") ?? "",
    middlewareVersion,
    middlewareLabel: middlewareVersion === latest ? "" : latest,
    commit: commitLabel(git ? { commit: git.commit, changes: [] } : await readWorkTree(dir, context)) ?? "",
    tlsVerify: String(!image.insecure),
    timestamp: String(flags.boolean("build-timestamp") ?? false),
    sourceImage: uploaded?.image ?? "",
  };
  const expanded = Object.values(request).find((value) => /\$[($]/.test(value));
  if (expanded) throw new UsageError(`Tekton would read part of "${expanded}" as a variable`);
  return {
    request,
    sourceDigest: uploaded?.digest,
    builderImage,
    secret: { name: buildSecretName(config.name), data },
    gitSecret: git?.secret,
    claim: claimOf(flags, config),
    timeoutMs,
    outlivesTerm: flags.boolean("keep-build") ?? false,
  };
}

/** Pushes the source to the function's own repository, sealed, as an image with one layer and no tag. */
async function upload(
  dir: string,
  { host, repository }: Repository,
  access: PushAccess,
  context: Context,
): Promise<{ image: string; key: string; digest: string }> {
  context.say(`Uploading the source to ${host}/${repository}`);
  await using staged = await temporaryDirectory();
  await stageSource(dir, staged.path, await ignoredByGit(dir, context));
  using client = clientFor({ host, repository }, access.login, access.connection);
  // A reference with a digest, whichever, is pushed under the manifest's own digest.
  const untagged = { host, repository, digest: digestOf("") };
  const source = await layerFromDirectory(staged.path);
  const { sealed, key } = await seal(source);
  return { image: (await pushImage(client, untagged, { layers: [sealed] })).pinned, key, digest: source.digest };
}
