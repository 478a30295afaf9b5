/** Does an executable's work. Without this, Node exits with 0 when nothing is left that could finish it. */
export function runMain(work: Promise<unknown>, fail: (error: unknown) => void): void {
  const unfinished = (): void => fail(new Error("the command stopped before it had finished"));
  process.once("beforeExit", unfinished);
  void work.catch(fail).finally(() => process.off("beforeExit", unfinished));
}
