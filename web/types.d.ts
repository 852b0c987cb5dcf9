// The data in a page, as far as the script reads it. The report's part is in docs/report.md; the
// rest is written by src/report/html_*.cpp.

interface Frame {
  file: string | null;
  line: number | null;
  function: string | null;
  source: string | null;
  language: string;
  module: string | null;
  offset: number | null;
}

interface Origin {
  where: Frame | null;
  library: Frame | null;
  operator: string | null;
  forward: Frame | null;
  stack: Frame[];
}

interface Held {
  holder: string | null;
  holder_state: string | null;
}

interface Line extends Origin, Held {
  bytes: number;
  blocks: number;
  pinned_bytes?: number;
}

interface Account {
  verdict: string;
  reason: string;
  pool: string;
  time_ms: number;
  make_up: {roles: {name: string; bytes: number}[]};
  sites: Line[];
  pins: Line[];
}

interface Span {
  begin_ms: number;
  end_ms: number;
}

interface Finding extends Origin, Held {
  kind: string;
  severity: string;
  message: string;
  help: string;
  count: number;
  process: number;
  pool: string | null;
  device: number | null;
  kernel: string | null;
  related: (Origin & {role: string})[];
  account: Account | null;
  growth: {judged_by: string; total_bytes: number; steps_left: number | null} | null;
  details: string[];
  evidence: Record<string, number | string> | null;
  window: Span | null;
  requests: string[];
  ranks: number[];
}

interface Device {
  pool: string;
  device: number;
  launches: number;
  kernels: {name: string | null; launches: number}[];
  fullest: {used_bytes: number; total_bytes: number; unexplained_bytes: number} | null;
}

interface Process {
  pid: number;
  name: string;
  host_name: string | null;
  rank: number | null;
  ended: string;
  exit_status: number | null;
  signal: number | null;
  replaced_by_exec: boolean;
  events: number;
  steps: number;
  resident_peak: {bytes: number; unexplained_bytes: number} | null;
  devices: Device[];
}

interface Pool {
  process: number;
  pool: string;
  device: number;
  parent: string | null;
  allocations: number;
  peak_bytes: number;
  peak_blocks: number;
  peak_time_ms: number;
  peak_reserved_bytes: number | null;
  live_bytes: number;
  live_blocks: number;
  peak_sites: Line[];
  live_sites: Line[];
}

interface Pair<Value = number> {
  a: Value;
  b: Value;
}

interface Changed {
  peak_bytes: Pair;
  live_bytes: Pair;
}

interface Edit {
  kind: string;
  operator: string | null;
  where: Frame | null;
  count: number;
  bytes: Pair;
  follows: string | null;
}

interface PoolChange extends Changed {
  pool: string;
  device: number;
  process: Pair<number | null>;
  sites: (Changed & {kind: string; where: Pair<Frame | null>; operator: string | null})[];
  roles: (Changed & {name: string | null})[];
  operators: (Changed & {name: string | null})[];
  sequence: Pair & {matched: number; edits: Edit[]};
}

interface StageChange {
  name: string;
  batch_type: string | null;
  verdict: string;
  duration_ms: Pair<Distribution | null>;
}

interface Diff {
  sites: Pair & {matched: number};
  pools: PoolChange[];
  stages: StageChange[];
}

interface Job {
  ranks: {rank: number; process: number}[];
  differences: {ranks: number[]; rank: number; message: string; pool: string | null;
    where: Frame | null}[];
}

interface Checks {
  tools: string[];
  launches_seen: number;
  launches_checked: number;
  suppressed: number;
  coverage: {launches: number; depth: string[]; reason: string | null;
    kernels: (string | null)[]}[];
}

interface Distribution {
  count: number;
  mean: number;
  min: number;
  p50: number;
  p90: number;
  p99: number;
  max: number;
}

interface Stage {
  name: string;
  batch_type: string | null;
  count: number;
  duration_ms: Distribution | null;
}

interface Scheduler {
  pid: number;
  series: {begin_ms: number; step_ms: number} &
    Record<"queue" | "batch_size" | "kv_use", (number | null)[]>;
}

