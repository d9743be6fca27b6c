// Joins the page's parts, and says how the run and the connection to it are.

import { fill, timeOfDay } from "./dom.js";
import { stayConnected } from "./link.js";
import { showRows, showRowsOffline } from "./list.js";
import { forgetPanels, showFrame, showPanels, showPanelsOffline } from "./panels.js";

const OUTCOMES = { finished: "finished", stopped: "was stopped", failed: "failed" };

let last = null; // update

function say(state, connection, lines) {
  document.body.dataset.state = state;
  fill(document, { "#connection": connection, "#notice": lines.join("\n") });
}

stayConnected({
  update(update) {
    if (update.run !== last?.run) forgetPanels();
    last = update;
    showPanels(update.panels);
    showRows(update);
    say("online", "connected", update.faults);
  },
  frame: showFrame,
  offline(refusal) {
    showPanelsOffline();
    showRowsOffline();
    if (refusal) {
      say("offline", "waiting", [refusal]);
    } else if (last?.outcome) {
      const ending = `The run ${OUTCOMES[last.outcome]} at ${timeOfDay(last.now)}.`;
      say("over", `${last.outcome}, disconnected`, [`${ending} This page goes on when another starts.`, ...last.faults]);
    } else {
      const since = last ? ` since ${timeOfDay(last.now)}` : "";
      say("offline", "disconnected", [`No answer from streamspot${since}. Trying again.`]);
    }
  },
});
