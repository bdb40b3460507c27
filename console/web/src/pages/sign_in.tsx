import type { VNode } from "preact";
import { type Failure, setCredentials } from "../api/client";
import { FailureMessage } from "../parts/messages";

export function SignIn({ failure, onSubmit }: { failure?: Failure; onSubmit(): void }): VNode {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    setCredentials(String(fields.get("user")), String(fields.get("password")));
    onSubmit();
  };
  return (
    <main class="alone">
      <form class="panel sign-in" onSubmit={submit}>
        <img src="assets/icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Freshet</h1>
        <p class="muted">Use the same role as you would with psql.</p>
        {failure && <FailureMessage failure={{ error: failure.error }} />}
        <label>User<input name="user" defaultValue="freshet" autocomplete="username" autocapitalize="none" required /></label>
        <label>Password<input name="password" type="password" autocomplete="current-password" autofocus /></label>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
