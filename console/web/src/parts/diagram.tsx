// Boxes and arrows, from left to right. The boxes are ordinary elements, so they take focus and wrap text.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import { Maximize, Minus, Plus } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { type Size, useSize } from "./use_size";

export interface Box {
  id: string;
  inputs: string[];
  /** Changes are leaving it. */
  flowing: boolean;
  content: VNode;
}

interface Placement extends Size {
  corners: Map<string, Point>;
  arrows: { from: string; path: string; end: Point }[];
}

const margin = 28;
/** Fitting stops where text would be too small to read, and the rest scrolls. */
const [minFit, maxFit] = [0.7, 1.1];

function place(boxes: Box[], size: Size, gap: number): Placement {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>().setGraph({ rankdir: "LR", nodesep: 22, ranksep: gap, marginx: margin, marginy: margin });
  // The library keeps nodes in a plain object, so users' names stay out of it.
  const keys = new Map(boxes.map(({ id }, i) => [id, `box${i}`]));
  const links = boxes.flatMap(({ id, inputs }) => [...new Set(inputs)].filter((from) => keys.has(from) && from !== id).map((from) => ({ from, to: id })));
  const key = (id: string): string => keys.get(id) ?? "";
  for (const { id } of boxes) graph.setNode(key(id), { ...size });
  for (const { from, to } of links) graph.setEdge(key(from), key(to), {});
  layout(graph);
  const side = (id: string, sign: number): Point => ({ x: (graph.node(key(id)).x ?? 0) + (sign * size.width) / 2, y: graph.node(key(id)).y ?? 0 });
  const columns = new Set(boxes.map(({ id }) => side(id, 0).x));
  const arrows = links.map(({ from, to }) => {
    // An arrow that skips a column runs straight through the lane that the layout has kept for it.
    const lanes = (graph.edge(key(from), key(to)).points ?? []).slice(1, -1).filter(({ x }) => columns.has(x));
    const points = [side(from, 1), ...lanes.flatMap(({ x, y }) => [{ x: x - size.width / 2, y }, { x: x + size.width / 2, y }]), side(to, -1)];
    const path = points.map(({ x, y }, i) => {
      const last = points[i - 1];
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    });
    return { from, path: path.join(""), end: side(to, -1) };
  });
  const corners = new Map(boxes.map(({ id }) => [id, { x: side(id, -1).x, y: side(id, -1).y - size.height / 2 }]));
  return { corners, arrows, width: graph.graph().width ?? 0, height: graph.graph().height ?? 0 };
}

export function Diagram({ label, boxes, size, gap }: { label: string; boxes: Box[]; size: Size; gap: number }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const room = useSize(frame);
  const [zoom, setZoom] = useState<number>();
  const placed = useMemo(() => place(boxes, size, gap), [JSON.stringify(boxes.map(({ id, inputs }) => [id, inputs]))]);
  const scale = zoom ?? Math.max(minFit, Math.min(maxFit, (room.width - 2) / placed.width, (room.height - 2) / placed.height));
  const flowing = new Set(boxes.filter((box) => box.flowing).map((box) => box.id));
  const corner = (box: Box): Point => placed.corners.get(box.id) ?? { x: 0, y: 0 };
  const drag = (event: PointerEvent): void => {
    if (event.buttons === 1 && event.pointerType === "mouse") (event.currentTarget as HTMLElement).scrollBy(-event.movementX, -event.movementY);
  };
  return (
    <div class="diagram" ref={frame}>
      <div class="diagram-scroll" role="group" aria-label={label} tabIndex={0} onPointerMove={drag}>
        <div class="diagram-extent" style={{ width: `${placed.width * scale}px`, height: `${placed.height * scale}px` }}>
          <div class="diagram-plane" style={{ transform: `scale(${scale})` }}>
            <svg width={placed.width} height={placed.height} aria-hidden="true">
              {placed.arrows.map(({ from, path, end }) => (
                <g class={flowing.has(from) ? "arrow flowing" : "arrow"}>
                  <path class="track" d={path} />
                  <path class="flow" d={path} />
                  <path class="head" d={`M${end.x} ${end.y}l-7 -4v8Z`} />
                </g>
              ))}
            </svg>
            {boxes.toSorted((a, b) => corner(a).x - corner(b).x || corner(a).y - corner(b).y).map((box) => (
              <div key={box.id} class="diagram-box" style={{ left: `${corner(box).x}px`, top: `${corner(box).y}px`, width: `${size.width}px`, height: `${size.height}px` }}>
                {box.content}
              </div>
            ))}
          </div>
        </div>
      </div>
      <div class="diagram-zoom">
        <button class="icon" aria-label="Zoom out" onClick={() => setZoom(Math.max(scale / 1.25, 0.1))}><Minus size={15} /></button>
        <button class="icon" aria-label="Zoom in" onClick={() => setZoom(Math.min(scale * 1.25, 2))}><Plus size={15} /></button>
        <button class="icon" aria-label="Fit" onClick={() => setZoom(Math.min(maxFit, (room.width - 2) / placed.width, (room.height - 2) / placed.height))}><Maximize size={14} /></button>
      </div>
    </div>
  );
}
