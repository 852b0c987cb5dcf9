// All but `slack` read on a light and on a dark ground alike.

export const palette = [
  "#4c8dd6", "#f0963a", "#4fb286", "#e2666b", "#a283d6", "#45b9cf", "#d9bd3f", "#dd85b8", "#a5825f",
];
export const grey = "#7f8996";
export const slack = matchMedia("(prefers-color-scheme: dark)").matches ? "#414a57" : "#d3d9e1";

/** @type {Record<string, string>} */
export const roleColours = {
  "weights": palette[0],
  "buffers": palette[5],
  "optimizer state": palette[4],
  "gradients": palette[2],
  "KV cache": palette[6],
  "communication": palette[7],
  "vendor modules": palette[8],
  "other": grey,
  "activations": palette[1],
  "temporaries": palette[3],
  "pool slack": slack,
};

/** @type {Record<string, string>} */
export const phaseColours = {
  tokenize: palette[5],
  detokenize: palette[5],
  queue: palette[1],
  prefill: palette[0],
  decode: palette[2],
  other_batches: palette[6],
  retracted: palette[3],
  schedule: palette[4],
  gc: palette[7],
  transfer: palette[8],
};
