// The data of the page, as ../data.rs writes it.

type NameId = number;
type Kind = "for" | "reduce" | "scan" | "single" | "region" | "copy" | "mpi";
type Unit =
  | "seconds" | "bytes" | "bytesPerSecond" | "count" | "rank"
  | "percent" | "share" | "spread" | "change" | "changePercent";

type Amount = [calls: number, seconds: number];
type Frame = [parent: number, kind: Kind, name: NameId, now: Amount, before: Amount, withinNoise: boolean];
type Row = [name: NameId, aside: NameId, cells: (number | null)[], source: NameId];

interface Table {
  title: string;
  note: string;
  columns: [title: string, unit: Unit][];
  sorted_by: number;
  rows: Row[];
}

interface Flame {
  compares: boolean;
  frames: Frame[];
}

interface Page {
  title: string;
  tiles: { label: string; value: string; detail: string; tone: string | null }[];
  caveats: string[];
  findings: string[];
  flame: Flame | null;
  cards: { title: string; tables: Table[] }[];
  facts: [key: string, value: string][];
  names: [whole: string, short?: string][];
}

/** What the parts of the page share. */
interface Names {
  whole(id: NameId): string;
  short(id: NameId): string;
  /** Whether each name matches the search; null while there is none. */
  matches: boolean[] | null;
}

/** A part of the page that follows the search. */
interface Part {
  element: HTMLElement;
  draw(): void;
}
