// The data of the page, as ../data.rs writes it.

type NameId = number;
type Kind = "for" | "reduce" | "scan" | "single" | "region" | "copy" | "mpi";
type Unit =
  | "seconds" | "noise" | "bytes" | "bytesPerSecond" | "count" | "rank"
  | "percent" | "share" | "spread" | "change" | "changePercent";
type Column = [title: string, unit: Unit];
type Cells = (number | null)[];

type Amount = [calls: number, seconds: number];
type Frame = [parent: number, kind: Kind, name: NameId, now: Amount, before: Amount, isSame: boolean, source: NameId, cells: Cells];
type Row = [name: NameId, aside: NameId, cells: Cells, source: [brief: NameId, whole: NameId]];

interface Table {
  title: string;
  note: string;
  aside: string;
  no_change: string | null;
  columns: Column[];
  sorted_by: number | null;
  rows: Row[];
}

interface Card {
  id: string;
  title: string;
  tables: Table[];
}

interface Flame {
  no_change: string | null;
  columns: Column[];
  frames: Frame[];
}

interface Plot {
  title: string;
  note: string;
  x: Column;
  y: Unit;
  top: number;
  points: { label: string; span: [from: number, to: number]; total: number | null }[];
  series: { name: NameId; detail: string; values: Cells }[];
}

interface Course {
  sentence: string;
  plots: Plot[];
}

interface Page {
  title: string;
  tiles: { label: string; value: string; detail: string; tone: string | null }[];
  splits: { title: string; note: string | null; parts: { label: string; value: string; detail: string; percent: number; colour: string }[] }[];
  caveats: string[];
  findings: string[];
  hints: string[];
  course: Course | null;
  flame: Flame | null;
  cards: Card[];
  facts: [key: string, value: string][];
  names: [whole: string, short?: string][];
}

// What the scripts share.

interface Names {
  whole(id: NameId): string;
  short(id: NameId): string;
  /** The words of a search, each with whether each name has it. */
  words(search: string): [word: string, isIn: boolean[]][];
}

/** A part of the page that is drawn from the address. */
interface Part {
  element: HTMLElement;
  draw(): void;
}

/** Some children of a frame, by their places in its order. */
type Siblings = [from: number, to: number];

/** What the flame graph draws: the frame `id`, or a crowd of its children. */
interface Block {
  element: HTMLButtonElement;
  parent: Block | undefined;
  depth: number;
  id: number;
  siblings: Siblings | undefined;
  pixels: number;
}
