const root = document.documentElement;
const remembered = (action) => {
  try { return action(); } catch { return null; }  // a file opened from disk may have no storage
};
root.dataset.theme = remembered(() => localStorage.theme) || "";

document.addEventListener("click", async ({ target }) => {
  if (target.closest("[data-theme-switch]")) {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    remembered(() => (localStorage.theme = root.dataset.theme));
  }
  const button = target.closest("[data-copy]");
  if (button) {
    await navigator.clipboard.writeText(JSON.parse(button.dataset.copy));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.target.closest("input") || event.metaKey || event.ctrlKey || event.altKey) return;
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.offsetParent);
  const target = event.key === "/" ? shown("[type=search]")[0] : shown("nav.tabs a")[event.key - 1];
  if (!target) return;
  event.preventDefault();
  target.matches("a") ? target.click() : target.focus();
});

// While a run is going, take the page again, unless the reader is in the middle of something.
async function follow() {
  if (!document.body.dataset.live) return;
  const busy = () => String(getSelection()) || document.querySelector("main :focus-visible, details[open]");
  try {
    const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html").body;
    if (!busy() && fresh.innerHTML !== document.body.innerHTML) document.body.replaceWith(fresh);
  } catch { /* the viewer has been closed */ }
  setTimeout(follow, 2000);
}
addEventListener("load", () => setTimeout(follow, 2000));
