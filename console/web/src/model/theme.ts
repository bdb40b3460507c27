// The theme is the system's until the user picks one.
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const system = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

const currentTheme = (): Theme => ((localStorage.getItem("freshet.theme") ?? (system.matches ? "dark" : "light")) === "dark" ? "dark" : "light");

function applyTheme(): void {
  document.documentElement.dataset.theme = currentTheme();
  changes.dispatchEvent(new Event("change"));
}

export function startTheme(): void {
  system.addEventListener("change", applyTheme);
  applyTheme();
}

export function setTheme(theme: Theme): void {
  localStorage.setItem("freshet.theme", theme);
  applyTheme();
}

export function useTheme(): Theme {
  const [theme, set] = useState(currentTheme);
  useEffect(() => {
    const changed = (): void => set(currentTheme());
    changes.addEventListener("change", changed);
    return () => changes.removeEventListener("change", changed);
  }, []);
  return theme;
}
