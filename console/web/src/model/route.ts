// The page's place is in the URL's fragment, so it works under any path and the back button works too.
import { useEffect, useState } from "preact/hooks";

export const linkTo = (...parts: string[]): string => `#/${parts.map(encodeURIComponent).join("/")}`;

function readRoute(): string[] {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

export function useRoute(): string[] {
  const [route, setRoute] = useState(readRoute);
  useEffect(() => {
    const changed = (): void => setRoute(readRoute());
    addEventListener("hashchange", changed);
    changed();
    return () => removeEventListener("hashchange", changed);
  }, []);
  return route;
}

// The editor's text may hold a password, so it does not outlast the tab.
export const loadDraft = (): string => sessionStorage.getItem("freshet.sql") ?? "";
export const saveDraft = (sql: string): void => sessionStorage.setItem("freshet.sql", sql);

/** Opens the editor with a statement after what it already has. Nothing is run. */
export function openInEditor(sql: string): void {
  const draft = loadDraft().trimEnd();
  saveDraft(draft ? `${draft}\n\n${sql}` : sql);
  sessionStorage.setItem("freshet.selected", String(sql.length));
  location.hash = linkTo("sql");
}

/** How much of the draft's end openInEditor has just added. */
export function takeAdded(): number {
  const length = Number(sessionStorage.getItem("freshet.selected"));
  sessionStorage.removeItem("freshet.selected");
  return length;
}
