// Shows the HTML that a Python view sends, and sends back what the person does.
// It knows nothing of tools or approvals: data-* attributes say what each element does.

// After a decision the next card may slide under the pointer, where a double click would hit it.
const COOLING_MS = 450;
const REFUSED = 1008;
const keyOf = (node) => node.dataset?.slot ?? node.dataset?.key;
const isField = (node) => node.matches("input, textarea, select");

// Makes `parent` hold what `next` holds, keeping focus, typed text and open folds.
function morph(parent, next) {
  const wanted = new Set([...next.children].map(keyOf));
  const keyed = new Map();
  for (const child of [...parent.children].filter(keyOf))
    wanted.has(keyOf(child)) ? keyed.set(keyOf(child), child) : child.remove();
  let at = parent.firstChild;
  for (const fresh of [...next.childNodes]) {
    const alike = at && !keyOf(at) && at.nodeName === fresh.nodeName;
    const old = keyOf(fresh) ? keyed.get(keyOf(fresh)) : alike && at;
    if (old && old === at) at = at.nextSibling;
    else parent.insertBefore(old || fresh, at);
    if (old) update(old, fresh);
  }
  while (at) [at] = [at.nextSibling, at.remove()];
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.dataset.slot || old.matches("output")) return;
  const { checked, value } = fresh;
  for (const name of old.getAttributeNames())
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  morph(old, fresh);
  // A field that acts as it changes shows the server's value, unless it is being typed in.
  if (!isField(old) || !old.form?.dataset.on) return;
  if (old.matches("[type=checkbox], [type=radio]")) old.checked = checked;
  else if (old.matches("select") || old !== document.activeElement) old.value = value;
}

class Live {
  constructor(root, subject) {
    Object.assign(this, { root, subject, html: new Map(), waiting: new Map(), count: 0 });
    root.innerHTML = '<div data-slot="root"></div><p class="toast" role="alert"></p>';
    this.stop = new AbortController();
    const { signal } = this.stop;
    for (const type of ["click", "submit", "change", "input"])
      root.addEventListener(type, (event) => this[`on_${type}`](event), { signal });
    addEventListener("keydown", (event) => this.on_key(event), { signal, capture: true });
    addEventListener("pointerdown", (event) => this.closeMenus(event.target), { signal });
    this.connect();
  }

  connect() {
    const socket = (this.socket = new WebSocket(location.origin.replace("http", "ws") + "/live"));
    socket.onopen = () => socket.send(this.hello);
    socket.onmessage = ({ data }) => {
      this.root.classList.remove("offline");
      const message = JSON.parse(data);
      "done" in message ? this.settle(message) : this.show(message);
    };
    socket.onclose = ({ code }) => {
      if (this.stop.signal.aborted) return;
      // After a restart or a long sleep the ticket is void, and a rerun of the script brings a new one.
      if (code === REFUSED) this.ask({});
      this.root.classList.add("offline");
      this.waiting.clear();
      this.retry = setTimeout(() => this.connect(), 1000);
    };
  }

  close() {
    this.stop.abort();
    clearTimeout(this.retry);
    clearTimeout(this.timer);
    this.socket.close();
  }

