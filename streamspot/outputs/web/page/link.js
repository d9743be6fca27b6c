// The connection to streamspot. Its addresses are relative, so that a proxy can serve it anywhere.

// An update comes at least twice a second.
const SILENT_MILLISECONDS = 2200;
const GIVE_UP_MILLISECONDS = 5000;
const RETRY_MILLISECONDS = 1000;
const NO_WEBSOCKET = "streamspot answers, but its WebSocket does not. A proxy must pass WebSockets on.";

// `page` has the methods update(update), frame(frame, picture) and offline(refusal).
export async function stayConnected(page) {
  for (let failures = 0; ; ) {
    // Asking first also spares Firefox's wait after failed WebSockets, which grows to a minute.
    const { ticket, refusal } = await fetch("admit", { signal: AbortSignal.timeout(SILENT_MILLISECONDS) })
      .then((response) => response.json())
      .catch(() => ({}));
    failures = ticket && !(await listen(ticket, page)) ? failures + 1 : 0;
    page.offline(failures > 1 ? NO_WEBSOCKET : refusal);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

// Resolves when the socket is closed or given up, with whether anything came.
function listen(ticket, page) {
  const socket = new WebSocket(new URL(`live?ticket=${ticket}`, location).href.replace(/^http/, "ws"));
  const ask = () => socket.readyState === WebSocket.OPEN && socket.send(document.hidden ? "rows" : "next");
  let [frames, timers, heard] = [[], [], false];
  return new Promise((resolve) => {
    // A silent link never confirms a close, so this does not wait for it.
    const end = () => {
      timers.forEach(clearTimeout);
      socket.onmessage = socket.onclose = null;
      socket.close();
      resolve(heard);
    };
    const expectMore = () => {
      timers.forEach(clearTimeout);
      timers = [setTimeout(() => page.offline(), SILENT_MILLISECONDS), setTimeout(end, GIVE_UP_MILLISECONDS)];
    };
    expectMore();
    socket.onopen = ask;
    socket.onclose = end;
    socket.onmessage = async ({ data }) => {
      heard = true;
      expectMore();
      if (typeof data === "string") {
        const update = JSON.parse(data);
        frames = update.frames;
        page.update(update);
        if (update.outcome) end();
        else if (!frames.length) ask();
        return;
      }
      const frame = frames.shift();
      const isLast = !frames.length;
      page.frame(frame, await createImageBitmap(data));
      if (isLast) ask();
    };
  });
}
