/** Prints the median milliseconds from opening each hub's Cluster page to its heat map and charts being drawn. */
import { launch } from "../tests/browser/session";

const turns = 11;
const drawn = `new Promise((resolve) => {
  const look = () => document.querySelector("canvas[data-drawn]") && document.querySelector(".uplot")
    ? requestAnimationFrame(() => resolve(performance.now())) : requestAnimationFrame(look);
  look();
})`;

const browser = await launch();
for (const url of process.argv.slice(2)) {
  const times: number[] = [];
  for (let turn = 0; turn < turns; turn++) {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
    await page.goto(url, { waitUntil: "commit" });
    times.push(await page.evaluate<number>(drawn));
    await page.close();
  }
  console.log(times.sort((first, second) => first - second)[turns >> 1]);
}
await browser.close();
