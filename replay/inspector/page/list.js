// A long list of rows of any height. Only the pages of rows near the window are in the document.

const PAGE_ROWS = 40;

class VirtualList {
  constructor(root, rows, build, guessedRowPx) {
    Object.assign(this, { root, rows, build, guessedRowPx, pages: [], selected: -1 });
    this.body = root.appendChild(el("div"));
    const onSight = (sightings) => {
      for (const { target, isIntersecting } of sightings) {
        if (isIntersecting) this.fill(target);
        else this.empty(target);
      }
    };
    this.observer = new IntersectionObserver(onSight, { root, rootMargin: "800px 0px" });
    this.grow();
  }

  /** Takes in the rows that were added since the last call. */
  grow() {
    const last = this.pages.at(-1);
    if (last?.firstChild) this.fill(last);
    while (this.pages.length * PAGE_ROWS < this.rows.length) {
      const page = el("div.page", { start: this.pages.length * PAGE_ROWS });
      page.style.height = `${Math.min(PAGE_ROWS, this.rows.length - page.start) * this.guessedRowPx}px`;
      this.pages.push(this.body.appendChild(page));
      this.observer.observe(page);
    }
  }

  fill(page) {
    const stop = Math.min(page.start + PAGE_ROWS, this.rows.length);
    for (let index = page.start + page.children.length; index < stop; index++) {
      page.append(this.built(index));
    }
    page.style.height = "";
  }

  built(index) {
    const node = Object.assign(this.build(this.rows[index]), { listIndex: index });
    node.classList.toggle("selected", index === this.selected);
    return node;
  }

  /** Builds a row again, if it is in the document. */
  refresh(index) {
    this.node(index)?.replaceWith(this.built(index));
  }

  get nodes() {
    return [...this.body.querySelectorAll(".page > *")];
  }

  isInSight(node) {
    const [own, box] = [node, this.root].map((each) => each?.getBoundingClientRect());
    return Boolean(own) && own.bottom > box.top + 4 && own.top < box.bottom - 4;
  }

  empty(page) {
    if (!page.firstChild) return;
    page.style.height = `${page.offsetHeight}px`;
    page.replaceChildren();
  }

  node(index) {
    return this.pages[Math.floor(index / PAGE_ROWS)]?.children[index % PAGE_ROWS];
  }

  /** By default, a row that is in sight stays where it is, and any other is centred. */
  reveal(index, block) {
    if (block === "none" || (!block && this.isInSight(this.node(index)))) return;
    const page = Math.floor(index / PAGE_ROWS);
    // With its neighbours at their true heights, the row stays where it is put.
    for (const near of this.pages.slice(Math.max(0, page - 1), page + 2)) this.fill(near);
    const node = this.node(index);
    node?.scrollIntoView({ block: block ?? (node.offsetHeight > this.root.clientHeight ? "start" : "center") });
  }

  select(index, block) {
    this.node(this.selected)?.classList.remove("selected");
    this.selected = index;
    if (index >= 0) this.reveal(index, block);
    this.node(index)?.classList.add("selected");
  }

  /** Opens a row that a search found, and scrolls to the words. */
  showHit(index) {
    this.rows[index].isOpen = true;
    this.select(index);
    this.refresh(index);
    const marks = [...this.node(index).querySelectorAll("mark")];
    (marks.find((mark) => !mark.closest("summary")) ?? marks[0])?.scrollIntoView({ block: "center" });
  }

  get isAtEnd() {
    return this.root.scrollHeight - this.root.scrollTop - this.root.clientHeight < 40;
  }

  toEnd() {
    this.reveal(this.rows.length - 1);
    this.root.scrollTop = this.root.scrollHeight;
  }
}

/** A list in a scrolling box of its own, at the end of `root`. */
function listIn(root, rows, build, guessedRowPx) {
  return new VirtualList(root.appendChild(el("div.scroll", { tabIndex: 0 })), rows, build, guessedRowPx);
}
