// The console. It uses only the public HTTP API and SQL, and never turns text into markup.
import { render, type VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useRoute } from "./model/route";
import { needsLogin, StatusContext, usePolledStatus } from "./model/status";
import { startTheme } from "./model/theme";
import { DataflowPage } from "./pages/dataflow";
import { ObjectPage } from "./pages/object";
import { ProblemsPage } from "./pages/problems";
import { SignIn } from "./pages/sign_in";
import { SQLPage } from "./pages/sql";
import { FailureMessage, Waiting } from "./parts/messages";
import { Sidebar } from "./sidebar";

const titles = new Map([["sql", "SQL"], ["problems", "Problems"]]);

function App(): VNode {
  const [logins, setLogins] = useState(0);
  const { status, failure } = usePolledStatus(logins);
  const [page = "", name, tab] = useRoute();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${name ?? titles.get(page) ?? "Dataflow"} · Freshet`;
    // The editor takes the focus itself.
    if (page !== "sql") main.current?.focus();
  }, [page, name]);
  if (failure && needsLogin(failure)) return <SignIn failure={logins ? failure : undefined} onSubmit={() => setLogins(logins + 1)} />;
  if (!status) return <main class="alone">{failure ? <FailureMessage failure={failure} /> : <Waiting>Connecting…</Waiting>}</main>;
  return (
    <StatusContext.Provider value={status}>
      <button class="skip" onClick={() => main.current?.focus()}>Skip to the page</button>
      <Sidebar page={page} name={name} signedIn={logins > 0} />
      <main ref={main} tabIndex={-1}>
        {failure && <FailureMessage failure={{ error: failure.error, hint: "These are the last figures that it gave. The page goes on trying." }} />}
        {page === "sql" ? <SQLPage /> : page === "problems" ? <ProblemsPage /> : name !== undefined ? <ObjectPage key={name} name={name} tab={tab} /> : <DataflowPage />}
      </main>
    </StatusContext.Provider>
  );
}

startTheme();
render(<App />, document.getElementById("app") ?? document.body);