  all(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  show({ blocks, gone }) {
    const focused = this.root.contains(document.activeElement) && document.activeElement;
    const following = this.all("[data-follow]").filter(
      (pane) => this.acted || pane.scrollHeight - pane.scrollTop - pane.clientHeight < 120,
    );
    const first = !this.html.size;
    for (const name of gone) this.html.delete(name);
    for (const [name, html] of Object.entries(blocks)) this.html.set(name, html);
    this.fill(this.root.firstChild, blocks);
    for (const pane of first ? this.all("[data-follow]") : following)
      pane.scrollTop = pane.dataset.follow === "top" ? 0 : pane.scrollHeight;
    this.acted = false;
    const fresh = this.all("[data-show]").filter((each) => !each.shown);
    for (const each of fresh) each.shown = true;
    fresh[0]?.scrollIntoView({ block: "nearest" });
    if (fresh[0]?.dataset.show === "focus") fresh[0].focus();
    else if (first ? matchMedia("(hover)").matches : focused && !focused.checkVisibility())
      this.all("[data-home]")[0]?.focus({ preventScroll: true });
    for (const time of this.all("time[data-local]"))
      time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const address = this.all("[data-address]")[0]?.dataset.address;
    if (address && address !== location.search) history.replaceState(history.state, "", address);
    clearTimeout(this.timer);
    const [timed] = this.all("[data-after]");
    if (timed) this.timer = setTimeout(() => this.send(timed), timed.dataset.after);
  }

  fill(slot, blocks) {
    const name = slot.dataset.slot;
    if (name in blocks || !slot.filled) {
      const template = document.createElement("template");
      template.innerHTML = this.html.get(name) ?? "";
      morph(slot, template.content);
      slot.filled = true;
    }
    const own = (inner) => inner.parentElement.closest("[data-slot]") === slot;
    for (const inner of [...slot.querySelectorAll("[data-slot]")].filter(own)) this.fill(inner, blocks);
  }

  send(source, submitter) {
    const { do: name, on, ...fields } = { ...source.dataset, ...submitter?.dataset };
    if (this.root.classList.contains("offline")) return this.toast("Not connected. Is Sayso still running?");
    if (!on && [...this.waiting.values()].some((each) => each.source === source)) return;
    if ("decides" in fields) {
      if (this.root.classList.contains("cooling")) return;
      this.root.classList.add("cooling");
      setTimeout(() => this.root.classList.remove("cooling"), COOLING_MS);
    }
    const typed = source.matches("form") ? Object.fromEntries(new FormData(source)) : {};
    this.acted = "jump" in fields;
    this.waiting.set(++this.count, { source, typed, fold: source.closest("details") });
    this.socket.send(JSON.stringify({ id: this.count, do: name, fields: { ...typed, ...fields } }));
  }

  settle({ done, problem, outcome }) {
    const { source, typed, fold } = this.waiting.get(done);
    this.waiting.delete(done);
    const output = source.querySelector("output");
    if (output) output.textContent = problem ?? "";
    if (problem) return output?.checkVisibility() || this.toast(problem);
    this.toast(outcome?.notice ?? "", true);
    if (outcome?.page) this.ask(outcome);
    if (source.dataset.on) return;
    for (const field of source.querySelectorAll("[data-clear]"))
      field.value = field.value.replace(typed[field.name], "");
    if ("close" in source.dataset) fold.open = false;
  }

  toast(text, good) {
    const toast = this.root.lastChild;
    toast.textContent = text;
    toast.classList.toggle("good", !!good);
    clearTimeout(this.fading);
    if (text) this.fading = setTimeout(() => (toast.textContent = ""), good ? 4000 : 12000);
  }

  closeMenus(except) {
    const open = this.all("details.menu[open]").filter((menu) => !menu.contains(except));
    for (const menu of open) menu.open = false;
    return open;
  }

  on_click(event) {
    const target = event.target.closest("[data-ask], [data-do]:not(form)");
    if (!target || (target.href && (event.ctrlKey || event.metaKey))) return;
    event.preventDefault();
    target.dataset.ask ? this.ask(JSON.parse(target.dataset.ask)) : this.send(target);
  }

  on_submit(event) {
    event.preventDefault();
    this.send(event.target, event.submitter);
  }

  on_change({ target: { form }, type }) {
    if (form?.dataset.on === type) this.send(form);
  }

  on_input(event) {
    this.on_change(event);
  }

  on_key(event) {
    const { key, target } = event;
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const inside = this.root.contains(target);
    if (key === "Enter" && inside && "enter" in target.dataset && !event.shiftKey) {
      if (target.value.trim() || !("home" in target.dataset)) target.form.requestSubmit();
    } else if (key === "Escape" && inside && this.all("details.menu[open]").length) {
      this.closeMenus()[0].querySelector("summary").focus();
    } else if (!isField(target) || (inside && key === "Escape")) {
      // A key works within its scope alone, so that stray typing never decides a call.
      const keyed = this.all(`[aria-keyshortcuts~="${CSS.escape(key === " " ? "Space" : key)}" i]`).find(
        (each) => each.checkVisibility() && (each.closest("[data-scope]") ?? document).contains(target),
      );
      const [scope] = key === "Escape" && inside ? this.all("[data-scope]") : [];
      if (keyed && !(event.repeat && keyed.closest("[data-scope]"))) keyed.click();
      else if (scope) scope.focus();
      else return;
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

export default function ({ parentElement: host, data: [data], setTriggerValue }) {
  const hello = JSON.stringify(data);
  const root = host.querySelector(".sayso") ?? host.appendChild(document.createElement("div"));
  root.classList.add("sayso");
  const subject = JSON.stringify([data.view, data.params]);
  if (root.live?.subject !== subject || root.live.stop.signal.aborted) {
    root.live?.close();
    root.live = new Live(root, subject);
  }
  // After a restart only the ticket is new, and what was typed stays on screen.
  root.live.hello = hello;
  root.live.ask = (value) => setTriggerValue("asked", value);
  return () => root.live.close();
}
