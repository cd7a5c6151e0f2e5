// Unlike a cookie, these stores are never sent to another port of the same computer, which may be someone else's.
// localStorage is shared by the browser's tabs; sessionStorage belongs to one tab, and survives its reload.
export default function ({ data, setTriggerValue }) {
  const found = { secret: null, workspace: null };
  try {
    if (data.secret) localStorage.setItem("fusionlib-secret", data.secret);
    if (data.workspace) sessionStorage.setItem("fusionlib-workspace", data.workspace);
    found.secret = localStorage.getItem("fusionlib-secret");
    found.workspace = sessionStorage.getItem("fusionlib-workspace");
  } catch {
    // A browser that blocks storage still gets its page.
  }
  if (data.question) setTriggerValue("found", found);
}
