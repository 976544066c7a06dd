// The boxes of a part under review, by pointer and by keyboard.

import { html, useState } from "../common/view.js";
import { Box } from "../picture/photo.js";
import { drag, within } from "../picture/pointing.js";

const LEAST_SIDE_PX = 2;
const STEPS_ACROSS = 200;

/** Starts from the model's boxes. Every change keeps a box inside its view. */
export function useBoxes(part, view, firstLabel) {
  const [edited, setEdited] = useState(null);
  const [picked, choose] = useState(0);
  const boxes = edited ?? part.defects;
  const inView = [...boxes.keys()].filter((index) => boxes[index].view === view.name);
  const chosen = inView.includes(picked) ? picked : inView[0];
  const change = (index, changes) => {
    if (index === undefined) return;
    setEdited(Object.assign([...boxes], { [index]: { ...boxes[index], score: null, ...changes } }));
    choose(index);
  };
  const add = (box) => change(boxes.length, { view: view.name, label: boxes[chosen]?.label ?? firstLabel, box });
  const { width, height } = view;
  return {
    boxes,
    inView,
    chosen,
    isEdited: Boolean(edited),
    choose,
    change,
    add,
    addInMiddle: () => add([0.45 * width, 0.45 * height, 0.55 * width, 0.55 * height].map(Math.round)),
    chooseNext: () => choose(inView[(inView.indexOf(chosen) + 1) % inView.length]),
    remove: () => chosen !== undefined && setEdited(boxes.filter((_, index) => index !== chosen)),
    nudge(direction, isResizing) {
      const offset = direction.map((sign) => sign * Math.ceil(Math.max(width, height) / STEPS_ACROSS));
      if (chosen !== undefined)
        change(chosen, { box: (isResizing ? resized : moved)(boxes[chosen].box, offset, view) });
    },
  };
}

function moved([x1, y1, x2, y2], [right, down], { width, height }) {
  const [dx, dy] = [within(right, -x1, width - x2), within(down, -y1, height - y2)];
  return [x1 + dx, y1 + dy, Math.min(x2 + dx, width), Math.min(y2 + dy, height)];
}

const resized = ([x1, y1, x2, y2], [right, down], { width, height }) => [
  x1,
  y1,
  within(x2 + right, x1 + LEAST_SIDE_PX, width),
  within(y2 + down, y1 + LEAST_SIDE_PX, height),
];

/** Calls `onBox` with the box between two corners, unless it is too thin to be meant. */
function between([xa, ya], [xb, yb], onBox) {
  if (Math.min(Math.abs(xa - xb), Math.abs(ya - yb)) < LEAST_SIDE_PX) return;
  onBox([Math.min(xa, xb), Math.min(ya, yb), Math.max(xa, xb), Math.max(ya, yb)]);
}

export function BoxEditor({ editing: { boxes, inView, chosen, choose, change, add }, view, isDrawing }) {
  function editable(index) {
    const { box } = boxes[index];
    const [x1, y1, x2, y2] = box;
    const reshape = (own) => change(index, { box: own });
    function move(event) {
      choose(index);
      drag(event, view, (here, start) => reshape(moved(box, [here[0] - start[0], here[1] - start[1]], view)));
    }
    const handle = (corner, anchor) => html`
      <i
        class="handle"
        style=${{ left: corner, top: corner }}
        onPointerDown=${(event) => drag(event, view, (here) => between(anchor, here, reshape))}
      />
    `;
    return html`
      <${Box}
        defect=${boxes[index]}
        view=${view}
        class="box drawing"
        data-chosen=${index === chosen}
        onPointerDown=${move}
      >
        ${index === chosen && handle("100%", [x1, y1])}${index === chosen && handle("0%", [x2, y2])}
      <//>
    `;
  }
  const draw = (event) => drag(event, view, (here, start) => between(start, here, add));
  return html`${isDrawing && html`<div class="sheet drawing" onPointerDown=${draw} />`}${inView.map(editable)}`;
}
