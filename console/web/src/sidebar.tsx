import { LogOut, type LucideIcon, Moon, Search, SquareTerminal, Sun, TriangleAlert, Workflow } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "./model/format";
import { linkTo } from "./model/route";
import { countProblems, healthOf, type Kind, useStatus } from "./model/status";
import { setTheme, useTheme } from "./model/theme";
import { KindIcon } from "./parts/figures";

const pages: [id: string, title: string, icon: LucideIcon][] = [["", "Dataflow", Workflow], ["sql", "SQL", SquareTerminal], ["problems", "Problems", TriangleAlert]];
const groups: [title: string, kinds: Kind[]][] = [["Sources", ["source"]], ["Tables", ["table"]], ["Views", ["materialized view", "view"]], ["Indexes", ["index"]], ["Sinks", ["sink"]]];

export function Sidebar({ page, name, signedIn }: { page: string; name?: string; signedIn: boolean }): VNode {
  const [status, theme] = [useStatus(), useTheme()];
  const [filter, setFilter] = useState("");
  const finder = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const find = (event: KeyboardEvent): void => {
      const target = event.composedPath()[0];
      if (event.key !== "/" || (target instanceof HTMLElement && (target.isContentEditable || target.matches("input, textarea")))) return;
      event.preventDefault();
      finder.current?.focus();
    };
    addEventListener("keydown", find);
    return () => removeEventListener("keydown", find);
  }, []);
  const found = groups
    .map(([title, kinds]) => ({ title, items: status.items.filter((item) => kinds.includes(item.kind) && item.name.toLowerCase().includes(filter.toLowerCase())) }))
    .filter(({ items }) => items.length > 0);
  const openFirst = (event: KeyboardEvent): void => {
    const first = found[0]?.items[0];
    if (event.key !== "Enter" || !first) return;
    location.hash = linkTo("objects", first.name);
    setFilter("");
  };
  const [problems, other] = [countProblems(status), theme === "dark" ? "light" : "dark"] as const;
  return (
    <div class="sidebar">
      <a class="brand" href={linkTo("")}><img src="assets/icon.svg" alt="" width={26} height={26} />Freshet</a>
      <nav class="pages" aria-label="Pages">
        {pages.map(([id, title, Icon]) => (
          <a href={linkTo(id)} aria-current={id === page ? "page" : undefined}>
            <Icon size={16} /><span class="name">{title}</span>{id === "problems" && problems > 0 && <span class="badge">{formatCount(problems)}</span>}
          </a>
        ))}
      </nav>
      {status.items.length > 0 && (
        <label class="search">
          <Search size={14} />
          <input ref={finder} placeholder="Find" aria-label="Find an object" value={filter} onInput={(event) => setFilter(event.currentTarget.value)} onKeyDown={openFirst} />
          <kbd>/</kbd>
        </label>
      )}
      <nav class="objects" aria-label="Objects">
        {found.map(({ title, items }) => (
          <section key={title}>
            <h2>{title}</h2>
            {items.map((item) => (
              <a key={item.name} href={linkTo("objects", item.name)} aria-current={item.name === name ? "page" : undefined}>
                <KindIcon kind={item.kind} size={14} /><span class="name">{item.name}</span>
                {healthOf(item) !== "good" && <span class={`dot ${healthOf(item)}`} title={item.rejected ? "has rejected records" : item.status} />}
              </a>
            ))}
          </section>
        ))}
        {filter && found.length === 0 && <p class="muted">Nothing has that name.</p>}
      </nav>
      <footer>
        <span class="name muted">Signed in as <b>{status.user}</b></span>
        {signedIn && <button class="icon" aria-label="Sign out" title="Sign out" onClick={() => { sessionStorage.clear(); location.reload(); }}><LogOut size={15} /></button>}
        <button class="icon" aria-label={`Switch to the ${other} theme`} title={`Switch to the ${other} theme`} onClick={() => setTheme(other)}>{theme === "dark" ? <Sun size={16} /> : <Moon size={16} />}</button>
      </footer>
    </div>
  );
}
