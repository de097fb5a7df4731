/** Okabe and Ito's palette, which colour-blind readers can tell apart, tuned for both themes. */
const lines = ["#2b7fd4", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8f7ee6", "#8c96a8"];

export const lineColour = (index: number): string => lines[index % lines.length] ?? "";

export const themeColour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** One hue from faint to strong, which reads the same to everyone. */
export const heatColour = (part: number, hot: boolean): string =>
  `rgb(${hot ? "213 94 0" : "43 127 212"} / ${0.14 + 0.86 * Math.max(0, Math.min(1, part))})`;
