// Draw millions of points by writing pixels. Each pixel remembers its row, which makes hovering free.

const ROUGH_POINTS = 300_000; // While the view moves, only about this many are drawn.

export class Scatter {
  /** The point in the middle of the canvas, and pixels per unit. */
  view = { x: 0, y: 0, scale: 1 };
  #rows;

  constructor(canvas, points) {
    this.canvas = canvas;
    this.points = points;
    this.count = points.length / 2;
  }

  /** Show every point. Returns false if none has a place. */
  fit() {
    let [left, right, bottom, top] = [Infinity, -Infinity, Infinity, -Infinity];
    for (let i = 0; i < this.points.length; i += 2) {
      const [x, y] = [this.points[i], this.points[i + 1]];
      if (x < left) left = x;
      if (x > right) right = x;
      if (y < bottom) bottom = y;
      if (y > top) top = y;
    }
    const { clientWidth, clientHeight } = this.canvas;
    const scale = 0.92 * Math.min(clientWidth / (right - left || 1), clientHeight / (top - bottom || 1));
    this.view = { x: (left + right) / 2, y: (bottom + top) / 2, scale };
    return left <= right;
  }

  /** From pixels on the canvas to the map's own units. */
  toMap(px, py) {
    const { x, y, scale } = this.view;
    return [x + (px - this.canvas.width / 2) / scale, y - (py - this.canvas.height / 2) / scale];
  }

  move(dx, dy) {
    this.view.x -= dx / this.view.scale;
    this.view.y += dy / this.view.scale;
  }

  zoom(factor, px = this.canvas.width / 2, py = this.canvas.height / 2) {
    const [x, y] = this.toMap(px, py);
    this.view.scale *= factor;
    const [movedX, movedY] = this.toMap(px, py);
    this.view.x += x - movedX;
    this.view.y += y - movedY;
  }

  /** Higher shades cover lower ones. `palette` has each shade's colour as a packed RGBA pixel. */
  draw(shades, palette, isRough) {
    const { canvas, points, view } = this;
    const width = (canvas.width = canvas.clientWidth);
    const height = (canvas.height = canvas.clientHeight);
    const step = isRough ? Math.ceil(this.count / ROUGH_POINTS) : 1;
    const [x0, y0] = [width / 2 - view.x * view.scale, height / 2 + view.y * view.scale];

    const tops = new Int32Array(width * height).fill(-1);
    let filled = 0;
    for (let row = 0; row < this.count; row += step) {
      const px = x0 + points[2 * row] * view.scale;
      const py = y0 - points[2 * row + 1] * view.scale;
      if (!(px >= 0 && px < width && py >= 0 && py < height)) continue;
      const at = (py | 0) * width + (px | 0);
      if (tops[at] < 0) filled++;
      if (tops[at] < 0 || shades[row] > shades[tops[at]]) tops[at] = row;
    }

    // The fewer there are in sight, the larger they are drawn.
    const radius = filled < 1500 ? 3 : filled < 12_000 ? 2 : filled < 60_000 ? 1 : 0;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const rows = new Int32Array(width * height).fill(-1);
    for (let at = 0; at < tops.length; at++) {
      const row = tops[at];
      if (row < 0) continue;
      for (let dy = -radius; dy <= radius; dy++) {
        for (let dx = -radius; dx <= radius; dx++) {
          const to = at + dy * width + dx;
          const isInDisc = dx * dx + dy * dy <= radius * (radius + 1);
          const x = (at % width) + dx;
          if (!isInDisc || x < 0 || x >= width || (rows[to] >= 0 && shades[rows[to]] > shades[row])) continue;
          rows[to] = row;
          pixels[to] = palette[shades[row]];
        }
      }
    }
    this.#rows = rows;
    canvas.getContext("2d").putImageData(image, 0, 0);
  }

  /** The row that is drawn at a pixel or next to it, or -1. */
  rowAt(px, py) {
    const { width } = this.canvas;
    const at = Math.floor(py) * width + Math.floor(px);
    return [0, -2, 2, -2 * width, 2 * width].map((by) => this.#rows?.[at + by]).find((row) => row >= 0) ?? -1;
  }
}
