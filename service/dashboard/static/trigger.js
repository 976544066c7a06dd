// The button that photographs a part. Its verdict comes over the live feed, like any other.

import { setText } from "./dom.js";

export async function triggerPart({ currentTarget: button }) {
  button.disabled = true;
  setText("trigger-failure", "");
  try {
    const response = await fetch("/api/v1/triggers", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: "{}",
    });
    if (!response.ok) setText("trigger-failure", `The station refused the trigger (HTTP ${response.status})`);
  } catch {
    setText("trigger-failure", "The trigger got no answer");
  } finally {
    button.disabled = false;
  }
}
