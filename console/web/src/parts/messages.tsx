// What the page says in place of, or above, what was asked for.
import { CircleAlert, Info, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { Failure, Notice } from "../api/client";

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <span class="empty-icon"><Icon size={22} /></span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Waiting({ children }: { children: ComponentChildren }): VNode {
  return <div class="empty waiting" role="status"><span class="spinner" />{children}</div>;
}

export function FailureMessage({ failure }: { failure: Partial<Failure> }): VNode {
  return (
    <div class="message bad" role="alert">
      <CircleAlert size={16} />
      <div>
        <strong>{failure.error}</strong>
        {[failure.detail, failure.where && `In ${failure.where}.`, failure.hint].map((line) => line && <p>{line}</p>)}
      </div>
      {failure.code && <code title="SQLSTATE">{failure.code}</code>}
    </div>
  );
}

export function Notices({ notices }: { notices: Notice[] }): VNode {
  return (
    <>
      {notices.map(({ severity, message, hint }) => (
        <div class={`message ${severity === "WARNING" ? "warning" : "busy"}`} role="status">
          {severity === "WARNING" ? <TriangleAlert size={16} /> : <Info size={16} />}
          <div><strong>{message}</strong>{hint && <p>{hint}</p>}</div>
        </div>
      ))}
    </>
  );
}
