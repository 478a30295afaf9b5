export { ScenarioReporter as default } from "./runner/reporter.ts";
