// A picture to draw zones on: a stored one of the same product, or else that of the next part.

import { address, useFetched } from "../common/api.js";
import { useEffect, useState } from "../common/view.js";
import { SIZES_PX, useShot } from "../picture/shots.js";
import { follow } from "../shell/connection.js";

/** `kin` are the names of the product's versions. `another` turns to the next picture, where there is one. */
export function useBackdrop(name, kin) {
  const [turn, setTurn] = useState(0);
  const pages = [
    useFetched(address(["inspections"], { limit: 200 })),
    useFetched(address(["inspections"], { verdict: "reject" })),
  ];
  const viewOf = (part) => part?.views.find((view) => view.name === name);
  const isLoaded = pages.every(({ value, error }) => value || error);
  const kept = isLoaded
    ? pages.flatMap(({ value }) => value?.items ?? []).filter((part) => part.verdict !== "error" && viewOf(part)?.image)
    : [];
  const own = kept.filter((part) => kin.includes(part.recipe));
  const stored = [...new Map((own.length ? own : kept).map((part) => [part.id, part])).values()];
  const next = useNextPart(isLoaded && !stored.length);
  const part = stored[turn % stored.length] ?? next;
  const shot = useShot(part, viewOf(part), SIZES_PX.zoom);
  return {
    // The draft's zones are drawn instead of those that judged this part.
    shot: isLoaded && !viewOf(part) ? null : shot && { ...shot, zones: [] },
    another: stored.length > 1 ? () => setTurn(turn + 1) : null,
  };
}

function useNextPart(isWanted) {
  const [part, setPart] = useState();
  const onMessage = (message) => message.has_preview && setPart((first) => first ?? message);
  useEffect(() => (isWanted && !part ? follow(address(["live"]), { onMessage }) : undefined), [isWanted, part]);
  return part;
}
