// From the two axes on the command line to the subjects of each run.

import { createHash } from "node:crypto";
import { basename } from "node:path";
import { RELEASED_FUNC_UTILS } from "../subjects/func-util.ts";
import { REFERENCE } from "../subjects/reference.ts";
import { FROM_IMAGE, isFuncUtilsImage, isRelease, operatorCliInCluster } from "../subjects/releases/names.ts";
import type { SubjectChoice } from "../subjects/subjects.ts";
import { UsageError } from "../util/errors.ts";

export interface Axes {
  cli?: string[] | undefined;
  funcUtil?: string[] | undefined;
  operator?: string[] | undefined;
  operatorImage?: string[] | undefined;
  operatorInstalled?: boolean | undefined;
  operatorManifest?: string[] | undefined;
  operatorCli?: string[] | undefined;
}

export interface Pairing {
  /** The subjects, as the user named them. */
  cli: string;
  operator: string;
  /** Relative to the matrix's own directory. */
  reportDir: string;
  /** The flags of `run` that name these subjects. */
  choice: SubjectChoice;
  /** The CLI's func-util, where `choice` has another for the func that the operator drives. */
  cliFuncUtil?: string | undefined;
}

interface Subject {
  name: string;
  choice: SubjectChoice;
}

const MOST_PAIRINGS = 100;

/** Row by row, with a row for each CLI. `hasPods` says that images and releases of operators run as pods. */
export function pairingsOf(axes: Axes, hasPods: boolean): Pairing[] {
  const [clis, operators] = [clisOf(axes), operatorsOf(axes)];
  for (const axis of [clis, operators]) {
    const twice = axis.find(({ name }, index) => axis.findIndex((other) => other.name === name) < index);
    if (twice) throw new UsageError(`"${twice.name}" is named twice`);
  }
  const count = clis.length * operators.length;
  if (count > MOST_PAIRINGS) throw new UsageError(`these are ${count} pairings, and the limit is ${MOST_PAIRINGS}`);

  const named = dealOut(
    "--operator-cli",
    axes.operatorCli,
    operators.map(({ name }) => name),
  );
  const utils = funcUtilsOf(axes);
  return clis.flatMap((cli) =>
    operators.map(({ name, choice }) => {
      // A pod brings its own CLI.
      const isPod = choice.operatorInstalled || (hasPods && (choice.operatorImage || isRelease(name)));
      const driven = named.get(name) ?? operatorCliInCluster(choice, hasPods) ?? (isPod ? undefined : cli.choice.cli);
      const operatorCli = driven === REFERENCE.cli ? undefined : driven;
      const own = utils.get(cli.name);
      // One of another version may drop what a pipeline is told.
      const isFromImage = driven === FROM_IMAGE && own !== undefined && !isFuncUtilsImage(own);
      const funcUtil = utils.get(driven ?? "") ?? (isFromImage ? RELEASED_FUNC_UTILS : own);
      return {
        cli: cli.name,
        operator: name,
        reportDir: `cells/${slugOf(cli.name)}_${slugOf(name)}`,
        choice: { ...cli.choice, ...choice, operatorCli, funcUtil },
        cliFuncUtil: own === funcUtil ? undefined : own,
      };
    }),
  );
}

function clisOf({ cli: names = [REFERENCE.cli] }: Axes): Subject[] {
  return names.map((name) => ({ name, choice: name === REFERENCE.cli ? {} : { cli: name } }));
}

/** They are the CLIs', or else those of the funcs that the operators drive. */
function funcUtilsOf({ cli = [], operatorCli = [], funcUtil }: Axes): Map<string, string | undefined> {
  // One image pins func-utils for the releases too.
  const isPin = funcUtil?.length === 1 && isFuncUtilsImage(funcUtil[0]);
  const takesOne = (name: string): boolean => name !== REFERENCE.cli && (isPin || !isRelease(name));
  return dealOut("--func-util", funcUtil, (cli.some(takesOne) ? cli : operatorCli).filter(takesOne));
}

function operatorsOf({ operator, operatorImage, operatorInstalled, operatorManifest }: Axes): Subject[] {
  if (operatorInstalled && (operator ?? operatorImage ?? operatorManifest)) {
    throw new UsageError("with --operator-installed, no other operator or manifest can be installed beside it");
  }
  if (operatorInstalled) return [{ name: "the installed operator", choice: { operatorInstalled } }];
  const [names, images] = [operator ?? (operatorImage ? [] : [REFERENCE.operator]), operatorImage ?? []];
  const local = names.filter((name) => name !== REFERENCE.operator && !isRelease(name));
  const manifests = dealOut("--operator-manifest", operatorManifest, [...local, ...images]);
  return [
    ...names.map((name) => ({
      name,
      choice: name === REFERENCE.operator ? {} : { operator: name, operatorManifest: manifests.get(name) },
    })),
    ...images.map((name) => ({ name, choice: { operatorImage: name, operatorManifest: manifests.get(name) } })),
  ];
}

/** One file serves all of the user's own subjects. Several go to them in order. */
function dealOut(flag: string, files: string[] | undefined, subjects: string[]): Map<string, string | undefined> {
  if (!files) return new Map();
  if (subjects.length === 0)
    throw new UsageError(`${flag} has no subject to go with: a release and the reference bring their own`);
  if (files.length !== 1 && files.length !== subjects.length) {
    throw new UsageError(
      `${flag} names ${files.length} files for ${subjects.join(", ")}. Give one for all, or one for each in order`,
    );
  }
  return new Map(subjects.map((name, index) => [name, files[index] ?? files[0]]));
}

/** Safe as a directory and in a URL, the same from run to run, and distinct even where file names ignore case. */
function slugOf(name: string): string {
  if (/^[a-z0-9][a-z0-9@.-]{0,47}$/.test(name)) return name;
  const words =
    basename(name)
      .toLowerCase()
      .match(/[a-z0-9]+(\.[a-z0-9]+)*/g) ?? [];
  const hash = createHash("sha256").update(name).digest("hex").slice(0, 8);
  return [...words, ""].join("-").slice(0, 40) + hash;
}
