// What the session did beyond its conversation: files changed, hosts reached and hooks run.

const ACTION_KINDS = { files: ["changed", "files"], connection: ["connection", "tools"], hook: ["hook", "project"] };

/** Checkpoints are private, so only a server gives their diffs. */
function patchNode(action) {
  if (!session.isLive) return el("pre.dim", `An export holds no diffs of checkpoints. To see this one: troupe inspect ${session.id}`);
  if (action.patch !== undefined) return diffNode(action.patch.trimEnd().split("\n"));
  const note = el("pre.dim", "Reading the checkpoints…");
  function show(patch) {
    action.patch = patch;
    note.replaceWith(patchNode(action));
  }
  ask(`patch/${action.seq}`).then(show, (error) => (note.textContent = `No diff: ${error.message}`));
  return note;
}

function actionNode(action, state) {
  const { kind, title, by, outcome } = action;
  const [word, colour] = ACTION_KINDS[kind];
  const isPending = session.isRunning && ["unfinished", "unanswered", "asked"].includes(outcome);
  const mood = ["ok", "allowed"].includes(outcome) ? "good" : isPending || outcome === "asked" ? "dim" : "bad";
  const summary = [kind !== "hook" && el("span.dim", word), el("b", title), preview(by), el(`span.badge.${mood}`, outcome)];
  const body = () => [el("pre", by && `by: ${by}\n`, action.detail), kind === "files" && patchNode(action)];
  return collapsible(state, colour, summary, body);
}

views.set("actions", {
  title: "Actions",
  rows: [],

  build(action) {
    const onclick = () => go(at(action.seq), { isSmall: true });
    return Object.assign(actionNode(action, action), { onclick, outcome: action.outcome });
  },

  show(root) {
    for (const action of [...session.actions.values()].slice(this.rows.length)) this.rows.push(action);
    if (!this.head?.isConnected) {
      root.replaceChildren((this.head = el("div.head.dim")));
      Object.assign(this, { list: listIn(root, this.rows, this.build, 32), shown: null });
    }
    const count = (kind, noun) => counted(this.rows.filter((action) => action.kind === kind).length, noun);
    const totals = [`${count("files", "change")} to files`, `${count("connection", "connection")} by sandboxed commands`, `${count("hook", "hook")} run`];
    this.head.textContent = totals.join(" · ");
    this.list.grow();
    for (const { outcome, listIndex } of this.list.nodes) {
      if (outcome !== this.rows[listIndex].outcome) this.list.refresh(listIndex);
    }
    const { seq } = selectedEvent();
    // Hooks that run together share an event.
    const isSame = this.rows[this.list.selected]?.seq === seq;
    const index = isSame ? this.list.selected : this.rows.findLastIndex((action) => action.seq <= seq);
    this.list.select(index, seq === this.shown ? "none" : undefined);
    this.shown = seq;
  },

  step(by) {
    if (!this.rows.length) return;
    this.list.select(clamp(this.list.selected + by, 0, this.rows.length - 1));
    go(at(this.rows[this.list.selected].seq), { isSmall: true });
    this.list.node(this.list.selected)?.querySelector("summary").focus();
  },
});
