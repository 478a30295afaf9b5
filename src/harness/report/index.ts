// From a run's record to its verdict and its reports. commands.ts is apart, so that `--help` loads none of this.

export { readBaseline, writeBaseline } from "./baseline.ts";
export { exitCodeOf, isKnownFailure, judge } from "./judge.ts";
export { shardOf } from "./shard.ts";
export { writeReports } from "./store.ts";
export { formatVerdict } from "./terminal.ts";
