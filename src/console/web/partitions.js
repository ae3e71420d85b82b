// The sizes of partitions. Measuring them reads the store, so it pauses until the user continues.

import { get } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { BarPlot } from "./plots.js";
import { refresh as refreshNow } from "./refresh.js";
import {
  badge,
  bar,
  callout,
  figure,
  form,
  go,
  hrefTo,
  muted,
  nameLink,
  numberColumn,
  panel,
  table,
} from "./widgets.js";

/** @import { View } from "./refresh.js" */
/** @import { Column } from "./widgets.js" */

// Each call reads up to 20,000 rows, or 200 channels.
const CALLS_UNTIL_PAUSE = 50;

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function partitions(parameters) {
  const summary = box("stack");
  const largest = box("stack");
  const sizes = new BarPlot();

  /** @type {PartitionSurvey | undefined} */
  let survey;
  let callsLeft = CALLS_UNTIL_PAUSE;
  const isReading = () => callsLeft > 0 && (survey === undefined || Boolean(survey.cursor));

  async function refresh() {
    if (!isReading()) {
      await get("activity", { limit: 1 }); // Only so that an outage shows.
      return;
    }

    /** @type {PartitionSurvey} */
    const found = await get("partitions", {
      ...Object.fromEntries(parameters),
      cursor: survey?.cursor,
    });
    survey = found;
    callsLeft--;
    show(found);
  }

  /** @param {PartitionSurvey} found */
  function show(found) {
    const readOn = element("button", { type: "button" }, "Read on");
    readOn.onclick = () => {
      callsLeft = CALLS_UNTIL_PAUSE;
      refreshNow();
    };
    const progress =
      callsLeft > 0 ? ["Reading the store…"] : ["This is a part of the store. ", readOn];

    update(
      summary,
      found.cursor && callout("info", ...progress),
      sizeCallout(found),
      figures(found),
      muted(`Measured at ${format.timeOfDay(new Date().toISOString())} UTC, and not since.`),
    );
    update(largest, table(columns(found), found.largest, "There are no messages."));
    sizes.show(
      found.sizes.map(sizeLabel),
      found.sizes.map((size) => size.partitions),
    );
  }

  return {
    element: box(
      "stack",
      box("heading", element("h1", {}, "Partitions"), settings(parameters)),
      summary,
      panel("Sizes", "how many partitions are under each size", sizes.element),
      panel("Largest", "before compression; times are UTC", largest),
    ),
    refresh,
    get refreshEveryMs() {
      return isReading() ? 0 : 3000;
    },
    close: () => sizes.close(),
  };
}

/** @param {URLSearchParams} parameters */
function settings(parameters) {
  const channel = element("input", { placeholder: "Every channel", "aria-label": "Channel" });
  const hours = element("input", {
    type: "number",
    min: "1",
    placeholder: "Hours",
    "aria-label": "Hours in a bucket",
    title: "Another bucket width to try",
  });
  channel.value = parameters.get("channel") ?? "";
  hours.value = parameters.get("bucket_hours") ?? "";

  const measure = () => {
    const query = {
      ...Object.fromEntries(parameters),
      channel: channel.value,
      bucket_hours: hours.value,
    };
    go(hrefTo("partitions", query));
  };
  return form(measure, channel, hours, element("button", {}, "Measure"));
}

/** @param {PartitionSurvey} survey */
function sizeCallout({ too_wide, max_bytes, largest, bucket_hours, partitions, cursor }) {
  if (too_wide === 0) {
    return (
      partitions > 0 &&
      !cursor &&
      callout("good", `No partition is over ${format.bytes(max_bytes)}.`)
    );
  }

  const { channel_id, suggested_bucket_hours: hours = bucket_hours } = largest[0];
  return callout(
    "warn",
    `A bucket of ${format.width(bucket_hours)} is too wide for `,
    nameLink("channels", channel_id),
    hours < bucket_hours ? `: try ${format.width(hours)}. ` : ", and none is narrower. ",
    `Over ${format.bytes(max_bytes)}: ${format.counted(too_wide, "partition")}.`,
  );
}

/** @param {PartitionSurvey} survey */
function figures(survey) {
  const own = survey.store_bucket_hours;
  const ofStore = own ? `the store's is ${format.width(own)}` : "if this store moved to CQL";

  return box(
    "figures",
    figure(
      "Partitions",
      format.number(survey.partitions),
      `in ${format.counted(survey.channels, "channel")}`,
    ),
    figure("Rows", format.number(survey.rows), "messages and delete markers"),
    figure("Size", format.bytes(survey.bytes), "before compression"),
    figure("Bucket", format.width(survey.bucket_hours), ofStore),
  );
}

/** @param {PartitionSurvey["sizes"][number]} size */
function sizeLabel({ under_bytes }) {
  return under_bytes ? format.bytes(under_bytes).replace(" ", "\n") : "more";
}

/**
 * @param {PartitionSurvey} survey
 * @returns {Column<Partition>[]}
 */
function columns({ max_bytes }) {
  return [
    {
      title: "Channel",
      cell: (partition) => [
        nameLink("channels", partition.channel_id, { after: partition.first }),
        partition.bytes > max_bytes && badge("warn", "too wide"),
      ],
    },
    { title: "Size", kind: "number", cell: (partition) => format.bytes(partition.bytes) },
    numberColumn("Rows", (partition) => partition.rows),
    { title: "Bucket from", cell: (partition) => format.dateAndTime(partition.start) },
    {
      title: `Of ${format.bytes(max_bytes)}`,
      cell: ({ bytes }) => bar(bytes / max_bytes, bytes > max_bytes ? "warn" : "info"),
    },
  ];
}
