import { expect, test } from "vitest";
import { CARD, layOut, type Shape, shapeKey } from "./layout";

const edge = (source: string, target: string) => ({ source, target, kind: "forward" as const });

const shape: Shape = {
  batches: [["constructor", "alone"], ["middle"], ["last"]],
  edges: [edge("constructor", "middle"), edge("middle", "last"), edge("constructor", "last")],
};

test("each batch is a row of cards that do not overlap", () => {
  const { cards, rows } = layOut(shape);
  const [first, second] = [cards.get("constructor"), cards.get("alone")];
  expect([first?.y, second?.y, cards.get("last")?.y]).toEqual([rows[0], rows[0], rows[2]]);
  expect(Math.abs(Number(first?.x) - Number(second?.x))).toBeGreaterThan(CARD.width);
});

test("an edge that skips a batch goes around its cards", () => {
  const { cards, edges } = layOut(shape);
  const lane = Number(edges[2]?.path.match(/ ([\d.]+),[\d.]+V/)?.[1]);
  const middle = Number(cards.get("middle")?.x) + CARD.width / 2;
  expect(Math.abs(lane - middle)).toBeGreaterThan(CARD.width / 2);
});

test("the order of the edges is no reason to lay out again", () => {
  expect(shapeKey({ ...shape, edges: shape.edges.toReversed() })).toBe(shapeKey(shape));
});