type Latency = "ttft_ms" | "tpot_ms" | "e2e_ms";
type Samples = Record<Latency, number[]>;

interface Server extends Record<Latency, Distribution | null> {
  trace: number;
  requests: number;
  aborted: number;
  unfinished: number;
  begin_ms: number | null;
  end_ms: number | null;
  cache_hit_rate: number | null;
  requests_per_s: number | null;
  output_tokens_per_s: number | null;
  phases_ms: Record<string, number>;
  stages: Stage[];
  schedulers: Scheduler[];
}

interface ServedRequest extends Record<Latency, number | null> {
  id: string;
  trace: number;
  status: string;
  finish_reason: string | null;
  partial: boolean;
  scheduler: number | null;
  begin_ms: number | null;
  end_ms: number | null;
  input_tokens: number | null;
  output_tokens: number | null;
  cached_tokens: number | null;
  retractions: number;
  phases_ms: Record<string, number>;
  waits: {phase: string; reason: string}[];
  timeline: (Span & {phase: string})[];
}

interface Serving {
  servers: Server[];
  requests: ServedRequest[];
}

interface Report {
  complete: boolean;
  notes: string[];
  traces: {path: string; program: string | null; host_name: string | null}[];
  processes: Process[];
  pools: Pool[];
  findings: Finding[];
  job: Job | null;
  serving: Serving | null;
  checks: Checks | null;
  diff: Diff | null;
}

/** What the page needs and the JSON report lacks. */
interface Extras {
  version: string;
  /** What was left out to keep the page small. */
  omissions: string[];
  /** For each process, an index in `traces`. */
  traces: number[];
  /** For each pool, its peak without imports and without the pools inside it. */
  work_bytes: number[];
  /** For each server, an even sample of its latencies. */
  samples: Samples[];
}

interface Place extends Frame {
  kind: "unknown" | "own" | "library" | "operation" | "module" | "remainder";
}

interface Instant {
  time_ms: number;
  bytes: number;
  reserved: number;
  marks: ("peak" | "end" | "failure")[];
  /** Triples of a site, and its change in bytes and in blocks since the instant before. */
  changes: number[];
}

interface Segment {
  address: string;
  bytes: number;
  free_bytes: number;
  largest_gap: number;
  pieces: [offset: number, extent: number, bytes: number, blocks: number, line: number][];
}

interface SegmentMap {
  moment: "failure" | "peak" | "end";
  time_ms: number;
  reserved: number;
  count: number;
  bytes: number;
  free_bytes: number;
  largest_gap: number;
  segments: Segment[];
}

interface PoolHistory {
  pool: string;
  device: number;
  sites: [node: number, line: number, role: string][];
  instants: Instant[];
  maps: SegmentMap[];
}

interface ProcessHistory {
  places: Place[];
  nodes: [parent: number, place: number][];
  steps: [step: number, end_ms: number][];
  pools: PoolHistory[];
}

/** What one site holds at an instant. */
interface Holding {
  node: number;
  line: number;
  role: string;
  bytes: number;
  blocks: number;
}

/** What every view is given. */
interface Page {
  report: Report;
  extras: Extras;
  /** Opens the memory view on a pool, at a time or else at its peak. */
  showPool(pool: Pool, time?: number): void;
  showRequest(request: ServedRequest): void;
  /** Opens the serving view on a stretch of time. */
  showSpan(trace: number, span: Span): void;
}

type Child = Node | string | null | undefined | false;

interface Column<Row> {
  title: string;
  show(row: Row): Child | Child[];
  /** What it sorts by. A column of numbers is aligned right, and sorts downwards first. */
  number?(row: Row): number | null;
  text?(row: Row): string;
}

declare class Dygraph {
  constructor(element: HTMLElement, rows: (number | null)[][], options: object);
  updateOptions(options: object): void;
  resize(): void;
  destroy(): void;
}

declare class DecompressionStream {
  constructor(format: string);
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
}
