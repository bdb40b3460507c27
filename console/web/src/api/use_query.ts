import { useEffect, useState } from "preact/hooks";
import { type Answer, run, type Script } from "./client";

/** Calls work now and then again after each pause, until the signal aborts. A hidden page skips its turns. */
export async function repeat(work: () => Promise<void>, pauseMillis: number, signal: AbortSignal): Promise<void> {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await work();
    await new Promise((resolve) => setTimeout(resolve, pauseMillis));
  }
}

/** The answer to a script, or nothing until it has come. With a pause, it is kept fresh. */
export function useQuery(script: Script | undefined, pauseMillis?: number): Answer | undefined {
  const key = JSON.stringify(script);
  const [latest, setLatest] = useState<{ key: string; answer: Answer }>();
  useEffect(() => {
    if (!script) return;
    const stop = new AbortController();
    const ask = async (): Promise<void> => {
      const answer = await run(script, stop.signal);
      if (!stop.signal.aborted) setLatest({ key, answer });
    };
    void (pauseMillis ? repeat(ask, pauseMillis, stop.signal) : ask());
    return () => stop.abort();
  }, [key, pauseMillis]);
  return latest && latest.key === key ? latest.answer : undefined;
}
