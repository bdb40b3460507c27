import { acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap, type CompletionSource, ifNotIn } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { sql } from "@codemirror/lang-sql";
import { bracketMatching } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState, type Extension, type Transaction } from "@codemirror/state";
import { drawSelection, EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import type { RefObject, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Failure } from "../api/client";
import { loadDraft, saveDraft, takeAdded } from "../model/route";
import { useStatus } from "../model/status";
import { writeName } from "../model/values";
import { dialect, highlighting, type Names, namespaceOf } from "./dialect";

const look = EditorView.theme({
  "&": { height: "100%", fontSize: "13.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-content": { padding: "12px 0" },
  ".cm-line": { padding: "0 14px" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none", paddingLeft: "10px" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": { background: "var(--selection)" },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--line-strong)", borderRadius: "8px", boxShadow: "var(--raised)", overflow: "hidden" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", maxHeight: "15em" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px", display: "flex", gap: "24px", justifyContent: "space-between" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--selection)", color: "var(--text)" },
  ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "700", color: "var(--accent)" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal", fontSize: "12px" },
  // The library's squiggle is an image in a data URL, which the page's policy forbids.
  ".cm-lintRange-error": { backgroundImage: "none", textDecoration: "underline wavy var(--bad)", textUnderlineOffset: "4px" },
});

/** Offers functions, and the columns of the relations that the text mentions, which the library offers only after a dot. */
function completeWords(names: Names, write: (name: string) => string): CompletionSource {
  const functions = names.functions.map((label) => ({ label, detail: "function", boost: -2 }));
  return ifNotIn(["String", "LineComment", "BlockComment", "QuotedIdentifier"], (context) => {
    const word = context.matchBefore(/[\w.]*/);
    if (!word || word.text.includes(".") || /^\d/.test(word.text) || (!word.text && !context.explicit)) return null;
    const text = context.state.doc.toString().toLowerCase();
    const words = new Set(text.split(/\W+/));
    const mentioned = names.relations.filter(({ name }) => words.has(name) || text.includes(`"${name.toLowerCase()}"`));
    const columns = mentioned.flatMap(({ columns }) => columns).map(({ name, type }) => ({ label: name, apply: write(name), detail: type, boost: 2 }));
    return { from: word.from, options: [...columns, ...functions], validFor: /^\w*$/ };
  });
}

/** Typing over highlighted text is done here, since Chrome would carry its colour over in a style attribute, which the policy forbids. */
const typeOver = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to, empty } = view.state.selection.main;
    if (inputType !== "insertText" || data === null || empty) return false;
    const insert = (): Transaction => view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    if (!view.state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, insert))) view.dispatch(insert());
    return true;
  },
});

/** Mounts a view in a shadow root. There its styles are constructed sheets, which the policy allows, and not inline ones. */
function mount(host: HTMLElement, state: EditorState): EditorView {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  return new EditorView({ state, root, parent: root });
}

/** The selection, or else all of the text, and where it starts. */
export function chosenText({ state }: EditorView): { text: string; from: number } {
  const { from, to, empty } = state.selection.main;
  return empty ? { text: state.doc.toString(), from: 0 } : { text: state.sliceDoc(from, to), from };
}

/** Underlines the word at which a failure points, or else nothing. */
export function markFailure(view: EditorView, { text, from }: { text: string; from: number }, failure?: Failure): void {
  const start = from + [...text].slice(0, (failure?.position ?? 1) - 1).join("").length;
  const marked = failure?.position && view.state.sliceDoc(from, from + text.length) === text;
  const end = Math.max(view.state.wordAt(Math.min(start, view.state.doc.length))?.to ?? 0, Math.min(start + 1, view.state.doc.length));
  view.dispatch(setDiagnostics(view.state, marked ? [{ from: Math.min(start, end - 1), to: end, severity: "error", message: failure.error }] : []));
}

interface Props {
  view: RefObject<EditorView | null>;
  names: Names;
  onRun(): void;
  onFollow(): void;
}

export function Editor(props: Props): VNode {
  const { view, names } = props;
  const { reserved } = useStatus();
  const [host, latest, language] = [useRef<HTMLDivElement>(null), useRef(props), useRef(new Compartment()).current];
  latest.current = props;
  useLayoutEffect(() => {
    if (!host.current) return;
    const doc = loadDraft();
    const extensions: Extension = [
      keymap.of([
        { key: "Mod-Enter", run: () => (latest.current.onRun(), true) },
        { key: "Shift-Mod-Enter", run: () => (latest.current.onFollow(), true) },
        { key: "Tab", run: acceptCompletion },
        ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap,
      ]),
      language.of(dialect), look, typeOver, highlighting, lineNumbers(), history(), drawSelection(), bracketMatching(), closeBrackets(), autocompletion({ icons: false }),
      placeholder("SELECT * FROM …"), EditorView.contentAttributes.of({ "aria-label": "SQL" }),
      EditorView.updateListener.of((update) => void (update.docChanged && saveDraft(update.state.doc.toString()))),
    ];
    const state = EditorState.create({ doc, extensions });
    const end = state.doc.length;
    const mounted = (view.current = mount(host.current, state));
    const added = takeAdded();
    mounted.dispatch({ selection: { anchor: added < end ? end - added : end, head: end }, scrollIntoView: true });
    mounted.focus();
    return () => mounted.destroy();
  }, []);
  useEffect(() => {
    const write = (name: string): string => writeName(name, reserved);
    const support = sql({ dialect, schema: namespaceOf(names, write), defaultSchema: "public", upperCaseKeywords: true });
    view.current?.dispatch({ effects: language.reconfigure([support, dialect.language.data.of({ autocomplete: completeWords(names, write) })]) });
  }, [names]);
  return <div class="editor" ref={host} />;
}

/** Highlighted SQL that cannot be edited. */
export function Code({ text }: { text: string }): VNode {
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!host.current) return;
    const extensions = [dialect, look, highlighting, EditorView.lineWrapping, EditorView.editable.of(false)];
    const view = mount(host.current, EditorState.create({ doc: text, extensions }));
    return () => view.destroy();
  }, [text]);
  return <div class="code" ref={host} />;
}
