// Asks the user to confirm something.
import { button, el } from "./dom.js";

/** A dialog with an action, or none. It closes once `act` gives true, and shows why if that throws. */
export function ask(heading, content, action, act) {
  const fault = el("p.fault", { role: "alert" });
  const submit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      if (await act()) dialog.close();
    } catch (error) {
      fault.textContent = error.message;
    } finally {
      confirm.disabled = false;
    }
  };
  const cancel = button(action ? "Cancel" : "Close", () => dialog.close());
  const confirm = action && el("button.primary", {}, action);
  const dialog = el(
    "dialog",
    { "aria-label": heading, onclose: () => dialog.remove() },
    el(
      "form.card",
      { onsubmit: submit },
      el("h2", {}, heading),
      content,
      fault,
      el("div.row", {}, confirm, cancel),
    ),
  );
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}
