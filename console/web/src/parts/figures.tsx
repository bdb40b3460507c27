// The small pieces that show how an item is doing.
import { Eye, Layers, ListTree, type LucideIcon, Radio, Send, Table2 } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { describeStatus, healthOf, type Item, keptRates, type Kind } from "../model/status";

const icons: Record<Kind, LucideIcon> = { source: Radio, table: Table2, view: Eye, "materialized view": Layers, index: ListTree, sink: Send };

export const kindClass = (kind: Kind): string => `kind-${kind.split(" ").at(-1)}`;
export const describeKind = ({ kind, connector }: Item): string => (connector ? `${connector} ${kind}` : kind);

export function KindIcon({ kind, size = 16 }: { kind: Kind; size?: number }): VNode {
  const Icon = icons[kind] ?? Table2;
  return <span class={`kind-icon ${kindClass(kind)}`}><Icon size={size} /></span>;
}

export function StatusPill({ item }: { item: Item }): VNode | null {
  if (!item.status) return null;
  const health = healthOf(item);
  return <span class={`pill ${health === "warning" ? "good" : health}`}><span class="dot" />{describeStatus(item)}</span>;
}

/** The newest rate is at the right. */
export function Sparkline({ rates }: { rates: number[] }): VNode {
  const top = Math.max(...rates, 1) * 1.15;
  const step = 100 / (Math.min(Math.max(rates.length, 8), keptRates) - 1);
  const left = 100 - (rates.length - 1) * step;
  const line = rates.map((rate, i) => `${i ? "L" : "M"}${(left + i * step).toFixed(1)} ${(29 - (rate / top) * 28).toFixed(1)}`).join("");
  return (
    <svg class="sparkline" viewBox="0 0 100 30" preserveAspectRatio="none" aria-hidden="true">
      {rates.length > 1 && <><path class="area" d={`${line}V30H${left}Z`} /><path class="line" d={line} /></>}
    </svg>
  );
}

export function Figure({ label, href, tone, children }: { label: string; href?: string; tone?: string; children: ComponentChildren }): VNode {
  const content = <><span class="figure-label">{label}</span><span class={`figure-value ${tone ?? ""}`}>{children}</span></>;
  return href ? <a class="figure" href={href}>{content}</a> : <div class="figure">{content}</div>;
}
